"""Reported sales as HTTP requests, and sending them."""

from collections.abc import Iterable

from benchmarks.client import Client, at_once, request
from benchmarks.workload import sale_fields
from settlement.application.access.keys import create_key
from settlement.application.transactions import batches, transact
from settlement.domain.access import Principal, Role
from settlement.entrypoints.container import Container


def service_key(app: Container) -> str:
    return transact(app.core.begin, lambda uow: create_key(uow, Principal("shop", Role.SERVICE), "bench"))


def one_by_one(numbers: range, key: str) -> list[bytes]:
    return [request("/v1/sales", key, sale_fields(n)) for n in numbers]


def in_batches(numbers: range, key: str) -> list[bytes]:
    return [request("/v1/sales/batch", key, {"sales": sales}) for sales in batches(map(sale_fields, numbers))]


def send(port: int, requests: Iterable[bytes], connections: int, per_second: float | None = None) -> None:
    """Raises unless every answer is 202."""
    at_once(port, Client.accept, requests, connections, per_second)
