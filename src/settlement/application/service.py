"""What every context's service is made of. A service is the only way into its context."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from inspect import signature
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, cast

from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.transactions import BATCH_SIZE, every_row
from settlement.domain.access import Permission, Principal
from settlement.domain.secrecy import kept_reason

U = TypeVar("U", bound=UnitOfWork, covariant=True)
S = TypeVar("S")
T = TypeVar("T")
K = TypeVar("K")
P = ParamSpec("P")
Method = Callable[Concatenate[S, Principal, P], T]


@dataclass(frozen=True)
class Service(Generic[U]):
    """Its methods take who is acting, own their transactions, and return plain values."""

    _begin: Callable[[], U]
    _snapshot: Callable[[], U]  # only reads, and sees one moment throughout

    def rehearsing(self) -> Self:
        """The same, with each transaction rolled back. Only for methods that call nobody outside."""
        return replace(self, _begin=lambda: cast(U, _NeverCommitted(self._begin())))


class _NeverCommitted:
    """A unit of work for seeing what a use case would do."""

    def __init__(self, uow: UnitOfWork) -> None:
        self._uow = uow

    def __enter__(self) -> Self:
        self._uow.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._uow.__exit__(*error)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._uow, name)

    def commit(self) -> None:
        pass


@dataclass(frozen=True)
class requires:
    """Refuses a call whose principal lacks the permission, before anything else is done.

    A `reason` is kept readable for good, so the method gets it with account and resident numbers masked.
    """

    permission: Permission
    or_own_seller: bool = False  # a key that is confined to the seller in the next argument may call too
    with_code: bool = False  # in the console, the second factor is asked for again
    confines: bool = False  # any seller's key may call, and the method keeps it to its seller

    def __call__(self, method: Method[S, P, T]) -> Method[S, P, T]:
        shape = signature(method)

        @wraps(method)
        def checked(service: S, who: Principal, /, *args: P.args, **kwargs: P.kwargs) -> T:
            self.check(who, str(args[0]) if self.or_own_seller else None)
            if "reason" not in shape.parameters:
                return method(service, who, *args, **kwargs)
            call = shape.bind(service, who, *args, **kwargs)
            if reason := call.arguments.get("reason"):
                call.arguments["reason"] = kept_reason(reason)
            return method(*call.args, **call.kwargs)

        _REQUIREMENTS[checked] = self
        return checked

    def check(self, who: Principal, seller_id: str | None = None) -> None:
        named = seller_id if self.or_own_seller else None
        who.require(self.permission, who.seller_id if self.confines else named)


_REQUIREMENTS: dict[Callable[..., Any], requires] = {}


def requirement_of(method: Callable[..., Any]) -> requires:
    """So that a door can refuse before it reads a body, without knowing the rule."""
    return _REQUIREMENTS[method]


def listed(
    page: Callable[[K, int], Sequence[T]], key_of: Callable[[T], K], after: K, limit: int | None = None
) -> Iterable[T]:
    """A list starts `after` the key of a row. Without a `limit` it runs to the end, a batch at a time."""
    return page(after, limit) if limit else every_row(lambda key: page(key, BATCH_SIZE), key_of, after)
