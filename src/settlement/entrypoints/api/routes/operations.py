"""Dead letters, the nightly reconciliation and verification; and the probes."""

from base64 import b64encode
from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from settlement.application.operations.service import OperationsService
from settlement.application.operations.views import DeadLetterView
from settlement.domain.access import Principal
from settlement.domain.checks import Verdict
from settlement.domain.errors import Refusal
from settlement.domain.fields import FIRST_YEAR, LAST_YEAR
from settlement.domain.ledger import NO_SELLER, Account, LetterCorrection
from settlement.domain.money import Money
from settlement.entrypoints.api import paging
from settlement.entrypoints.api.dependencies import ConfirmNewIds, Operations, admitted_to
from settlement.entrypoints.api.paging import Page, SerialInPath
from settlement.entrypoints.remedies import for_api
from settlement.entrypoints.schemas.fields import Amount, Body, Currency, Id, Text
from settlement.entrypoints.workers.probes import METRICS_TYPE

router = APIRouter(tags=["operations"])
probes = APIRouter(tags=["health"])  # open to all

MAX_FINDINGS = 10_000


class DeadLetterRow(BaseModel):
    id: int
    source: str = Field(description="`relay`, or the consumer's name.")
    topic: str
    key: str
    reason: str
    status: str
    parked_at: datetime
    value_base64: str


class DeadLetterCorrection(Body):
    debit: Account
    credit: Account
    amount: Amount
    currency: Currency
    seller_id: Id | None = None


class DeadLetterDiscard(Body):
    reason: Text
    reverse: bool = Field(False, description="Reverse what the event has booked meanwhile.")
    correction: DeadLetterCorrection | None = Field(None, description="Needs the account permission too.")


class NightlyRunRow(BaseModel):
    id: int
    first_day: date | None
    last_day: date
    checked: int
    in_flight: int
    waiting: int
    findings: int
    started_at: datetime
    finished_at: datetime | None


class FindingRow(BaseModel):
    kind: str
    order_id: str
    subject: str
    detail: str
    repaired: bool


class InvariantOutcome(BaseModel):
    name: str
    verdict: Verdict
    violations: list[str]


@router.get("/dead-letters", response_model=Page[DeadLetterRow])
def list_dead_letters(
    who: Annotated[Principal, admitted_to(OperationsService.dead_letters)],
    operations: Operations,
    cursor: paging.Cursor = None,
    limit: paging.Limit = paging.DEFAULT_LIMIT,
) -> Any:
    def row(letter: DeadLetterView) -> DeadLetterRow:
        return DeadLetterRow(**letter._asdict(), value_base64=b64encode(letter.value).decode())

    letters = operations.dead_letters(who, paging.read_cursor(cursor, paging.SERIAL_CURSOR) or 0, limit + 1)
    return paging.page(letters, limit, row, lambda letter: letter.id)


@router.post("/dead-letters/{id}/retry", status_code=204)
def retry_dead_letter(
    who: Annotated[Principal, admitted_to(OperationsService.retry)],
    operations: Operations,
    id: SerialInPath,
    confirm_new_ids: ConfirmNewIds = False,
) -> None:
    operations.retry(who, id, confirm_new_ids)


@router.post("/dead-letters/{id}/discard", status_code=204)
def discard_dead_letter(
    who: Annotated[Principal, admitted_to(OperationsService.discard)],
    operations: Operations,
    id: SerialInPath,
    body: DeadLetterDiscard,
) -> None:
    """The sale or refund that the letter asks to settle becomes void."""
    correction = None
    if c := body.correction:
        correction = LetterCorrection(
            c.debit, c.credit, Money(c.amount, c.currency), c.seller_id or NO_SELLER
        )
    operations.discard(who, id, body.reason, body.reverse, correction)


@router.post("/reconciliations")
def run_reconciliation(
    who: Annotated[Principal, admitted_to(OperationsService.reconcile)],
    operations: Operations,
    day: Annotated[
        date | None, Query(alias="date", ge=date(FIRST_YEAR, 1, 1), le=date(LAST_YEAR, 12, 31))
    ] = None,
) -> NightlyRunRow:
    """Reconcile one day or, by default, everything since the last nightly run."""
    run, _ = operations.nightly_run(who, operations.reconcile(who, day).id, limit=0)
    return NightlyRunRow(**run._asdict())


@router.get("/reconciliations/{id}/findings", response_model=Page[FindingRow])
def list_findings(
    who: Annotated[Principal, admitted_to(OperationsService.nightly_run)],
    operations: Operations,
    id: SerialInPath,
) -> Any:
    """The first 10,000. `settlement findings` prints them all."""
    _, findings = operations.nightly_run(who, id, MAX_FINDINGS)
    return {"data": [finding._asdict() for finding in findings]}


@router.post("/verifications", response_model=Page[InvariantOutcome])
def verify_books(
    who: Annotated[Principal, admitted_to(OperationsService.verify)], operations: Operations
) -> Any:
    """Check every invariant. This reads all the books, so it can take minutes."""
    return {"data": [result._asdict() | {"verdict": result.verdict} for result in operations.verify(who)]}


@probes.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "ok"}


@probes.get("/readyz", responses={503: {}})
def is_ready(operations: Operations) -> dict[str, str]:
    """Needs the database, but not Kafka: the outbox takes sales while the broker is away."""
    try:
        operations.check_ready()
    except Refusal as wrong_schema:
        raise HTTPException(503, for_api(wrong_schema)) from None
    return {"status": "ok"}


@probes.get("/metrics", response_class=PlainTextResponse, responses={503: {}})
def get_metrics(operations: Operations) -> Response:
    return Response(operations.metrics(), media_type=METRICS_TYPE)
