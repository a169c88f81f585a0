"""Where adapters meet the application. Each context is wired in a module of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dependency_injector import containers, providers

from settlement.application.errors import Unavailable
from settlement.entrypoints.container.core import CoreContainer, has_started
from settlement.entrypoints.container.lazy_context import context
from settlement.entrypoints.container.registrations import joined
from settlement.entrypoints.settings import Settings, read_settings

if TYPE_CHECKING:
    from settlement.entrypoints.container.access import AccessContainer
    from settlement.entrypoints.container.accounting import AccountingContainer
    from settlement.entrypoints.container.adjustments import AdjustmentsContainer
    from settlement.entrypoints.container.checkout import CheckoutContainer
    from settlement.entrypoints.container.feed import FeedContainer
    from settlement.entrypoints.container.ledger import LedgerContainer
    from settlement.entrypoints.container.messaging import MessagingContainer
    from settlement.entrypoints.container.operations import OperationsContainer
    from settlement.entrypoints.container.payouts import PayoutsContainer
    from settlement.entrypoints.container.plugins import GatewaysContainer, RailsContainer
    from settlement.entrypoints.container.proposals import ProposalsContainer
    from settlement.entrypoints.container.reconciliation import ReconciliationContainer
    from settlement.entrypoints.container.settling import SettlingContainer


class Container(containers.DeclarativeContainer):
    config = providers.Configuration()
    core: CoreContainer = context("core:CoreContainer", config=config)
    gateways: GatewaysContainer = context("plugins:GatewaysContainer", config=config, core=core)
    rails: RailsContainer = context("plugins:RailsContainer", config=config, core=core)
    ledger: LedgerContainer = context("ledger:LedgerContainer", config=config, core=core)
    feed: FeedContainer = context("feed:FeedContainer", config=config, core=core)
    access: AccessContainer = context("access:AccessContainer", config=config, core=core)
    settling: SettlingContainer = context("settling:SettlingContainer", config=config, core=core)
    checkout: CheckoutContainer = context(
        "checkout:CheckoutContainer", config=config, core=core, gateways=gateways
    )
    adjustments: AdjustmentsContainer = context("adjustments:AdjustmentsContainer", config=config, core=core)
    reconciliation: ReconciliationContainer = context(
        "reconciliation:ReconciliationContainer", config=config, core=core, gateways=gateways
    )
    payouts: PayoutsContainer = context(
        "payouts:PayoutsContainer", config=config, core=core, rails=rails, reconciliation=reconciliation
    )
    accounting: AccountingContainer = context(
        "accounting:AccountingContainer", config=config, core=core, rails=rails, reconciliation=reconciliation
    )

    registrations = providers.ThreadSafeSingleton(
        joined,
        ledger.registrations,
        feed.registrations,
        settling.registrations,
        checkout.registrations,
        payouts.registrations,
        adjustments.registrations,
        accounting.registrations,
        reconciliation.registrations,
    )
    proposals: ProposalsContainer = context(
        "proposals:ProposalsContainer", core=core, registered=registrations
    )
    messaging: MessagingContainer = context(
        "messaging:MessagingContainer", config=config, core=core, registered=registrations
    )
    operations: OperationsContainer = context(
        "operations:OperationsContainer",
        config=config,
        core=core,
        gateways=gateways,
        messaging=messaging,
        registered=registrations,
    )


def configure(container: Container) -> None:
    settings = read_settings(Settings)
    container.config.from_dict(dict(settings, embedded=settings.embedded, debezium=settings.debezium))


@contextmanager
def open_container() -> Iterator[Container]:
    """Nothing is loaded or started until it is asked for. Whatever did is stopped on leaving."""
    container = Container()
    configure(container)
    try:
        yield container
    except Unavailable as outage:
        if has_started(container.core.embedded) and (embedded := container.core.embedded()):
            raise embedded.explained(outage) from outage.__cause__
        raise
    finally:
        container.shutdown_resources()
