from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from settlement.application.errors import MAX_PROBLEMS_SHOWN
from settlement.application.settling.importing import as_paid_elsewhere, record_file
from settlement.application.settling.recording import Fact, Refused, record
from settlement.application.transactions import BATCH_SIZE, isolating_failures, transact
from settlement.domain.access import Permission
from settlement.domain.errors import Conflict
from settlement.entrypoints.api.coalescer import Coalescer
from settlement.entrypoints.api.dependencies import App, Recorder, permitted
from settlement.entrypoints.api.uploads import FILE_BODY, Upload, UploadOptions
from settlement.entrypoints.container import Container
from settlement.entrypoints.container.settling import read_orders
from settlement.entrypoints.spooling import SpooledRows
from settlement.entrypoints.wire.fields import Body
from settlement.entrypoints.wire.sales import RefundBody, SaleBody

router = APIRouter(prefix="/sales", tags=["sales"])


class SaleBatch(Body):
    sales: Annotated[list[SaleBody], Field(min_length=1, max_length=BATCH_SIZE, fail_fast=True)]


class Accepted(BaseModel):
    """It is on disk, and will be settled exactly once. A repeat gets the same answer."""

    status: Literal["accepted"] = "accepted"
    count: int = 1


@router.post("", status_code=202)
async def record_sale(who: Recorder, sale: SaleBody, request: Request) -> Accepted:
    await request.app.state.recorder.submit((sale.fact(), who.name))
    return Accepted()


@router.post("/refunds", status_code=202)
async def record_refund(who: Recorder, refund: RefundBody, request: Request) -> Accepted:
    """A refund whose sale is not recorded yet waits for it."""
    await request.app.state.recorder.submit((refund.fact(), who.name))
    return Accepted()


@router.post("/batch", status_code=202)
def record_sales(who: Recorder, batch: SaleBatch, app: App) -> Accepted:
    """All are recorded, or none."""
    sales = [sale.fact() for sale in batch.sales]
    try:
        transact(app.begin, lambda uow: record(uow, sales, who.name, from_outside=True))
    except Refused as refused:
        causes = [f"sales.{position}: {cause}" for position, cause in refused.causes.items()]
        raise Conflict("; ".join(causes[:MAX_PROBLEMS_SHOWN])) from None
    return Accepted(count=len(sales))


@router.post("/file", status_code=202, openapi_extra=FILE_BODY)
def record_orders_file(
    who: Recorder, options: UploadOptions, file: Upload, app: App, paid_elsewhere: bool = False
) -> Accepted:
    """An orders file, in major units. All of it is recorded, or none."""
    read = read_orders(file, options)
    if paid_elsewhere:
        permitted(who, Permission.ACCOUNT)
        read = as_paid_elsewhere(file.name, read)
    with SpooledRows(read) as rows:
        transact(app.begin, lambda uow: record_file(uow, file.name, rows, who.name))
        return Accepted(count=rows.count)


def recorder_for(app: Container) -> Coalescer[tuple[Fact, str], None]:
    return Coalescer(partial(_record_together, app))


def _record_together(app: Container, sent: Sequence[tuple[Fact, str]]) -> list[Exception | None]:
    """Unrelated requests share a transaction, but one that is refused fails alone."""
    failures: dict[int, Exception] = {}
    by_actor = defaultdict(list)
    for position, (_, actor) in enumerate(sent):
        by_actor[actor].append(position)

    def work(actor: str, positions: Sequence[int]) -> None:
        facts = [sent[position][0] for position in positions]
        transact(app.begin, lambda uow: record(uow, facts, actor, from_outside=True))

    def fail(position: int, error: Exception) -> None:
        failures[position] = error.causes[0] if isinstance(error, Refused) else error

    for actor, positions in by_actor.items():
        isolating_failures(positions, partial(work, actor), fail)
    return [failures.get(position) for position in range(len(sent))]
