"""What staff get wrong and later undo. Drawn from a stream of its own, so a month can be played without it."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, time
from functools import partial
from random import Random
from typing import NamedTuple

from tests.simulation.months import statements
from tests.simulation.months.auditor import SELLERS_SHARE, SMALLEST_GROSS
from tests.simulation.months.bank import Bank
from tests.simulation.months.gateway import Gateway
from tests.simulation.months.market import PRICES, Market, Report, orders_file
from tests.simulation.months.paperwork import DAY
from tests.simulation.months.product import SEOUL, START, Refused

OTHER_ACCOUNT = "111222333444"


class Mistake(NamedTuple):
    name: str
    undo: Callable
    excess: Counter  # what each seller may be paid too much while it stands
    rows: tuple = ()  # the wrong sales and refunds, if it is about those
    transfers_before: int = 0


class Mistakes:
    def __init__(self, month, seed, enabled):
        self.month, self.product, self.enabled = month, month.product, enabled
        self.random = Random(f"mistakes {seed}")
        self.standing = []

    @property
    def excess(self):
        return sum((each.excess for each in self.standing), Counter())

    @property
    def misstated(self):
        """How far the sales and refunds in the books may be from the truth."""
        return sum(row.amount for each in self.standing for row in each.rows)

    @property
    def on_paper(self):
        """Wrong files, marks and decisions. No check can be judged on these."""
        return [each for each in self.standing if not each.rows]

    def happens(self, chance):
        return self.enabled and self.random.random() < chance

    def maybe_make_one(self):
        if self.happens(0.07):
            kinds = [self._invent_sale, self._invent_refund, self._load_wrong_orders, self._load_wrong_report]
            kinds += [self._load_wrong_statement, self._mark_returned]
            kinds += [self._mark_paid, self._resolve] * 2  # there is seldom an occasion for these
            self.random.shuffle(kinds)
            any(make() for make in kinds)  # the first that there is an occasion for

    def maybe_notice_one(self):
        if self.standing and self.happens(0.12):
            self.undo(self.standing[-1:])

    def undo(self, mistakes):
        for mistake in mistakes[::-1]:
            self.standing.remove(mistake)
            paid = len(self.month.bank.transfers) > mistake.transfers_before
            self.month.note(f"undone {'after' if paid else 'before'} a payout: {mistake.name}")
            mistake.undo()

    def about(self, order_id):
        return [each for each in self.standing if order_id in (row.order_id for row in each.rows)]

    def miscopied(self, reports):
        """The new trade, perhaps with one sale wrong."""
        refunded = {each.order_id for each in reports if each.refund_id}
        sales = [each for each in reports if each.order_id not in refunded]
        if not (sales and self.happens(0.2)):
            return reports
        sale, now = self.random.choice(sales), self.month.now
        at = min(max(sale.at + self.random.choice([-4, 4]) * DAY, START), now)
        ways = {
            "amount": sale._replace(amount=self.random.choice([p for p in PRICES if p != sale.amount])),
            "date": sale._replace(at=at, paid_at=min(at, sale.paid_at)),
            "discount": sale._replace(seller_discount=SMALLEST_GROSS),
            "seller": sale._replace(seller_id=self._some_seller(but=sale.seller_id)),
        }
        what, wrong = self.random.choice([way for way in ways.items() if way[1] != sale])
        right = sale._replace(was_seller_id=wrong.seller_id) if what == "seller" else sale
        excess = _earnings([wrong]) - _earnings([sale])
        self._made(f"a wrong {what}", partial(self._amend, right), excess, [wrong, sale])
        return [wrong if each is sale else each for each in reports]

    def _made(self, name, undo, excess=(), rows=(), about=()):
        self.month.note(f"mistake: {name}", *rows, *about)
        self.standing.append(
            Mistake(name, undo, Counter(excess), tuple(rows), len(self.month.bank.transfers))
        )
        return True

    def _invent_sale(self):
        sale = self._made_up_sale()
        self._load([sale])
        undo = partial(self._amend, sale._replace(void=True))
        return self._made("a sale that never happened", undo, _earnings([sale]), [sale])

    def _invent_refund(self):
        kept_of = self.month.gateway.kept_of
        sales = [s for s in self.month.market.reports if kept_of(s.order_id) and not self.about(s.order_id)]
        if not sales:
            return False
        refund = self.random.choice(sales)._replace(at=self.month.now, refund_id=self._new_id())
        self._load([refund])
        undo = partial(self._amend, refund._replace(void=True))
        return self._made("a refund that never happened", undo, rows=[refund])

    def _load_wrong_orders(self):
        """It also has a few true rows, which must stay."""
        wrong = [self._made_up_sale(f"-{n}") for n in range(2)]
        true = [each for each in self.month.market.reports[-3:] if not self.about(each.order_id)]
        self._load([*wrong, *true])
        return self._made("a wrong orders file", self._withdrawal(), _earnings(wrong), wrong)

    def _load_wrong_report(self):
        other, first, last = self._other_shop()
        if not (report := other.gateway.report(other.gateway.movements)):
            return False
        return self._import("another merchant's report", "/gateway-reports", report[1], first, last)

    def _load_wrong_statement(self):
        """Its deposits are like ours, and one of its debits may be like a payout."""
        other, first, last = self._other_shop()
        for like in self.month.bank.transfers[-1:]:
            other.bank.book(datetime.combine(last, time(15), SEOUL), -like.amount, like.holder)
        if not (lines := other.bank.lines(self.month.now)):
            return False
        extract = statements.extract(first, last, 77_000_000, lines)._replace(account=OTHER_ACCOUNT)
        name = self.random.choice(["mt940", "camt.053", "in and out", "with direction"])
        file = statements.FORMATS[name](extract, self.random)
        return self._import("the wrong statement", "/bank-statements", file, first, last, name, *lines)

    def _import(self, name, path, file, first, last, *about):
        try:
            self.product.upload("ann", path, file, **{"from": first, "to": last})
        except Refused as refusal:
            if "account:" not in str(refusal):
                raise
            self.month.note(f"noticed at the door: {name}")
            return True
        return self._made(name, self._withdrawal(), about=[f"{first} to {last}", *about])

    def _mark_paid(self):
        failed = {each.reference for each in self.month.bank.transfers if each.fate != "paid"}
        return bool(failed) and self._mark("paid", failed, ["sent"])

    def _mark_returned(self):
        """No statement need show its debit, so the seller may be paid again."""
        arrived = {each.reference for each in self.month.bank.transfers if each.fate == "paid"}
        return bool(arrived) and self._mark("returned", arrived, ["sent", "paid"], reason="the wrong row")

    def _mark(self, mark, references, statuses, **body):
        payouts = self.product.rows("/payouts")
        if not (fit := [p for p in payouts if p["payout_id"] in references and p["status"] in statuses]):
            return False
        payout = self.random.choice(fit[-3:])
        path = f"/payouts/{payout['payout_id']}"
        self.product.post("ann", f"{path}/{mark}", **body)
        excess = {payout["seller_id"]: payout["amount"] + payout["withheld"]} if mark == "returned" else {}
        undo = partial(self._take_back, path, mark, "unmark")
        return self._made(f"the wrong payout marked {mark}", undo, excess, about=[payout["payout_id"]])

    def _resolve(self):
        if not (waiting := [d for d in self.product.rows("/discrepancies") if not d["unknown_reference"]]):
            return False
        found = self.random.choice(waiting)
        path, credit = (
            f"/discrepancies/{found['id']}",
            self.random.choice([None, "bank", "gateway_receivable"]),
        )
        entry = {"debit": "write_offs", "credit": credit} if credit and found["difference"] else None
        self.product.post(
            "ann", f"{path}/resolve", reason="probably nothing", override=True, correction=entry
        )
        excess = dict.fromkeys(found["seller_ids"], max(found["ours"], found["theirs"]) * 1000 // 967 + 20)
        undo = partial(self._take_back, path, "resolved", "reopen")
        return self._made("a discrepancy resolved wrongly", undo, excess, about=[found["detail"], entry])

    def _take_back(self, path, status, action):
        """Unless a statement or a withdrawal has overtaken it."""
        if self.product.get(path)["status"] == status:
            self.product.decide(f"{path}/{action}")

    def _amend(self, row):
        self.product.decide("/amendments/file", content=orders_file([row]))

    def _withdrawal(self):
        return partial(self.product.decide, f"/imports/{self.product.rows('/imports')[-1]['id']}/withdraw")

    def _load(self, rows):
        self.product.upload("ann", "/sales", orders_file(rows))
        self.product.settle()

    def _made_up_sale(self, suffix=""):
        at = max(self.month.now - self.random.randint(1, 12) * DAY, START)
        return Report(self._new_id() + suffix, self._some_seller(), self.random.choice(PRICES), at, at)

    def _new_id(self):
        return f"x-{len(self.month.diary)}"

    def _some_seller(self, but=None):
        """One who has sold already. After a restore, nothing would tie a debit to any other."""
        market = self.month.market
        sellers = sorted({each.seller_id for each in market.reports} - {but})
        return self.random.choice(sellers) if sellers else but or market.sellers[0].seller_id

    def _other_shop(self):
        """With the same gateway and the same prices, over the last few days."""
        bank, gateway = Bank(self.random, ""), Gateway(self.random, self.month.gateway.vendor, self._new_id())
        shop, last = Market(self.random, bank, gateway, SEOUL, self._new_id()), self.month.paperwork.yesterday
        first = max(last - 6 * DAY, START.date())
        for n in range((last - first).days + 1):
            shop.live(first + n * DAY, trading=True)
        return shop, first, last


def _earnings(sales):
    earned = Counter()
    for sale in sales:
        earned[sale.seller_id] += sale.amount * SELLERS_SHARE // 100 - sale.seller_discount
    return earned
