"""Taking in files. Each kind goes to its context's service, which records all of it or none."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Response

from settlement.application.ports.files import DateOrder, DecimalMark, ReadOptions
from settlement.application.reconciliation.service import ReconciliationService
from settlement.application.settling.views import OrdersFile
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.reconciliation.discrepancies import DiscrepancyChanges
from settlement.domain.settling.amendments import Amendment
from settlement.entrypoints.api.dependencies import (
    Adjustments,
    BusinessClock,
    Payouts,
    Proposals,
    Reconciliation,
    Settling,
)
from settlement.entrypoints.console.forms import Done, Form, Note, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.proposing import preview_or_propose
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Id, read_options

router = APIRouter()

MAX_NAME_LENGTH = 60
MAX_CAUSES_SHOWN = 10
# One page takes every kind of file, and is for whoever may bring the bank's statements.
_IMPORT = ReconciliationService.import_statement_file
Uploader = Annotated[Visit, visit_for(_IMPORT)]


@dataclass
class Upload:
    """A sent form, with a method for each kind of file."""

    form: Annotated[Form, form_for(_IMPORT, files=1)]
    clock: BusinessClock
    settling: Settling
    adjusting: Adjustments
    payouts: Payouts
    reconciliation: Reconciliation

    def orders(self, file: Path) -> Done:
        orders = OrdersFile(file, self._options(), self.form.ticked("paid_elsewhere"), self._confirmed())
        read = self.settling.record_orders(self.form.who, orders)
        return Done(url("uploads/orders"), [_rows_read(read.rows, read.new)])

    def contracts(self, file: Path) -> Done:
        loaded = self.settling.load_contracts(self.form.who, file, self._confirmed())
        said = note("Contracts changed: {changed}. Waiting rows settled: {settled}.", **loaded._asdict())
        return Done(url("uploads/contracts"), [said])

    def correction(self, file: Path) -> Done:
        reason, with_paid_elsewhere = self.form.text("reason"), self.form.ticked("with_paid_elsewhere")
        id, _ = self.settling.propose_correction(self.form.who, file, reason, with_paid_elsewhere)
        return Done(page_of("correction", id), [note("Proposed. Nothing is booked until it is approved.")])

    def sellers(self, file: Path) -> Done:
        saved = self.payouts.load_sellers(self.form.who, file, self._options(), self._confirmed())._asdict()
        said = note(
            "Sellers added: {added}. Changed: {changed}. Accounts changed: {accounts_changed}.", **saved
        )
        return Done(url("sellers"), [said])

    def results(self, file: Path) -> Done:
        paid, returned = self.payouts.load_results(self.form.who, file, self._options())
        said = note("Payouts paid: {paid}. Returned: {returned}.", paid=len(paid), returned=len(returned))
        return Done(url("payout-runs"), [said], worrying=bool(returned))

    def gateway_report(self, file: Path) -> Done:
        imported = self.reconciliation.import_report_file(
            self.form.who,
            file,
            self._options(),
            zone_given=bool(self.form.optional("timezone")),
            first=self._day("covers_from"),
            last=self._day("covers_to"),
            account=self.form.optional("gateway_account") or None,
        )
        return _matched(imported.lines, imported.added, imported.matching.changes)

    def bank_statement(self, file: Path) -> Done:
        first, last, account = self._day("covers_from"), self._day("covers_to"), self.form.optional("account")
        imported = self.reconciliation.import_statement_file(
            self.form.who, file, self._options(), first=first, last=last, account=account or None
        )
        matching = imported.matching
        done = _matched(imported.lines, imported.added, matching.changes)
        said = [
            *done.notes,
            *(note("The account {name} is new.", name=name) for name in imported.new_accounts),
        ]
        if matching.suggestions:
            said.append(note("Lines to confirm: {count}.", count=len(matching.suggestions)))
        if matching.returned:
            said.append(note("Payouts that came back: {count}.", count=len(matching.returned)))
        return Done(done.location, said, done.worrying or bool(matching.returned))

    def adjustments(self, file: Path) -> Done:
        rows, loaded = self.adjusting.propose_file(self.form.who, file, self._options(), self._confirmed())
        where = page_of("load", loaded.loads[-1]) if loaded.loads else url("adjustments")
        return Done(where, [_rows_read(rows, loaded.new)])

    def opening_balances(self, file: Path) -> Done:
        as_of = self.form.day("as_of")
        loaded = self.adjusting.load_openings(self.form.who, file, self._options(), as_of, self._confirmed())
        read, count = _rows_read(loaded.rows, loaded.new), len(loaded.awaiting_approval)
        if not count:
            return Done(url("sellers"), [read])
        said = note(
            "Rows for sellers who already trade, which a second person must approve: {count}.", count=count
        )
        return Done(url("proposals"), [read, said])

    def comparison(self, file: Path) -> Done:
        with self.reconciliation.compare(self.form.who, file, self._options()) as found:
            for _ in found.differences():  # reading them counts them
                pass
        said = [
            note("Rows compared: {rows}. Differing: {count}.", rows=found.compared, count=found.differing)
        ]
        for group in found.largest_groups()[:MAX_CAUSES_SHOWN]:
            cause = f"{group.cause}: {group.setting}" if group.setting else group.cause
            said.append(note("{cause} (rows: {rows})", cause=cause, rows=group.rows))
        return Done(url("uploads/comparison"), said, worrying=bool(found.differing))

    def amendment(self) -> Amendment:
        with self.saved() as file:
            return self.settling.read_amendment(self.form.who, file, self._options(), self._confirmed())

    @contextmanager
    def saved(self) -> Iterator[Path]:
        sent = self.form.upload
        if sent is None or not sent.filename:
            raise Invalid("file", "choose a file")
        with TemporaryDirectory() as folder:
            path = Path(folder, _plain_name(sent.filename))
            sent.file.seek(0)
            with path.open("wb") as copy:
                shutil.copyfileobj(sent.file, copy)
            yield path

    def _options(self) -> ReadOptions:
        form = self.form
        return read_options(
            [line for line in form.optional("column").splitlines() if line.strip()],
            form.optional("currency"),
            form.optional("timezone") or self.clock.zone.key,
            form.optional("encoding"),
            form.choice("date_order", get_args(DateOrder)) if form.optional("date_order") else None,
            form.choice("decimal_mark", get_args(DecimalMark)) if form.optional("decimal_mark") else None,
            form.optional("sheet"),
            self.clock.zone,
        )

    def _confirmed(self) -> bool:
        return self.form.ticked("confirm_new_ids")

    def _day(self, field: str) -> date | None:
        return self.form.day(field) if self.form.optional(field) else None


FILE_KINDS = {
    "orders": Upload.orders,
    "gateway-report": Upload.gateway_report,
    "bank-statement": Upload.bank_statement,
    "transfer-results": Upload.results,
    "sellers": Upload.sellers,
    "adjustments": Upload.adjustments,
    "contracts": Upload.contracts,
    "correction": Upload.correction,
    "opening-balances": Upload.opening_balances,
    "comparison": Upload.comparison,
}
_KINDS = (*FILE_KINDS, "amendment")
_NOT_TABLES = ("contracts", "correction")


@router.get("/uploads")
def kinds(visit: Uploader) -> Response:
    return visit.page("uploads", kinds=_KINDS)


@router.get("/uploads/{kind}")
def upload_page(visit: Uploader, kind: Id) -> Response:
    return visit.page("upload", kind=_known(kind), is_table=kind not in _NOT_TABLES)


@router.post("/uploads/amendment/file")
def upload_amendment(sent: Annotated[Upload, Depends()], proposals: Proposals) -> Response:
    form = sent.form
    return preview_or_propose(form, proposals, sent.amendment, lambda: upload_page(form.visit, "amendment"))


@router.post("/uploads/{kind}/file")
def upload(sent: Annotated[Upload, Depends()], kind: Id) -> Response:
    form = sent.form

    def work() -> Done:
        with sent.saved() as path:
            return FILE_KINDS[_known(kind)](sent, path)

    return form.act(work, lambda: upload_page(form.visit, kind))


def _known(kind: str) -> str:
    if kind not in _KINDS:
        raise NotFound("there is no kind of file called {kind}", code="unknown_file_kind", kind=kind)
    return kind


def _plain_name(filename: str) -> str:
    """Messages and the audit log name the file, so it keeps its name as far as that is only a name."""
    name = "".join(filter(str.isprintable, PureWindowsPath(filename).name))
    return name[-MAX_NAME_LENGTH:].lstrip(".") or "upload"


def _rows_read(rows: int, new: int) -> Note:
    return note("Rows read: {rows}. New: {new}.", rows=rows, new=new)


def _matched(lines: int, added: int, changes: DiscrepancyChanges) -> Done:
    said = note("Discrepancies opened: {opened}. Cleared: {cleared}.", **changes._asdict())
    return Done(url("discrepancies"), [_rows_read(lines, added), said], worrying=bool(changes.opened))
