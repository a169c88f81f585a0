"""The payment gateway that SETTLEMENT_GATEWAY names."""

import time
from collections.abc import Callable
from typing import Literal

from dependency_injector import providers
from pydantic import Field, SecretStr

from settlement.adapters.gateways.sandbox import SandboxGateway
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.sandbox_books import PostgresSandboxBooks
from settlement.application.ports.clock import Clock
from settlement.application.ports.gateway import Gateway
from settlement.application.ports.gateway_records import GatewayRecords
from settlement.entrypoints.container.core import Core, revealed
from settlement.entrypoints.container.parts import Parts
from settlement.entrypoints.settings import FromEnvironment, Settings, read_settings


class GatewaySettings(FromEnvironment):
    gateway: Literal["sandbox"] | None = None
    sandbox_latency_ms: int = Field(0, ge=0, le=600_000)
    sandbox_webhook_secret: SecretStr | None = None


def _name(core: Settings, settings: GatewaySettings) -> str | None:
    """A real database never gets pretend payments by default."""
    return settings.gateway or ("sandbox" if core.embedded else None)


def _sandbox(settings: GatewaySettings, database: Database, clock: Clock) -> SandboxGateway:
    return SandboxGateway(
        PostgresSandboxBooks(database),
        clock,
        sleep=time.sleep,
        latency=settings.sandbox_latency_ms / 1000,
        webhook_secret=revealed(settings.sandbox_webhook_secret),
    )


def _chosen(name: str | None, sandbox: Callable[[], SandboxGateway]) -> SandboxGateway | None:
    return sandbox() if name else None


class Gateways(Core):
    gateway_settings = providers.ThreadSafeSingleton(read_settings, GatewaySettings)
    gateway_name = providers.Callable(_name, Core.settings, gateway_settings)
    sandbox = providers.ThreadSafeSingleton(_sandbox, gateway_settings, Core.database, Core.clock)
    gateway: providers.Provider[Gateway | None] = providers.ThreadSafeSingleton(
        _chosen, gateway_name, sandbox.provider
    )
    gateway_records: providers.Provider[GatewayRecords | None] = providers.Factory(
        _chosen, gateway_name, sandbox.provider
    )
    gateways_parts = providers.Factory(Parts)
