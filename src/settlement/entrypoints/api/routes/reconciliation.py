from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, BeforeValidator, Field

from settlement.application.reconciliation.service import ReconciliationService
from settlement.application.reconciliation.views import ImportedReport, ImportedStatements
from settlement.domain.access import Principal
from settlement.domain.ledger import Account
from settlement.domain.money import MAX_AMOUNT
from settlement.domain.reconciliation.discrepancies import (
    CorrectingAccounts,
    Discrepancy,
    DiscrepancySource,
    DiscrepancyStatus,
    Reopening,
    Selection,
)
from settlement.entrypoints.api.dependencies import Reconciliation, admitted_to
from settlement.entrypoints.api.paging import (
    DEFAULT_LIMIT,
    SERIAL_CURSOR,
    Cursor,
    Limit,
    Page,
    SerialInPath,
    page,
    read_cursor,
)
from settlement.entrypoints.api.proposing import ProposalAnswer, Proposer, Proposing
from settlement.entrypoints.api.uploads import FILE_BODY, Upload, UploadOptions
from settlement.entrypoints.remedies import for_api
from settlement.entrypoints.schemas.fields import Body, Id, Serial, Text
from settlement.entrypoints.schemas.reconciliation import BankAccountRow, DiscrepancyRow, discrepancy_fields

router = APIRouter(tags=["reconciliation"])

MAX_DIFFERENCES = 1000
MAX_AT_ONCE = 10_000


class CorrectingEntry(Body):
    debit: Account
    credit: Account


Override = Annotated[bool, Field(description="Do it although a seller may then be paid twice.")]


class DiscrepancyResolution(Body):
    reason: Text
    override: Override = False
    correction: CorrectingEntry | None = Field(None, description="For the size of the difference.")


class HandMatch(Body):
    to: Id = Field(description="An order, a payout, a deposit's key, or a bank line.")
    reason: Text
    override: Override = False


class SuggestionChoice(Body):
    ids: list[Serial] = Field(min_length=1, max_length=MAX_AT_ONCE)
    override: Override = False


class SellerShare(Body):
    seller_id: Id
    amount: int | None = Field(
        None, gt=0, le=MAX_AMOUNT, description="In minor units; by default the whole debit."
    )
    gross: int | None = Field(
        None, gt=0, le=MAX_AMOUNT, description="Before withholding. Needed only if a refusal asks for it."
    )


class LostPayout(Body):
    sellers: list[SellerShare] = Field(
        [], max_length=MAX_AT_ONCE, description="Whom it paid. Not needed if the books know that."
    )


class NotOursBody(Body):
    reason: Text


class AccountMark(Body):
    account: Id
    holds_sellers_money: bool


class FileReconciled(BaseModel):
    lines: int
    added: int = Field(description="The others were known already.")
    balanced: bool | None = Field(description="Null if the file states nothing to check its lines against.")
    opened: int
    cleared: int
    open_discrepancies: int = Field(description="Of this source, whichever file they came from.")
    returned_payouts: Sequence[str] = ()
    suggestions: int = Field(0, description="Bank lines that await a person's confirmation.")


Setting = Annotated[str | None, BeforeValidator(lambda setting: setting and for_api(setting))]


class DifferenceRow(BaseModel):
    order_id: str
    seller_id: str
    line_id: str | None
    kind: str
    field: str
    currency: str
    ours: int | date | None
    theirs: int | date | None
    difference: int | None = Field(description="Theirs less ours, in minor units or in days.")
    cause: str
    setting: Setting


class DifferenceGroup(BaseModel):
    cause: str
    setting: Setting
    rows: int
    seller_amount: dict[str, int] = Field(description="How much more they pay sellers, by currency.")


class FiguresCompared(BaseModel):
    compared: int
    differing: int
    groups: list[DifferenceGroup]
    differences: list[DifferenceRow] = Field(description=f"The first {MAX_DIFFERENCES:,}.")


@router.get("/discrepancies", response_model=Page[DiscrepancyRow])
def list_discrepancies(
    who: Annotated[Principal, admitted_to(ReconciliationService.discrepancies)],
    service: Reconciliation,
    status: DiscrepancyStatus | Literal["all"] = DiscrepancyStatus.OPEN,
    source: DiscrepancySource | None = None,
    order_id: Id | None = None,
    seller_id: Id | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    selection = Selection(None if status == "all" else status, source, order_id, seller_id)
    found = service.discrepancies(who, selection, read_cursor(cursor, SERIAL_CURSOR) or 0, limit + 1)
    return page(found, limit, partial(_row, service), lambda one: one.id)


@router.get("/discrepancies/suggestions", response_model=Page[DiscrepancyRow])
def list_suggestions(
    who: Annotated[Principal, admitted_to(ReconciliationService.suggestions)],
    service: Reconciliation,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Bank lines that look like a transfer, but do not prove it."""
    after = read_cursor(cursor, SERIAL_CURSOR) or 0
    found = [one for one in service.suggestions(who) if one.id > after]
    return page(found, limit, partial(_row, service), lambda one: one.id)


@router.post("/discrepancies/confirm", response_model=list[DiscrepancyRow])
def confirm_suggestions(
    who: Annotated[Principal, admitted_to(ReconciliationService.confirm)],
    body: SuggestionChoice,
    service: Reconciliation,
) -> Any:
    """All of them or none. A suggestion that has changed since it was listed is refused."""
    return [_row(service, one) for one in service.confirm(who, body.ids, body.override)]


@router.get("/discrepancies/{id}", response_model=DiscrepancyRow)
def get_discrepancy(
    who: Annotated[Principal, admitted_to(ReconciliationService.discrepancy)],
    id: SerialInPath,
    service: Reconciliation,
) -> Any:
    return _row(service, service.discrepancy(who, id))


@router.post("/discrepancies/{id}/match", response_model=DiscrepancyRow)
def match_discrepancy(
    who: Annotated[Principal, admitted_to(ReconciliationService.match)],
    id: SerialInPath,
    body: HandMatch,
    service: Reconciliation,
) -> Any:
    """Say what an unmatched line is."""
    return _row(service, service.match(who, id, body.to, body.reason, body.override))


@router.post("/discrepancies/{id}/resolve", response_model=DiscrepancyRow)
def resolve_discrepancy(
    who: Annotated[Principal, admitted_to(ReconciliationService.resolve)],
    id: SerialInPath,
    body: DiscrepancyResolution,
    service: Reconciliation,
) -> Any:
    entry = CorrectingAccounts(**body.correction.model_dump()) if body.correction else None
    return _row(service, service.resolve(who, id, body.reason, entry, override=body.override))


@router.post("/discrepancies/{id}/reopen")
def reopen_discrepancy(who: Proposer, id: SerialInPath, proposing: Proposing) -> ProposalAnswer:
    """Undo a wrong resolution or match, with what it booked."""
    return proposing(who, Reopening(id))


@router.post("/discrepancies/{id}/record-payout", response_model=DiscrepancyRow)
def record_payout(
    who: Annotated[Principal, admitted_to(ReconciliationService.record_payout)],
    id: SerialInPath,
    body: LostPayout,
    service: Reconciliation,
) -> Any:
    """Book a debit as a payout: one that the books lost, or one that they wrongly call returned."""
    shares = [(share.seller_id, share.amount) for share in body.sellers]
    grosses = [(share.seller_id, share.gross) for share in body.sellers if share.gross]
    return _row(service, service.record_payout(who, id, shares, grosses))


@router.post("/discrepancies/{id}/not-ours", response_model=DiscrepancyRow)
def call_debit_not_ours(
    who: Annotated[Principal, admitted_to(ReconciliationService.not_ours)],
    id: SerialInPath,
    body: NotOursBody,
    service: Reconciliation,
) -> Any:
    """It stays open until a second person says so too."""
    return _row(service, service.not_ours(who, id, body.reason))


@router.get("/bank-accounts", response_model=list[BankAccountRow])
def list_bank_accounts(
    who: Annotated[Principal, admitted_to(ReconciliationService.bank_accounts)], service: Reconciliation
) -> Any:
    """Our own accounts, as their statements show them."""
    return [position._asdict() for position in service.bank_accounts(who)]


@router.post("/bank-accounts/mark", response_model=list[BankAccountRow])
def mark_bank_account(
    who: Annotated[Principal, admitted_to(ReconciliationService.mark_account)],
    body: AccountMark,
    service: Reconciliation,
) -> Any:
    """Say whether an account holds sellers' money, and so counts towards cover."""
    service.mark_account(who, body.account, body.holds_sellers_money)
    return list_bank_accounts(who, service)


@router.post("/gateway-reports/file", openapi_extra=FILE_BODY)
def reconcile_gateway_report(
    who: Annotated[Principal, admitted_to(ReconciliationService.import_report_file)],
    options: UploadOptions,
    file: Upload,
    service: Reconciliation,
    timezone: Text | None = None,
    account: Annotated[
        Text | None, Query(description="Needed if there are several, and the report names none.")
    ] = None,
    first: Annotated[date | None, Query(alias="from")] = None,
    last: Annotated[date | None, Query(alias="to")] = None,
) -> FileReconciled:
    """Match a gateway's report with our orders, and book its fees and payouts."""
    imported = service.import_report_file(
        who, file, options, zone_given=bool(timezone), first=first, last=last, account=account
    )
    return _imported(imported, open_discrepancies=service.count_open(who, DiscrepancySource.GATEWAY))


@router.post("/bank-statements/file", openapi_extra=FILE_BODY)
def reconcile_bank_statement(
    who: Annotated[Principal, admitted_to(ReconciliationService.import_statement_file)],
    options: UploadOptions,
    file: Upload,
    service: Reconciliation,
    account: Annotated[Id | None, Query(description="If there are several, and the file names none.")] = None,
    first: Annotated[date | None, Query(alias="from", description="If it starts with quiet days.")] = None,
    last: Annotated[date | None, Query(alias="to", description="If it ends with quiet days.")] = None,
) -> FileReconciled:
    """Match camt.053, MT940 or an account's history with deposits and payouts."""
    imported = service.import_statement_file(who, file, options, first=first, last=last, account=account)
    return _imported(
        imported,
        open_discrepancies=service.count_open(who, DiscrepancySource.BANK),
        returned_payouts=imported.matching.returned,
        suggestions=len(imported.matching.suggestions),
    )


def _imported(file: ImportedReport | ImportedStatements, **more: Any) -> FileReconciled:
    changes = file.matching.changes._asdict()
    return FileReconciled(lines=file.lines, added=file.added, balanced=file.balanced, **changes, **more)


@router.post("/comparisons/file", openapi_extra=FILE_BODY, response_model=FiguresCompared)
def compare_figures(
    who: Annotated[Principal, admitted_to(ReconciliationService.compare)],
    options: UploadOptions,
    file: Upload,
    service: Reconciliation,
    complete: bool = False,
) -> Any:
    """Compare a team's present figures with ours. Nothing is recorded."""
    with service.compare(who, file, options) as comparison:
        first = [d._asdict() for n, d in enumerate(comparison.differences(complete)) if n < MAX_DIFFERENCES]
    counts = {"compared": comparison.compared, "differing": comparison.differing}
    return counts | {"groups": list(map(vars, comparison.groups.values())), "differences": first}


def _row(service: Reconciliation, discrepancy: Discrepancy) -> dict[str, Any]:
    return discrepancy_fields(discrepancy, service.clock.today())
