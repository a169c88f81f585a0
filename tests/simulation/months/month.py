"""One seeded month: trade, payouts, careless staff, and then the time that it takes to put all right."""

from base64 import b64decode
from collections import Counter
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from random import Random

from tests.simulation.months.auditor import Auditor, expect
from tests.simulation.months.bank import DEBIT_WORDINGS, OPENING_BALANCE, WHOLE_RUN, Bank
from tests.simulation.months.clerk import SWEEP, Clerk
from tests.simulation.months.gateway import LAYOUTS, Gateway
from tests.simulation.months.market import CONTRACT, Market, orders_file
from tests.simulation.months.mistakes import Mistakes
from tests.simulation.months.paperwork import DAY, Paperwork
from tests.simulation.months.product import SEOUL, START, Refused

MONTH, LAST_DAY = "2026-03", date(2026, 3, 31)
ALL_IS_DUE = date(2026, 4, 14)
OPENS_AT = time(10)
VISITS_TO_PUT_RIGHT = 6


class Month:
    def __init__(self, product, seed, with_mistakes=True):
        self.product, self.random = product, Random(seed)
        random = self.random
        self.bank = Bank(random, random.choice([*DEBIT_WORDINGS, WHOLE_RUN]))
        self.gateway = Gateway(random, random.choice(list(LAYOUTS)))
        self.market = Market(random, self.bank, self.gateway, SEOUL)
        self.auditor = Auditor(self.market, self.bank, self.gateway)
        self.paperwork, self.clerk = Paperwork(self), Clerk(self)
        self.mistakes = Mistakes(self, seed, with_mistakes)
        self.hits, self.diary = Counter(), []
        self._lived_to, self._reported = START.date(), 0
        self._stale_forms = []
        self._may_restore = random.random() < 0.4
        self._backed_up = None  # or the mistakes that stood then

    @property
    def now(self):
        return self.product.clock.now().astimezone(SEOUL)

    def note(self, what, *details):
        self.hits[what] += 1
        self.diary.append(f"{self.now:%m-%d %H:%M} {what}" + "".join(f"\n      {each}" for each in details))

    def play(self):
        product = self.product
        product.restore("empty")
        product.clock.set(START)
        product.upload("cho", "/contracts", CONTRACT)
        product.upload("cho", "/sellers", self.market.sellers_file())
        opening = f"account,seller_id,amount,currency,due_on\nbank,,{OPENING_BALANCE},KRW,"
        product.upload("cho", "/opening-balances", opening.encode(), as_of=START.date())
        self.note("start", self.bank.debit_wording, self.bank.return_wording, self.gateway.vendor)
        while self._lived_to < LAST_DAY:
            # Mistakes take time to make and to undo, which fewer visits make up for.
            self._let_days_pass(self.random.randint(2, 18 if self.mistakes.enabled else 13))
            self._careless_visit()
        self.mistakes.undo(self.mistakes.standing)
        self._audit_close()
        self._put_right()

    def report_trade(self, copy=list):
        if new := self.market.reports[self._reported :]:
            self.note("trade", *new)
            file = orders_file(copy(new))
            try:
                self.product.upload("ann", "/sales", file)
            except Refused:  # a true refund does not fit what was recorded wrongly
                for refund in (each for each in new if each.refund_id):
                    self.mistakes.undo(self.mistakes.about(refund.order_id))
                self.product.upload("ann", "/sales", file)
            self.product.settle()
            self._reported += len(new)

    def _let_days_pass(self, count):
        for _ in range(count):
            self._lived_to += DAY
            self.market.live(self._lived_to, trading=self._lived_to <= LAST_DAY)
        self.product.clock.set(datetime.combine(self._lived_to, OPENS_AT, SEOUL))
        self.report_trade(list if self.bank.reliable else self.mistakes.miscopied)

    def _careless_visit(self):
        chores = [
            (0.7, self.paperwork.fetch_statement),
            (0.6, self.paperwork.fetch_report),
            (0.5, self.clerk.clear_the_list),
            (0.9, self._pay),
            (0.2, self._pay),
            (0.4, self._send_stale_form),
            (0.5, self._report_cancelled_sale),
            (0.15, self._mark_wrongly),
            (0.15, self._sweep),
            (0.5, self._back_up_or_restore),
        ]
        self.random.shuffle(chores)
        for chance, chore in chores:
            if self.random.random() < chance:
                self.product.clock.advance(timedelta(minutes=25))
                self.mistakes.maybe_notice_one()
                self.mistakes.maybe_make_one()
                chore()
        self._audit_cover()

    def _pay(self):
        product, random = self.product, self.random
        product.post("ann", "/payout-runs", date=str(self.now.date()))
        for run in product.rows("/payout-runs")[::-1]:
            if run["status"] in ("draft", "approved"):
                path = f"/payout-runs/{run['run_id']}"
                try:
                    product.post("bob", f"{path}/approve", version=run["version"])
                    if self.bank.reliable or random.random() < 0.85:  # or else it waits for another day
                        self._send(path)
                except Refused as refusal:
                    self.note("refused", refusal)

    def _send(self, path):
        sent = self.product.post("ann", f"{path}/send", rail="bank-csv")
        if sent["sent_before"] or not sent["file"]:
            return
        transfers = self.bank.upload(
            sent["run"]["run_id"], b64decode(sent["file"]["content_base64"]), self.now
        )
        self.note("sent", *transfers)
        self.auditor.check_transfers(transfers, self.now, self.mistakes.excess)
        run_is_paid, results = f"{path}/paid", self.bank.results(transfers, self.now)
        self._stale_forms += [
            lambda: self._send(path),
            lambda: self.product.post("bob", f"{path}/approve"),
            lambda: self.product.post("bob", f"{path}/cancel", reason="from an old page"),
        ]
        if self.random.random() < 0.4:
            self.product.clock.advance(timedelta(minutes=self.random.choice([1, 30])))
            self.note("results")
            self.product.upload("ann", "/payouts/results", self.bank.results(transfers, self.now))
            self._stale_forms.append(lambda: self.product.upload("ann", "/payouts/results", results))
            if any(self.bank.has_failed(each, self.now) for each in transfers):
                self.note("a returned payout is sent again that day")
                self._pay()
        elif self.random.random() < 0.3:
            self.note("a run is marked paid unseen")
            self.product.post("ann", run_is_paid)

    def _send_stale_form(self):
        if self._stale_forms:
            self.note("a stale form")
            with suppress(Refused):
                self.random.choice(self._stale_forms)()

    def _report_cancelled_sale(self):
        """After the report that shows its cancellation. Before it, nobody could know."""
        for sale in list(self.market.cancelled):
            if sale.at.date() in self.auditor.gateway_days:
                self.note("a cancelled sale is reported")
                self.market.cancelled.remove(sale)
                self.market.reports.append(sale)
                self.report_trade()

    def _mark_wrongly(self):
        """A transfer that arrived is marked returned. Its debit is on a statement before the next run."""
        # An equal return that bears no id would bear the mark out, and then nobody could know.
        unsure = "{reference}" not in self.bank.return_wording
        alike = {each.amount for each in self.bank.transfers if each.fate == "returned" and unsure}
        arrived = [each for each in self.bank.transfers if each.fate == "paid" and each.amount not in alike]
        if not arrived:
            return
        transfer = self.random.choice(arrived)
        if unsure:
            self.bank.always_arrive.add(transfer.amount)
        if self.random.random() < 0.5:
            self.paperwork.fetch_all_statements()
        with suppress(Refused):
            self.product.post("ann", f"/payouts/{transfer.reference}/returned", reason="the wrong row")
            self.note("a paid transfer is marked returned", transfer)
        self.paperwork.fetch_all_statements()

    def _sweep(self):
        """Head office takes all that it thinks is its own, or a little more."""
        amount = self.auditor.surplus(self.now) + self.random.choice([-50_000, 50_000])
        if amount > 0:
            self.note("swept", amount)
            self.bank.book(self.now, -amount, SWEEP)

    def _back_up_or_restore(self):
        if not self._may_restore:
            return
        if self._backed_up is None:
            self.note("backed up")
            self.product.back_up()
            self._backed_up = list(self.mistakes.standing)
            return
        self.note("restored")
        self.product.restore()
        self._may_restore, self._reported, self._stale_forms = False, 0, []
        self.mistakes.standing = list(self._backed_up)
        self.mistakes.undo(self._backed_up)  # or the true figures would be refused
        self.report_trade()
        self.paperwork.start_again()

    def _audit_cover(self):
        self.product.keep_totals()
        if self.mistakes.on_paper:
            return
        for cover in self.product.get("/reports/cover")["data"]:
            self.note(f"cover: {cover['verdict']}", cover)
            if cover["verdict"] == "holds":
                waiting = self.product.rows("/discrepancies")
                self.auditor.check_cover(cover, self.now, waiting, self.mistakes.misstated)

    def _audit_close(self):
        checks = self.product.get(f"/periods/{MONTH}")["checks"]
        self.note("close", *checks)
        self.auditor.check_month(checks, self.product.rows("/payouts"), LAST_DAY, SEOUL)

    def _audit_books(self, payouts):
        balances, ledger = Counter(), Counter()
        for seller in self.market.sellers:
            for each in self.product.get(f"/sellers/{seller.seller_id}/balance")["data"]:
                balances[seller.seller_id] += each["payable"] + each["reserve"]
        self.auditor.check_sellers(balances, payouts, self.now)
        for each in self.product.get(f"/reports/trial-balance/{self.now:%Y-%m}")["data"]:
            ledger[each["account"]] += each["debit"] - each["credit"]
        self.auditor.check_accounts(ledger, self.now)
        rows = self.product.get(f"/reports/bank-reconciliation/{MONTH}")["data"]
        expect(rows[-1]["verdict"] == "holds", f"the bank reconciliation does not hold: {rows}")

    def _put_right(self):
        self.bank.reliable = True
        for _ in range(VISITS_TO_PUT_RIGHT):
            self._let_days_pass(max(6, (ALL_IS_DUE - self._lived_to).days))
            self.paperwork.fetch_all_reports()
            self.paperwork.fetch_all_statements()
            self._report_cancelled_sale()
            self.clerk.clear_the_list()
            self.clerk.chase_unanswered()
            self._audit_cover()
            made = len(self.bank.transfers)
            self._pay()
            if made == len(self.bank.transfers) and not self.product.rows("/discrepancies"):
                break
        self.auditor.check_everybody_is_paid(self.now)
        payouts = self.product.rows("/payouts")
        self.auditor.check_payouts(payouts, self.now)
        self.clerk.book_other_lines()
        self._audit_books(payouts)
        self.product.post("ann", "/reconciliations")
        broken = [each for each in self.product.post("ann", "/verifications")["data"] if each["violations"]]
        expect(not broken, f"verify fails: {broken}")
        try:
            self.product.post("ann", f"/periods/{MONTH}/close")
        except Refused as refusal:
            expect(False, f"the month cannot be closed: {refusal}")
