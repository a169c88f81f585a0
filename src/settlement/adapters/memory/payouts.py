"""The stores of payouts, and a rail whose books are outside the transactions, as a bank's are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from settlement.adapters.memory.database import MemoryStore
from settlement.application.payouts.ports import PendingTransfer
from settlement.application.ports.rail import ApiRail, BankFile, Transfer, TransferOutcome, sandbox_outcome
from settlement.domain.ledger import Account
from settlement.domain.payouts.payouts import RETURN_KIND, SENT_KIND, UNSENT, LeftOut, Payout, PayoutRun
from settlement.domain.payouts.references import first_number_at
from settlement.domain.payouts.rules import UNCLAIMED, Payee, Portion
from settlement.domain.payouts.sellers import Hold, HoldTarget, PayoutTerms, Seller
from settlement.domain.settling.sales import UNNAMED_LINE, Origin, SaleKey
from settlement.domain.settling.settlements import Settlement, SettlementKind
from settlement.domain.tax_details import ALWAYS, History, TaxDetails


class MemorySellers(MemoryStore):
    def get(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        return {id: seller for id in sorted(seller_ids) if (seller := self.tables["sellers"].get(id))}

    def payout_terms(self, seller_ids: Collection[str]) -> Mapping[str, PayoutTerms]:
        return self.get(seller_ids)

    def lock(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        return self.get(seller_ids)

    def put(self, sellers: Sequence[Seller]) -> None:
        for seller in sellers:
            self.tx.put("sellers", seller.seller_id, seller)


class MemoryTaxDetails(MemoryStore):
    def first_open_month(self) -> date:
        """No month is ever closed in memory."""
        return ALWAYS

    def histories(self, ids: Collection[str]) -> dict[str, History]:
        found = {id: dict(self.tables["tax_details"].get(id, {})) for id in ids}
        for id, history in found.items():
            if seller := self.tables["sellers"].get(id):
                history[seller.tax_details_from or ALWAYS] = TaxDetails.of(seller)
        return {id: history for id, history in found.items() if history}

    def keep(self, histories: Mapping[str, History]) -> None:
        for id, history in histories.items():
            self.tx.put("tax_details", id, {**self.tables["tax_details"].get(id, {}), **history})


class MemoryHolds(MemoryStore):
    def active(self) -> dict[HoldTarget, Hold]:
        return dict(sorted(self.tables["holds"].items()))

    def add(self, target: HoldTarget, reason: str, actor: str) -> Hold:
        hold = Hold(target, reason, actor, self.clock.now(), self.tx.database.next_id("holds"))
        self.tx.put("holds", target, hold)
        return hold

    def release(self, target: HoldTarget) -> None:
        self.tx.delete("holds", target)


class PayableItem(NamedTuple):
    amount: int
    due_on: date
    sale: SaleKey | None


def _sale_of(source_key: str) -> SaleKey | None:
    match source_key.split("/"):
        case ["order", order_id, "sale", seller_id, line_id, *_]:
            return SaleKey(unquote(order_id), unquote(seller_id), unquote(line_id))
    return None


class MemoryItems(MemoryStore):
    def lock(self) -> None:
        """Transactions run one at a time."""

    def due(self, day: date, held_orders: Collection[HoldTarget]) -> dict[Payee, list[Portion]]:
        self._gather()
        held = {(target.order_id, target.seller_id) for target in held_orders}
        lots = [(UNCLAIMED, *lot) for lot in self.tables["unclaimed_items"].items()]
        claimed = self.tables["claimed_items"]
        lots += [(id, *claimed[id]) for id in self.tables["unsent_payouts"] if id in claimed]
        due = defaultdict(list)
        for claimed_by, payee, items in lots:
            sums: Counter[SaleKey | None] = Counter()
            for amount, due_on, sale in items:
                if due_on <= day:
                    sums[sale if sale and (sale.order_id, sale.seller_id) in held else None] += amount
            for sale, amount in sums.items():
                due[payee].append(Portion(amount, claimed_by, sale))
        return dict(due)

    def claim(self, payouts: Mapping[Payee, str], day: date, but: Collection[SaleKey]) -> None:
        kept_out = set(but)
        for payee, payout_id in payouts.items():
            taken: list[PayableItem] = []
            left: list[PayableItem] = []
            for item in self.tables["unclaimed_items"].get(payee, ()):
                (taken if item.due_on <= day and item.sale not in kept_out else left).append(item)
            self.tx.put("claimed_items", payout_id, (payee, tuple(taken)))
            self.tx.put("unclaimed_items", payee, tuple(left))

    def carry(self, payout: Payout, amount: int) -> None:
        unclaiming = Payee(payout.seller_id, payout.currency, sandbox=False), ()
        payee, items = self.tables["claimed_items"].get(payout.payout_id, unclaiming)
        days = [item.due_on for item in self.tables["unclaimed_items"].get(payee, ())]
        extra = PayableItem(amount, min([payout.day, *days]), None)
        self.tx.put("claimed_items", payout.payout_id, (payee, (*items, extra)))
        self._add(payee, [extra._replace(amount=-amount)])

    def forget_freed(self, payout_ids: Collection[str]) -> None:
        for payout_id in payout_ids:
            self.tx.delete("freed_items", payout_id)

    def free(self, payout_ids: Collection[str]) -> None:
        for payout_id in payout_ids:
            self._add(*self.tables["claimed_items"][payout_id])
            self.tx.put("freed_items", payout_id, self.tables["claimed_items"][payout_id])
            self.tx.delete("claimed_items", payout_id)

    def taken_from(self, payout: Payout) -> dict[str, int]:
        freed = set(map(id, self.tables["freed_items"][payout.payout_id][1]))
        return {
            payout_id: sum(taken)
            for payout_id, (_, items) in self.tables["claimed_items"].items()
            if (taken := [item.amount for item in items if id(item) in freed])
        }

    def reclaim(self, payout: Payout) -> int:
        payee, items = self.tables["freed_items"][payout.payout_id]
        freed, unclaimed = set(map(id, items)), self.tables["unclaimed_items"].get(payee, ())
        taken = tuple(item for item in unclaimed if id(item) in freed)
        self.tx.put("claimed_items", payout.payout_id, (payee, taken))
        self.tx.put("unclaimed_items", payee, tuple(item for item in unclaimed if id(item) not in freed))
        self.forget_freed([payout.payout_id])
        return sum(item.amount for item in taken)

    def _gather(self) -> None:
        """Entries are kept in the order of their commits, so the new ones are the last."""
        entries = self.tables["entries"]
        new: dict[Payee, list[PayableItem]] = defaultdict(list)
        for entry in islice(
            reversed(entries.values()), len(entries) - self.tables["gathered"].get("count", 0)
        ):
            for account, amount, seller_id, due_on, _ in entry.postings:
                if account is Account.SELLER_PAYABLE and entry.kind not in (SENT_KIND, RETURN_KIND):
                    key = _sale_of(entry.source_key)
                    sale = self.tables["sales"].get(key)
                    payee = Payee(
                        seller_id, entry.currency, sale is not None and sale.origin is Origin.SANDBOX
                    )
                    new[payee].append(PayableItem(-amount, due_on, key))
        for payee, items in new.items():
            self._add(payee, items)
        self.tx.put("gathered", "count", len(entries))

    def _add(self, payee: Payee, items: Collection[PayableItem]) -> None:
        self.tx.put("unclaimed_items", payee, (*self.tables["unclaimed_items"].get(payee, ()), *items))


class MemoryRecordedSales(MemoryStore):
    def include(self, target: HoldTarget) -> bool:
        lines = self.tables["lines"].get((target.order_id, target.seller_id), ())
        return target.line_id in lines if target.line_id else bool(lines)

    def with_unsettled_refunds(self, only_reading: bool = False) -> list[SaleKey]:
        found = set()
        for beside, refunds in self.tables["refunds"].items():
            lines = self.tables["lines"].get(beside, ())
            for refund in (refund for refund, voided_at in refunds if not voided_at):
                if refund.line_id != UNNAMED_LINE and refund.line_id in lines:
                    rows = self._standing_rows(refund.key)
                    references = [row.reference for row in rows if row.kind is SettlementKind.REFUND]
                    if rows and refund.refund_id not in references:
                        found.add(refund.key)
                elif any(self._standing_rows(refund.key._replace(line_id=line)) for line in lines):
                    found.add(refund.key)
        return sorted(found)

    def _standing_rows(self, key: SaleKey) -> Sequence[Settlement]:
        return () if key in self.tables["void_sales"] else self.tables["settlements"].get(key, ())


class MemoryRuns(MemoryStore):
    def put(self, run: PayoutRun) -> None:
        self.tx.put("payout_runs", run.run_id, run)

    def get(self, run_id: str) -> PayoutRun | None:
        return self.tables["payout_runs"].get(run_id)

    def last_sent_at(self, rail: str) -> datetime:
        times = [run.sent_at for run in self.tables["payout_runs"].values() if run.rail == rail]
        return max(times, default=self.clock.now())

    def keep_file(self, run_id: str, file: BankFile) -> None:
        self.tx.put("payout_files", run_id, file)

    def file_of(self, run_id: str) -> BankFile | None:
        return self.tables["payout_files"].get(run_id)

    def note_left_out(self, left_out: Sequence[LeftOut]) -> None:
        self.tx.put("left_out", "latest", tuple(left_out))


class MemoryPayouts(MemoryStore):
    def next_numbers(self, count: int) -> Sequence[int]:
        first = max(self.tables["reference_numbers"].get("next", 0), first_number_at(self.clock.now()))
        self.tx.put("reference_numbers", "next", first + count)
        return range(first, first + count)

    def outwait_numbers(self) -> None:
        """No other database follows this one."""

    def add(self, payouts: Sequence[Payout]) -> None:
        self.update(payouts)
        for run_id in sorted({payout.run_id for payout in payouts}):
            new = (payout.payout_id for payout in payouts if payout.run_id == run_id)
            self.tx.put("payouts_of_run", run_id, (*self.tables["payouts_of_run"].get(run_id, ()), *new))

    def update(self, payouts: Sequence[Payout]) -> None:
        for payout in payouts:
            self.tx.put("payouts", payout.payout_id, payout)
            if payout.status in UNSENT:
                self.tx.put("unsent_payouts", payout.payout_id, payout.seller_id)
            else:
                self.tx.delete("unsent_payouts", payout.payout_id)

    def get(self, payout_ids: Collection[str]) -> dict[str, Payout]:
        return {id: payout for id in sorted(payout_ids) if (payout := self.tables["payouts"].get(id))}

    def of_run(self, run_id: str) -> list[Payout]:
        return list(self.get(self.tables["payouts_of_run"].get(run_id, ())).values())

    def unsent_to(self, seller_ids: Collection[str]) -> list[Payout]:
        ids = [id for id, seller_id in self.tables["unsent_payouts"].items() if seller_id in seller_ids]
        return list(self.get(ids).values())

    def add_extra_transfer(self, rail: str, transfer_id: str, payout_id: str) -> None:
        self.tx.put("extra_transfers", (rail, transfer_id), payout_id)

    def of_extra_transfers(self, rail: str, transfer_ids: Collection[str]) -> dict[str, str]:
        noted = self.tables["extra_transfers"]
        return {id: noted[rail, id] for id in transfer_ids if (rail, id) in noted}


class MemoryTransferQueue(MemoryStore):
    def add(self, rail: str, payout_ids: Sequence[str]) -> None:
        for id in payout_ids:
            self.tx.put(
                "pending_transfers", id, (rail, None, PendingTransfer(id, tried=False, accepted=False))
            )

    def rails(self) -> list[str]:
        return sorted({rail for rail, _, _ in self.tables["pending_transfers"].values()})

    def claim(self, rail: str, due_by: datetime, until: datetime, limit: int) -> list[PendingTransfer]:
        claimed = sorted(
            pending
            for on_rail, leased_until, pending in self.tables["pending_transfers"].values()
            if on_rail == rail and (leased_until is None or leased_until <= due_by)
        )[:limit]
        for pending in claimed:
            self.tx.put("pending_transfers", pending.payout_id, (rail, until, pending._replace(tried=True)))
        return claimed

    def mark_accepted(self, payout_ids: Collection[str]) -> None:
        for id in payout_ids:
            if row := self.tables["pending_transfers"].get(id):
                rail, until, pending = row
                self.tx.put("pending_transfers", id, (rail, until, pending._replace(accepted=True)))

    def remove(self, payout_ids: Collection[str]) -> None:
        for id in payout_ids:
            self.tx.delete("pending_transfers", id)


class NoBankStatements(MemoryStore):
    def flag_debited(self, payout_ids: Collection[str]) -> None:
        """Statements are imported only into Postgres."""


class MemoryRail(ApiRail):
    name = "memory"
    moves_real_money = False

    def __init__(self) -> None:
        self.transfers: dict[str, Transfer] = {}  # by reference, the returned ones too

    def send(self, transfers: Sequence[Transfer]) -> Mapping[str, TransferOutcome]:
        return {t.reference: sandbox_outcome(self.transfers.setdefault(t.reference, t)) for t in transfers}

    def look_up(self, transfers: Sequence[Transfer], since: datetime) -> Mapping[str, TransferOutcome]:
        return {t.reference: sandbox_outcome(t) for t in transfers if t.reference in self.transfers}
