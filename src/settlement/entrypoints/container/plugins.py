"""Gateways and rails, each registered by one line. Its settings are read only when it is used."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import attrgetter

from dependency_injector import containers, providers
from dependency_injector.providers import Resource, ThreadSafeSingleton
from pydantic_settings import BaseSettings

from settlement.adapters.clock import SystemClock, holidays_of
from settlement.adapters.files.gateway_reports.mapping import shipped_mapping
from settlement.adapters.gateways import GatewayConnection, stripe, toss
from settlement.adapters.gateways.sandbox import SandboxSettings, open_sandbox
from settlement.adapters.postgres.checkout.sandbox_books import PostgresSandboxBooks
from settlement.adapters.postgres.payouts.sandbox_rail import SandboxRail
from settlement.adapters.rails.pain001 import PayerSettings, pain001_rail
from settlement.adapters.rails.sheets import SheetSettings, sheet_rails
from settlement.adapters.rails.toss import TossPayoutSettings, toss_rail
from settlement.application.checkout.gateway_check import GatewayCheck
from settlement.application.ports.gateway import Gateway, GatewayRecords
from settlement.application.ports.rail import Rail
from settlement.domain.errors import Invalid
from settlement.entrypoints.settings import Settings, read_settings

_SETTINGS: dict[type[BaseSettings], providers.Provider[BaseSettings]] = {}


def _settings(kind: type[BaseSettings]) -> providers.Provider[BaseSettings]:
    return _SETTINGS.setdefault(kind, providers.Callable(read_settings, kind))


def all_settings() -> list[type[BaseSettings]]:
    return [Settings, *_SETTINGS]


def gateway_names() -> list[str]:
    return [name for name in GatewaysContainer.connection.providers if name != "none"]


def _chosen_gateway(name: str | None, embedded: bool) -> str:
    """A real database never gets pretend payments by default."""
    if name and name not in gateway_names():
        raise Invalid("SETTLEMENT_GATEWAY", "must be one of {names}", names=", ".join(gateway_names()))
    return name or ("sandbox" if embedded else "none")


class GatewaysContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()

    sandbox_books = providers.Factory(PostgresSandboxBooks, core.database)
    sandbox = ThreadSafeSingleton(open_sandbox, _settings(SandboxSettings), sandbox_books, core.clock)
    # The table that reads Stripe's report files serves the pull too.
    stripe_kinds = providers.Callable(shipped_mapping, "stripe").provided.kinds

    gateway_name = providers.Callable(_chosen_gateway, config.gateway, config.embedded)
    connection: providers.Selector[GatewayConnection] = providers.Selector(
        gateway_name,
        none=providers.Factory(GatewayConnection),
        sandbox=providers.Factory(GatewayConnection, sandbox, sandbox),
        toss=Resource(toss.connect, _settings(toss.TossSettings), core.clock),
        stripe=Resource(stripe.connect, _settings(stripe.StripeSettings), core.clock, stripe_kinds),
    )

    gateway = ThreadSafeSingleton[Gateway | None](attrgetter("gateway"), connection)
    gateway_records = ThreadSafeSingleton[GatewayRecords | None](attrgetter("records"), connection)
    gateway_check = providers.Factory(
        GatewayCheck, gateway, gateway_records, connection.provided.test_mode, core.clock, time.sleep
    )


@dataclass(frozen=True)
class RailRegistry:
    registered: Mapping[str, Callable[[], Rail]]
    sheets: Callable[[], Mapping[str, Rail]]  # a setting names these

    def named(self, name: str) -> Rail:
        if name in self.registered:
            return self.registered[name]()
        if name in self.sheets():
            return self.sheets()[name]
        known = ", ".join(self.names())
        raise Invalid("rail", "there is no rail {name!r}; there are {known}", name=name[:40], known=known)

    def names(self) -> list[str]:
        """Those to offer for real sales."""
        return [name for name in (*self.sheets(), *self.registered) if name != SandboxRail.name]


class RailsContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()

    payer = _settings(PayerSettings)
    sheets = ThreadSafeSingleton(sheet_rails, _settings(SheetSettings), core.table_writer)
    registered: providers.Aggregate[Rail] = providers.Aggregate(
        {
            "pain.001.001.03": ThreadSafeSingleton(pain001_rail, "03", payer, config.timezone),
            "pain.001.001.09": ThreadSafeSingleton(pain001_rail, "09", payer, config.timezone),
            "toss": ThreadSafeSingleton(toss_rail, _settings(TossPayoutSettings), SystemClock, holidays_of),
            "sandbox": ThreadSafeSingleton(SandboxRail, core.database),
        }
    )
    registry = providers.Factory(RailRegistry, registered.provider.provided.providers, sheets.provider)
