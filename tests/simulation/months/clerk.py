"""Deals with what the product puts before a person, by asking the bank and the gateway what is true.

The clerk overrides only to tie a return to a lost payout that was recorded under a new reference.
"""

from collections import Counter
from contextlib import suppress

from tests.simulation.months.product import Refused

ROUNDS = 40
REASON = "asked the bank"
SWEEP = "본사 운영비"


class Clerk:
    def __init__(self, month):
        self.month, self.product, self.bank = month, month.product, month.bank

    def clear_the_list(self):
        """One thing at a time, since each may settle others."""
        tried, mistakes = set(), self.month.mistakes
        mistakes.undo(mistakes.on_paper)
        for _ in range(ROUNDS):
            waiting = [each for each in self.product.rows("/discrepancies") if each["id"] not in tried]
            if not waiting:
                return
            first = min(
                waiting, key=lambda each: (each["subject"] != "statement", not each["unknown_reference"])
            )
            tried.add(first["id"])
            self.month.note("discrepancy", first["detail"], first["our_evidence"], first["their_evidence"])
            try:
                (self._at_the_gateway if first["source"] == "gateway" else self._at_the_bank)(first)
            except Refused as refusal:
                self.month.note("refused", refusal)

    def chase_unanswered(self):
        for payout in self.product.rows("/payouts", status="sent"):
            transfer = self.bank.transfer(payout["payout_id"])
            if transfer and transfer.fate == "refused":
                self._mark_returned(payout["payout_id"])

    def book_other_lines(self):
        """No more of an amount than the bank has, so that a payout or a deposit cannot hide among them."""
        others = Counter(line.amount for line in self.bank.lines(self.month.now) if line.kind == "other")
        bookings = []
        for line in self.product.rows("/bank-lines"):
            if others[line["amount"]]:
                others[line["amount"]] -= 1
                kind = "fee_sweep" if line["text"] == SWEEP else "other"
                bookings.append({"line_id": line["id"], "kind": kind})
            else:
                self.month.note("a line is left unexplained", line)
        if bookings:
            self.month.note("the other lines are booked")
            self.product.decide("/bank-bookings", json={"bookings": bookings})

    def _at_the_gateway(self, found):
        market, mistakes = self.month.market, self.month.mistakes
        mistakes.undo(mistakes.about(found["order_id"]))
        sale = next((each for each in market.reports if each.order_id == found["order_id"]), None)
        refunded = any(each.refund_id and each.order_id == found["order_id"] for each in market.reports)
        if sale and not refunded and self.month.gateway.kept_of(sale.order_id) == 0:
            self.month.note("a missed cancellation is reported")
            market.reports.append(sale._replace(at=self.month.now, refund_id=f"r-{sale.order_id}"))
            self.month.report_trade()
        self.month.paperwork.fetch_all_reports()

    def _at_the_bank(self, found):
        if found["subject"] == "statement":
            self.month.note("a gap or an imbalance is mended")
            self.month.paperwork.fetch_all_statements()
        elif found["kind"] != "missing_there":
            self._explain_line(found, self._lines_like(found["their_evidence"][0]))
        elif found["subject"] == "deposit":
            self._explain_deposit(found)
        else:
            self.month.paperwork.fetch_all_statements()
            if self.product.get(f"/discrepancies/{found['id']}")["status"] == "open":
                self._explain_transfer(found)

    def _explain_deposit(self, found):
        """Every deposit arrives. One that is left over a week on was crossed with an equal one."""
        self.month.paperwork.fetch_all_reports()
        self.month.paperwork.fetch_all_statements()
        path = f"/discrepancies/{found['id']}"
        if found["age_days"] > 7 and self.product.get(path)["status"] == "open":
            self._uncross(found)

    def _uncross(self, found):
        """The deposit and the line that are left over go together. A deposit that is not listed is not booked."""
        self.month.note("a crossed deposit is decided")
        amount, reason = max(found["ours"], found["theirs"]), "an equal deposit has its line"
        lines = [each["id"] for each in self.product.rows("/bank-lines") if each["amount"] == amount]
        missing = [
            each["id"]
            for each in self.product.rows("/discrepancies")
            if (each["kind"], each["subject"], each["ours"]) == ("missing_there", "deposit", amount)
        ]
        if lines and missing:
            self.product.post("ann", f"/discrepancies/{missing[0]}/match", to=str(lines[0]), reason=reason)
        else:
            entry = {"debit": "bank", "credit": "gateway_receivable"} if lines else None
            self.product.post("ann", f"/discrepancies/{found['id']}/resolve", reason=reason, correction=entry)

    def _explain_transfer(self, found):
        """Equal transfers to one seller are as good as each other, so the clerk counts them."""
        payout = self.product.get(f"/payouts/{found['our_evidence'][0]['place'].split('/')[1]}")
        ours = sum(
            each["amount"] == payout["amount"] and each["status"] in ("sent", "paid")
            for each in self.product.rows("/payouts", seller_id=payout["seller_id"])
        )
        arrived = sum(
            (self.month.auditor.seller_of(each), each.amount) == (payout["seller_id"], payout["amount"])
            and not self.bank.has_failed(each, self.month.now)
            for each in self.bank.transfers
        )
        wrongly_returned = payout["status"] == "returned" and arrived > ours
        if wrongly_returned and self.month.mistakes.happens(0.5):
            self.month.note("a wrong mark is taken back")
            self.product.decide(f"/payouts/{payout['payout_id']}/unmark")
        elif wrongly_returned:
            self.month.note("a wrong mark is put right")
            self.product.post("ann", f"/discrepancies/{found['id']}/record-payout", sellers=[])
        elif payout["status"] != "returned" and arrived < ours:
            self._mark_returned(payout["payout_id"])

    def _explain_line(self, found, lines):
        path = f"/discrepancies/{found['id']}"
        if found["unknown_reference"] or (found["is_named_debit"] and self._lost(lines)):
            self.month.note("a lost payout is recorded")
            seller_of, gross_of = self.month.auditor.seller_of, self.month.auditor.gross_of
            line = self._lost(lines) or lines[0]
            shares = [
                {"seller_id": seller_of(each), "amount": each.amount, "gross": gross_of(each)}
                for each in line.transfers
            ]
            self.product.post("ann", f"{path}/record-payout", sellers=shares)
        elif lines[0].kind == "other":
            self.month.note("a stranger's line is rejected")
            self.product.post("ann", f"{path}/resolve", reason="not a transfer of ours")
        elif lines[0].kind == "deposit":
            if found["suggested"] and found["suggested"].startswith("deposit"):
                self._confirm(found)
            else:
                self._explain_deposit(found)
        else:
            names = [name for line in lines for name in self._our_names_for(line)]
            if any(name in (found["suggested"] or "") for name in names):
                return self._confirm(found)
            for name in names:
                with suppress(Refused):
                    renamed = lines[0].kind == "return" and not self.bank.transfer(name)
                    self.product.post("ann", f"{path}/match", to=name, reason=REASON, override=renamed)
                    return self.month.note("a line is matched by hand", name)
        return None

    def _lost(self, lines):
        """One whose seller has had more such debits than the books have such payouts."""
        seller_of = self.month.auditor.seller_of
        for line in (line for line in lines if line.kind == "debit"):
            seller_id, amount = seller_of(line.transfers[0]), line.transfers[0].amount
            ours = [
                each
                for each in self.product.rows("/payouts", seller_id=seller_id)
                if each["amount"] == amount and each["status"] in ("sent", "paid", "returned")
            ]
            known = {each["payout_id"] for each in ours}
            lacking = [
                each
                for each in self.bank.transfers
                if (seller_of(each), each.amount) == (seller_id, amount)
                and each.fate != "refused"
                and each.reference not in known
            ]
            if len(lacking) > sum(not self.bank.transfer(name) for name in known):
                return line
        return None

    def _our_names_for(self, line):
        """A lost run's payouts were recorded under new references."""
        transfer, *others = line.transfers
        if others:
            return [transfer.run]
        payouts = self.product.rows("/payouts", seller_id=self.month.auditor.seller_of(transfer))
        equal = [
            each["payout_id"]
            for each in payouts
            if each["amount"] == transfer.amount and each["status"] != "void"
        ]
        renamed = [name for name in equal if not self.bank.transfer(name)]
        return [transfer.reference] if transfer.reference in equal else renamed

    def _confirm(self, found):
        self.month.note("a suggestion is confirmed")
        self.product.post("ann", "/discrepancies/confirm", ids=[found["id"]])

    def _mark_returned(self, payout_id):
        self.month.note("a refused transfer is marked", payout_id)
        self.product.post("ann", f"/payouts/{payout_id}/returned", reason=REASON)

    def _lines_like(self, evidence):
        lines = [
            line
            for line in self.bank.lines(self.month.now)
            if (str(line.at.date()), line.amount) == (evidence["day"], evidence["amount"])
            and line.text in evidence["what"]
        ]
        assert lines, f"the bank has no such line: {evidence}"
        longest = max(len(line.text) for line in lines)
        return [line for line in lines if len(line.text) == longest]
