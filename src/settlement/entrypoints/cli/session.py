"""What each command starts with: the container, and who is acting."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, get_args
from zoneinfo import ZoneInfo

from dependency_injector.wiring import Provide, inject

from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock
from settlement.application.ports.files import TableWriter
from settlement.application.ports.translations import Translations
from settlement.domain.access import Principal
from settlement.entrypoints.container import Container, open_container
from settlement.entrypoints.container.core import has_started
from settlement.entrypoints.container.preloading import import_everything
from settlement.entrypoints.interpreter import sweeping_garbage
from settlement.entrypoints.logs import configure_logging

if TYPE_CHECKING:
    from settlement.application.access.service import AccessService
    from settlement.application.accounting.service import AccountingService
    from settlement.application.adjustments.service import AdjustmentService
    from settlement.application.checkout.service import CheckoutService
    from settlement.application.feed.service import FeedService
    from settlement.application.operations.service import OperationsService
    from settlement.application.payouts.service import PayoutService
    from settlement.application.proposals.service import ProposalService
    from settlement.application.reconciliation.service import ReconciliationService
    from settlement.application.settling.service import SettlingService

MAX_SEALING_ROUNDS = 100

Who = Annotated[Principal, Provide[Container.access.command_user]]
Checkout = Annotated["CheckoutService", Provide[Container.checkout.service]]
Settling = Annotated["SettlingService", Provide[Container.settling.service]]
Adjustments = Annotated["AdjustmentService", Provide[Container.adjustments.service]]
Payouts = Annotated["PayoutService[Any]", Provide[Container.payouts.service]]
Reconciliation = Annotated["ReconciliationService[Any]", Provide[Container.reconciliation.service]]
Accounting = Annotated["AccountingService", Provide[Container.accounting.service]]
Proposals = Annotated["ProposalService", Provide[Container.proposals.service]]
Access = Annotated["AccessService", Provide[Container.access.service]]
Operations = Annotated["OperationsService", Provide[Container.operations.service]]
Feed = Annotated["FeedService", Provide[Container.feed.service]]
BusinessClock = Annotated[Clock, Provide[Container.core.clock]]
Translator = Annotated[Translations, Provide[Container.core.translations]]
Tables = Annotated[TableWriter, Provide[Container.core.table_writer]]


def injected(command: Callable[..., None]) -> Callable[..., None]:
    """Runs a command in a session, and fills in the parameters that the container provides."""

    @wraps(command)
    def run(**arguments: object) -> None:
        with_services = inject(command)  # only for the command that runs, to keep the start quick
        with session() as app:
            app.wire([command.__module__])
            with_services(**arguments)

    parameters = inspect.signature(command).parameters.values()
    return with_parameters(run, [p for p in parameters if not _is_provided(p.annotation)])


def with_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    """Typer makes a command's options from these."""
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _is_provided(annotation: object) -> bool:
    return any(type(part) is type(Provide["anything"]) for part in get_args(annotation))


@inject
def business_zone(zone: ZoneInfo = Provide[Container.config.timezone]) -> ZoneInfo:
    return zone


@inject
def table_writer(writer: TableWriter = Provide[Container.core.table_writer]) -> TableWriter:
    return writer


@contextmanager
def session(*, server: bool = False) -> Iterator[Container]:
    if server:  # so that no request waits for an import, and a broken installation shows at once
        import_everything()
    with sweeping_garbage() if server else nullcontext(), open_container() as app:
        configure_logging(app.config.log_level() or ("INFO" if server else "WARNING"), as_json=server)
        app.wire([__name__])
        yield app
        # Where only commands are used there is no scheduler to seal what they wrote.
        if has_started(app.core.database) and not server:
            with suppress(Unavailable):
                all(app.ledger.seal_batches() for _ in range(MAX_SEALING_ROUNDS))
