"""A gateway that moves no real money."""

from settlement.adapters.gateways.sandbox.gateway import SandboxGateway
from settlement.adapters.gateways.sandbox.memory_books import MemorySandboxBooks

__all__ = ["MemorySandboxBooks", "SandboxGateway"]
