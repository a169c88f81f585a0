"""What routes ask for. These are async only to spare a hop to the thread pool."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request, params
from fastapi.dependencies.utils import get_flat_params

from settlement.domain.access import Permission, Principal
from settlement.domain.errors import Forbidden, Invalid
from settlement.entrypoints.container import Container


async def _container(request: Request) -> Container:
    container: Container = request.app.state.container
    return container


def permitted(principal: Principal, permission: Permission, seller_id: str | None = None) -> Principal:
    if not principal.may(permission, seller_id):
        holder = (
            f"confined to seller {principal.seller_id}" if principal.seller_id else f"a {principal.role}'s"
        )
        raise Forbidden(f"this needs the {permission} permission, and the key is {holder}")
    return principal


def _admitted(request: Request, permission: Permission, seller_id: str | None = None) -> Principal:
    """A misspelt parameter is refused: ignored, it would list every seller or pay for sales a second time."""
    principal = permitted(request.scope["principal"], permission, seller_id)
    if request.scope["query_string"]:
        fields = get_flat_params(request.scope["route"].dependant)
        known = sorted({field.alias for field in fields if isinstance(field.field_info, params.Query)})
        for name in request.query_params:
            if name not in known:
                takes = ", ".join(known) or "none"
                raise Invalid("query", f"{name[:60]!r} is no parameter of this call, which takes {takes}")
    return principal


def _needs(permission: Permission) -> Callable[[Request], Awaitable[Principal]]:
    async def check(request: Request) -> Principal:
        return _admitted(request, permission)

    return check


async def _reads_seller(request: Request) -> Principal:
    return _admitted(request, Permission.READ, request.path_params["seller_id"])


App = Annotated[Container, Depends(_container)]
# Every /v1 route takes one of these.
Reader = Annotated[Principal, Depends(_needs(Permission.READ))]
Recorder = Annotated[Principal, Depends(_needs(Permission.RECORD))]
Operator = Annotated[Principal, Depends(_needs(Permission.OPERATE))]
Accountant = Annotated[Principal, Depends(_needs(Permission.ACCOUNT))]
# Also lets in a key that is confined to the seller in the path.
SellersReader = Annotated[Principal, Depends(_reads_seller)]
