"""What each kind of upload does. A preview runs the same use case as the deed, and rolls it back."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, get_args

from settlement.application.ports.files import DateOrder, DecimalMark, ReadOptions
from settlement.application.reconciliation.service import ReconciliationService
from settlement.application.settling.views import OrdersFile, Stuck
from settlement.domain.errors import Phrase
from settlement.domain.reconciliation.discrepancies import DiscrepancyChanges
from settlement.domain.settling.amendments import Amendment
from settlement.domain.settling.settlements import Settlement
from settlement.entrypoints.api.dependencies import (
    Adjustments,
    BusinessClock,
    Payouts,
    Reconciliation,
    Settling,
)
from settlement.entrypoints.console.forms import Done, Form, Note, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.notices import PROPOSED
from settlement.entrypoints.labels import ACCOUNTS
from settlement.entrypoints.schemas.fields import read_options

MAX_CAUSES_SHOWN = 10
# One page takes every kind of file, and is for whoever may bring the bank's statements.
IMPORT = ReconciliationService.import_statement_file
_SPLIT = {
    "gross": Phrase("Gross"),
    "platform_fee": Phrase("Fee"),
    "tax": Phrase("VAT"),
    "reserve": Phrase("Reserve"),
    "seller_amount": Phrase("Seller's amount"),
}


@dataclass
class Upload:
    """A sent form, with a method for each kind of file."""

    form: Annotated[Form, form_for(IMPORT, files=1)]
    clock: BusinessClock
    settling: Settling
    adjusting: Adjustments
    payouts: Payouts
    reconciliation: Reconciliation
    # What the file adds up to, by heading and currency, and what else a preview should say.
    totals: Counter[tuple[str, str]] = field(default_factory=Counter, init=False)
    remarks: list[str] = field(default_factory=list, init=False)

    def record(self, kind: str, file: Path) -> Done:
        return _DEEDS[kind](self, file)

    def rehearse(self, kind: str, file: Path) -> Done:
        with self.reconciliation.dry_run() as self.reconciliation:
            self.adjusting, self.payouts = self.adjusting.rehearsing(), self.payouts.rehearsing()
            return (_DEEDS | _REHEARSALS)[kind](self, file)

    def orders(self, file: Path, dry_run: bool = False) -> Done:
        orders = OrdersFile(file, self.options(), self.form.ticked("paid_elsewhere"), self._confirmed())
        stuck = 0
        with self.settling.settle_orders(self.form.who, orders, dry_run=dry_run) as (read, batches):
            for line, outcome in chain.from_iterable(batches):
                if isinstance(outcome, Settlement):
                    for name, heading in _SPLIT.items():
                        self.totals[heading, outcome.currency] += getattr(outcome.split, name)
                elif isinstance(outcome, Stuck) and (stuck := stuck + 1) <= MAX_CAUSES_SHOWN:
                    self.remarks.append(Phrase("line {line}: {reason}", line=line, reason=outcome.reason))
        said = [note("Rows that wait, or stay void, and so are not settled: {count}.", count=stuck)]
        return Done(
            url("uploads/orders"), [_rows_read(read.rows, read.new), *said * bool(stuck)], bool(stuck)
        )

    def contracts(self, file: Path) -> Done:
        loaded = self.settling.load_contracts(self.form.who, file, self._confirmed())
        said = note("Contracts changed: {changed}. Waiting rows settled: {settled}.", **loaded._asdict())
        return Done(url("uploads/contracts"), [said])

    def changed_contracts(self, file: Path) -> Done:
        loaded = self.settling.rehearsing().load_contracts(self.form.who, file, self._confirmed())
        return Done("", [note("Contracts read: {read}. New or changed: {changed}.", **loaded._asdict())])

    def correction(self, file: Path) -> Done:
        reason, with_paid_elsewhere = self.form.text("reason"), self.form.ticked("with_paid_elsewhere")
        id, _ = self.settling.propose_correction(self.form.who, file, reason, with_paid_elsewhere)
        return Done(page_of("correction", id), [PROPOSED])

    def corrected(self, file: Path) -> Done:
        self.form.text("reason")
        found = self.settling.preview_correction(self.form.who, file, self.form.ticked("with_paid_elsewhere"))
        said = note(
            "Contracts that differ: {contracts}. Sellers affected: {sellers}. A second person must approve it.",
            contracts=len(found.contracts),
            sellers=len(found.effect.sellers),
        )
        return Done("", [said])

    def sellers(self, file: Path) -> Done:
        saved = self.payouts.load_sellers(self.form.who, file, self.options(), self._confirmed())._asdict()
        said = note(
            "Sellers added: {added}. Changed: {changed}. Accounts changed: {accounts_changed}.", **saved
        )
        return Done(url("sellers"), [said])

    def results(self, file: Path) -> Done:
        paid, returned = self.payouts.load_results(self.form.who, file, self.options())
        said = note("Payouts paid: {paid}. Returned: {returned}.", paid=len(paid), returned=len(returned))
        return Done(url("payout-runs"), [said], worrying=bool(returned))

    def gateway_report(self, file: Path) -> Done:
        imported = self.reconciliation.import_report_file(
            self.form.who,
            file,
            self.options(),
            zone_given=bool(self.form.optional("timezone")),
            first=self.form.optional_day("covers_from"),
            last=self.form.optional_day("covers_to"),
            account=self.form.optional("gateway_account") or None,
        )
        for currency, gross, fee, paid_out in imported.totals:
            self.totals[Phrase("Charges less refunds"), currency] += gross
            self.totals[Phrase("Gateway fees"), currency] += fee
            self.totals[Phrase("Deposit from the gateway"), currency] += paid_out
        days = _covered([(span.first, span.last) for span in imported.spans])
        return _matched([_rows_read(imported.lines, imported.added)], imported.matching.changes, days)

    def bank_statement(self, file: Path) -> Done:
        first, last = self.form.optional_day("covers_from"), self.form.optional_day("covers_to")
        account = self.form.optional("account") or None
        imported = self.reconciliation.import_statement_file(
            self.form.who, file, self.options(), first=first, last=last, account=account
        )
        for statement in imported.statements:
            for line in statement.lines:
                heading = Phrase("Money in") if line.amount > 0 else Phrase("Money out")
                self.totals[heading, statement.currency] += abs(line.amount)
        matching = imported.matching
        said = [
            *_covered([(each.first_day, each.last_day) for each in imported.statements]),
            *(note("The account {name} is new.", name=name) for name in imported.new_accounts),
        ]
        if matching.suggestions:
            said.append(note("Lines to confirm: {count}.", count=len(matching.suggestions)))
        if matching.returned:
            said.append(note("Payouts that came back: {count}.", count=len(matching.returned)))
        done = _matched([_rows_read(imported.lines, imported.added)], matching.changes, said)
        return done._replace(worrying=done.worrying or bool(matching.returned))

    def adjustments(self, file: Path) -> Done:
        rows, loaded = self.adjusting.propose_file(self.form.who, file, self.options(), self._confirmed())
        where = page_of("load", loaded.loads[-1]) if loaded.loads else url("adjustments")
        return Done(where, [_rows_read(rows, loaded.new)])

    def opening_balances(self, file: Path) -> Done:
        as_of = self.form.day("as_of")
        loaded = self.adjusting.load_openings(self.form.who, file, self.options(), as_of, self._confirmed())
        for (account, currency), amount in loaded.totals.items():
            self.totals[ACCOUNTS[account], currency] += amount
        read, count = _rows_read(loaded.rows, loaded.new), len(loaded.awaiting_approval)
        if not count:
            return Done(url("opening-balances"), [read])
        said = note(
            "Rows for sellers who already trade, which a second person must approve: {count}.", count=count
        )
        return Done(url("proposals"), [read, said])

    def comparison(self, file: Path) -> Done:
        with self.reconciliation.compare(self.form.who, file, self.options()) as found:
            for _ in found.differences():  # reading them counts them
                pass
        said = [
            note("Rows compared: {rows}. Differing: {count}.", rows=found.compared, count=found.differing)
        ]
        for group in found.largest_groups()[:MAX_CAUSES_SHOWN]:
            cause = self.form.visit.words.say(group.cause) + (f": {group.setting}" if group.setting else "")
            said.append(note("{cause} (rows: {rows})", cause=cause, rows=group.rows))
        return Done(url("uploads/comparison"), said, worrying=bool(found.differing))

    def amendment(self, file: Path) -> Amendment:
        return self.settling.read_amendment(self.form.who, file, self.options(), self._confirmed())

    def options(self) -> ReadOptions:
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


Deed = Callable[[Upload, Path], Done]
_DEEDS: dict[str, Deed] = {
    "orders": Upload.orders,
    "gateway-report": Upload.gateway_report,
    "bank-statement": Upload.bank_statement,
    "transfer-results": Upload.results,
    "sellers": Upload.sellers,
    "adjustments": Upload.adjustments,
    "contracts": Upload.contracts,
    "correction": Upload.correction,
    "opening-balances": Upload.opening_balances,
}
# Those whose preview has more to say than the deed, or less.
_REHEARSALS: dict[str, Deed] = {
    "orders": partial(Upload.orders, dry_run=True),
    "contracts": Upload.changed_contracts,
    "correction": Upload.corrected,
}
CONFIRMED_KINDS = tuple(_DEEDS)


def _rows_read(rows: int, new: int) -> Note:
    return note("Rows read: {rows}. New: {new}.", rows=rows, new=new)


def _covered(spans: Sequence[tuple[date, date]]) -> list[Note]:
    if not spans:
        return []
    first, last = min(first for first, _ in spans), max(last for _, last in spans)
    return [note("It covers {first} to {last}.", first=str(first), last=str(last))]


def _matched(read: Sequence[Note], changes: DiscrepancyChanges, more: Sequence[Note]) -> Done:
    said = note("Discrepancies opened: {opened}. Cleared: {cleared}.", **changes._asdict())
    return Done(url("discrepancies"), [*read, said, *more], worrying=bool(changes.opened))
