from base64 import b64encode
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import TypeAdapter
from starlette.convertors import PathConvertor, register_url_convertor

from settlement.application.payouts.service import PayoutService
from settlement.domain.access import Principal
from settlement.domain.payouts.payouts import LeftOut, PayoutStatus, RunSummary, Unmarking
from settlement.entrypoints.api.dependencies import Accounting, ConfirmNewIds, Payouts, admitted_to
from settlement.entrypoints.api.paging import DEFAULT_LIMIT, Cursor, Limit, Page, page, read_cursor
from settlement.entrypoints.api.proposing import ProposalAnswer, Proposer, Proposing
from settlement.entrypoints.api.uploads import FILE_BODY, Upload, UploadOptions
from settlement.entrypoints.remedies import for_api, remedied_fields
from settlement.entrypoints.schemas import payouts as schemas
from settlement.entrypoints.schemas.fields import Id, Serial
from settlement.entrypoints.schemas.payouts import hold_fields, payout_fields, run_fields, seller_fields

_CURSOR: TypeAdapter[str] = TypeAdapter(Id)
_HOLD_CURSOR = TypeAdapter(tuple[str, str, str])
_POSITION = TypeAdapter(Serial)


class SellerPath(PathConvertor):
    """An id may hold a slash, but the calls beneath a seller keep their paths."""

    regex = ".*(?<!/balance)(?<!/statement)(?<!/statement/file)(?<!/upcoming)"


register_url_convertor("seller", SellerPath())
sellers = APIRouter(tags=["sellers"])
runs = APIRouter(prefix="/payout-runs", tags=["payouts"])
transfers = APIRouter(prefix="/payouts", tags=["payouts"])


@sellers.get("/sellers", response_model=Page[schemas.SellerRow])
def list_sellers(
    who: Annotated[Principal, admitted_to(PayoutService.list_sellers)],
    payouts: Payouts,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    found = list(payouts.list_sellers(who, read_cursor(cursor, _CURSOR) or "", limit + 1))
    return page(found, limit, seller_fields, lambda seller: seller.seller_id)


@sellers.post("/sellers/file", response_model=schemas.SellersLoaded, openapi_extra=FILE_BODY)
def load_sellers_file(
    who: Annotated[Principal, admitted_to(PayoutService.load_sellers)],
    options: UploadOptions,
    file: Upload,
    payouts: Payouts,
    confirm_new_ids: ConfirmNewIds = False,
) -> Any:
    """A sellers file. All of it is recorded, or none."""
    return payouts.load_sellers(who, file, options, confirm_new_ids)._asdict()


@sellers.get("/sellers/{seller_id:seller}", response_model=schemas.SellerRow)
def get_seller(
    who: Annotated[Principal, admitted_to(PayoutService.seller)], seller_id: Id, payouts: Payouts
) -> Any:
    return seller_fields(payouts.seller(who, seller_id))


@sellers.put("/sellers/{seller_id:path}", response_model=schemas.SellerRow)
def put_seller(
    who: Annotated[Principal, admitted_to(PayoutService.save_seller)],
    seller_id: Id,
    body: schemas.SellerBody,
    payouts: Payouts,
    confirm_new_ids: ConfirmNewIds = False,
) -> Any:
    """Add a seller, or replace its details. A changed account voids the approval of unsent payouts.

    The fields from `representative` to `industry_code` stay as they are if they are left out.
    """
    payouts.save_seller(who, body.to_domain(seller_id), confirm_new_ids)
    return seller_fields(payouts.seller(who, seller_id))


@sellers.get("/holds", response_model=Page[schemas.HoldRow])
def list_holds(
    who: Annotated[Principal, admitted_to(PayoutService.list_holds)],
    payouts: Payouts,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    after = read_cursor(cursor, _HOLD_CURSOR) or ()
    holds = [hold for hold in payouts.list_holds(who) if hold.target > after]
    return page(holds, limit, hold_fields, lambda hold: tuple(hold.target))


@sellers.post("/holds", response_model=schemas.HoldRow)
def hold_seller_or_sale(
    who: Annotated[Principal, admitted_to(PayoutService.place_hold)], body: schemas.HoldBody, payouts: Payouts
) -> Any:
    """Keep a seller, or one of its sales, out of every payout that is not sent yet."""
    return hold_fields(payouts.place_hold(who, body.target, body.reason))


@sellers.post("/holds/release")
def release_seller_or_sale(
    who: Annotated[Principal, admitted_to(PayoutService.release_hold)],
    body: schemas.ReleaseBody,
    payouts: Payouts,
) -> schemas.HoldReleased:
    return schemas.HoldReleased(released=payouts.release_hold(who, body.target, body.reason, body.hold_id))


def _with_cover(who: Principal, summary: RunSummary, accounting: Accounting) -> dict[str, object]:
    cover = None if summary.run.sandbox else accounting.cover(who, summary.run.currency)
    return run_fields(summary) | {
        "cover": cover and schemas.RunCover.model_validate(cover, from_attributes=True)
    }


@runs.post("", response_model=schemas.DraftedRuns)
def draft_payouts(
    who: Annotated[Principal, admitted_to(PayoutService.draft)], body: schemas.DraftBody, payouts: Payouts
) -> Any:
    """Draft what is due by the date and is in no other payout. A repeat drafts only what is new."""
    draft = payouts.draft(who, body.date)
    return {
        "runs": [run_fields(payouts.run(who, run.run_id)) for run in draft.runs],
        "payouts": list(map(payout_fields, draft.payouts)),
        "left_out": [_left_out(seller) for seller in draft.left_out],
    }


def _left_out(seller: LeftOut) -> dict[str, object]:
    return remedied_fields(seller, for_api)


@runs.get("", response_model=Page[schemas.RunRow])
def list_payout_runs(
    who: Annotated[Principal, admitted_to(PayoutService.list_runs)],
    payouts: Payouts,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """The latest first."""
    summaries = payouts.list_runs(who, read_cursor(cursor, _CURSOR), limit + 1)
    return page(summaries, limit, run_fields, lambda summary: summary.run.run_id)


@runs.get("/left-out", response_model=Page[schemas.LeftOutRow])
def list_left_out(
    who: Annotated[Principal, admitted_to(PayoutService.left_out)],
    payouts: Payouts,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    """Whom the latest draft left out, and why."""
    rows = payouts.left_out(who, read_cursor(cursor, _POSITION) or 0, limit + 1)
    return page(rows, limit, lambda row: _left_out(row[1]), lambda row: row[0])


@runs.get("/{run_id}", response_model=schemas.RunWithCover)
def get_payout_run(
    who: Annotated[Principal, admitted_to(PayoutService.run)],
    run_id: Id,
    payouts: Payouts,
    accounting: Accounting,
) -> Any:
    return _with_cover(who, payouts.run(who, run_id), accounting)


@runs.post("/{run_id}/approve", response_model=schemas.RunWithCover)
def approve_payout_run(
    who: Annotated[Principal, admitted_to(PayoutService.approve)],
    run_id: Id,
    payouts: Payouts,
    accounting: Accounting,
    body: schemas.ApproveBody | None = None,
) -> Any:
    """The approver neither drafted the run, nor entered an account that it is the first to pay."""
    payouts.approve(who, run_id, body.version if body else None)
    return _with_cover(who, payouts.run(who, run_id), accounting)


@runs.post("/{run_id}/cancel", response_model=schemas.RunRow)
def cancel_payout_run(
    who: Annotated[Principal, admitted_to(PayoutService.cancel)],
    run_id: Id,
    body: schemas.CancelRunBody,
    payouts: Payouts,
) -> Any:
    payouts.cancel(who, run_id, body.reason, body.version, body.status)
    return run_fields(payouts.run(who, run_id))


@runs.post("/{run_id}/send", response_model=schemas.SentRun)
def send_payout_run(
    who: Annotated[Principal, admitted_to(PayoutService.send)],
    run_id: Id,
    body: schemas.SendBody,
    payouts: Payouts,
    accounting: Accounting,
) -> Any:
    """Check the run again, void what is no longer right, and freeze the rest. A repeat pays nobody twice."""
    sending = payouts.send(who, run_id, body.rail)
    file = sending.file
    return {
        "run": _with_cover(who, payouts.run(who, run_id), accounting),
        "payouts": list(map(payout_fields, sending.payouts)),
        "sent_before": sending.repeated,
        "file": file and file._asdict() | {"content_base64": b64encode(file.content).decode()},
    }


@runs.post("/{run_id}/paid", response_model=schemas.RunRow)
def mark_payout_run_paid(
    who: Annotated[Principal, admitted_to(PayoutService.mark_run_paid)],
    run_id: Id,
    payouts: Payouts,
    body: schemas.RunPaidBody | None = None,
) -> Any:
    """Record as paid every payout of the run that awaits the bank's answer."""
    payouts.mark_run_paid(who, run_id, body.awaited if body else None)
    return run_fields(payouts.run(who, run_id))


@transfers.get("", response_model=Page[schemas.PayoutRow])
def list_payouts(
    who: Annotated[Principal, admitted_to(PayoutService.list_payouts)],
    payouts: Payouts,
    run_id: Id | None = None,
    seller_id: Id | None = None,
    status: PayoutStatus | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Any:
    found = payouts.list_payouts(
        who, run_id, seller_id, status, read_cursor(cursor, _CURSOR) or "", limit + 1
    )
    return page(list(found), limit, payout_fields, lambda payout: payout.payout_id)


@transfers.post("/results/file", openapi_extra=FILE_BODY)
def load_results_file(
    who: Annotated[Principal, admitted_to(PayoutService.load_results)],
    options: UploadOptions,
    file: Upload,
    payouts: Payouts,
) -> schemas.ResultsLoaded:
    """A bank's result file. All of it is recorded, or none."""
    recorded = payouts.load_results(who, file, options)
    return schemas.ResultsLoaded(paid=len(recorded.paid), returned=len(recorded.returned))


@transfers.get("/{payout_id}", response_model=schemas.PayoutRow)
def get_payout(
    who: Annotated[Principal, admitted_to(PayoutService.payout)], payout_id: Id, payouts: Payouts
) -> Any:
    return payout_fields(payouts.payout(who, payout_id))


@transfers.post("/{payout_id}/paid", response_model=schemas.PayoutRow)
def mark_payout_paid(
    who: Annotated[Principal, admitted_to(PayoutService.mark_paid)], payout_id: Id, payouts: Payouts
) -> Any:
    payouts.mark_paid(who, [payout_id])
    return payout_fields(payouts.payout(who, payout_id))


@transfers.post("/{payout_id}/returned", response_model=schemas.PayoutRow)
def mark_payout_returned(
    who: Annotated[Principal, admitted_to(PayoutService.mark_returned)],
    payout_id: Id,
    body: schemas.ReturnBody,
    payouts: Payouts,
) -> Any:
    """The money goes back to the seller's balance, and the next draft pays it again."""
    payouts.mark_returned(who, [payout_id], body.reason, body.status)
    return payout_fields(payouts.payout(who, payout_id))


@transfers.post("/{payout_id}/gross", response_model=schemas.PayoutRow)
def give_payout_gross(
    who: Annotated[Principal, admitted_to(PayoutService.give_gross)],
    payout_id: Id,
    body: schemas.GrossBody,
    payouts: Payouts,
) -> Any:
    """Book a provider's transfer that a restore has lost, when sending asks for its gross."""
    return payout_fields(payouts.give_gross(who, payout_id, body.gross, body.rail))


@transfers.post("/{payout_id}/unmark")
def unmark_payout(who: Proposer, payout_id: Id, proposing: Proposing) -> ProposalAnswer:
    """Back to sent, from paid or returned, once a second person approves."""
    return proposing(who, Unmarking(payout_id))


router = APIRouter()
for each in (sellers, runs, transfers):
    router.include_router(each)
