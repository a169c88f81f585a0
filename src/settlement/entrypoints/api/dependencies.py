"""What routes ask for. These are async only to spare a hop to the thread pool."""

from collections.abc import Callable
from typing import Annotated, Any

from dependency_injector.wiring import Provide, inject
from fastapi import Depends, Query, Request
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from settlement.application.access.service import AccessService
from settlement.application.accounting.service import AccountingService
from settlement.application.adjustments.service import AdjustmentService
from settlement.application.checkout.service import CheckoutService
from settlement.application.feed.service import FeedService
from settlement.application.operations.service import OperationsService
from settlement.application.payouts.service import PayoutService
from settlement.application.ports.clock import Clock
from settlement.application.ports.files import FileGuide, TableWriter
from settlement.application.ports.translations import Translations
from settlement.application.proposals.service import ProposalService
from settlement.application.reconciliation.service import ReconciliationService
from settlement.application.service import requirement_of, requires
from settlement.application.settling.service import SettlingService
from settlement.domain.access import Principal
from settlement.domain.errors import Invalid
from settlement.entrypoints.container import Container

# What each dependency that `admitted_to` made asks of a caller, for the OpenAPI file to say.
ADMISSIONS: dict[object, requires] = {}
_QUERY_PARAMETERS: dict[tuple[str, object], list[str]] = {}


def _query_parameters(route: APIRoute) -> list[str]:
    """Those that the route's OpenAPI description names."""
    if (key := (route.path, route.endpoint)) not in _QUERY_PARAMETERS:
        (methods,) = get_openapi(title="route", version="1", routes=[route])["paths"].values()
        described = [each for operation in methods.values() for each in operation.get("parameters", ())]
        _QUERY_PARAMETERS[key] = sorted({p["name"] for p in described if p["in"] == "query"})
    return _QUERY_PARAMETERS[key]


def _refuse_unknown_parameters(request: Request) -> None:
    """Ignored, a misspelt one would list every seller or pay for sales a second time."""
    known = _query_parameters(request.scope["route"])
    for name in request.query_params:
        if name not in known:
            raise Invalid(
                "query",
                "{name!r} is no parameter of this call, which takes {known}",
                name=name[:60],
                known=", ".join(known) or "none",
            )


def admitted_to(method: Callable[..., object]) -> Any:
    """The caller, if the service's method would let it in. So nothing is read for one who may not."""
    requirement = requirement_of(method)

    async def admit(request: Request) -> Principal:
        who: Principal = request.scope["principal"]
        requirement.check(who, request.path_params.get("seller_id"))
        if request.scope["query_string"]:
            _refuse_unknown_parameters(request)
        return who

    ADMISSIONS[admit] = requirement
    return Depends(admit)


def provided(marker: Any) -> Any:
    """As `Depends(Provide[...])`, but a route needs no `@inject`, and takes no hop to the thread pool."""

    @inject
    def resolve(value: Any = marker) -> Any:
        return value

    async def dependency() -> Any:
        return resolve()

    return Depends(dependency)


Checkout = Annotated[CheckoutService, provided(Provide[Container.checkout.service])]
Settling = Annotated[SettlingService, provided(Provide[Container.settling.service])]
Adjustments = Annotated[AdjustmentService, provided(Provide[Container.adjustments.service])]
Payouts = Annotated[PayoutService[Any], provided(Provide[Container.payouts.service])]
Reconciliation = Annotated[ReconciliationService[Any], provided(Provide[Container.reconciliation.service])]
Accounting = Annotated[AccountingService, provided(Provide[Container.accounting.service])]
Proposals = Annotated[ProposalService, provided(Provide[Container.proposals.service])]
Access = Annotated[AccessService, provided(Provide[Container.access.service])]
Operations = Annotated[OperationsService, provided(Provide[Container.operations.service])]
Feed = Annotated[FeedService, provided(Provide[Container.feed.service])]
BusinessClock = Annotated[Clock, provided(Provide[Container.core.clock])]
PublicUrl = Annotated[str | None, provided(Provide[Container.config.public_url])]
Translator = Annotated[Translations, provided(Provide[Container.core.translations])]
Guide = Annotated[FileGuide, provided(Provide[Container.core.file_guide])]
Tables = Annotated[TableWriter, provided(Provide[Container.core.table_writer])]

ConfirmNewIds = Annotated[
    bool, Query(description="Take an id that only looks like a known one, as 732 does 000732, as new.")
]
