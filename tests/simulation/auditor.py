"""Works out what everybody should have, from its tally and the gateway's and the bank's books.

Of the product's records it takes on trust only what a race decides: when an order was paid and a line completed,
whether a refund came before that, how many points our checkout's refunds returned,
whether a late deposit was still in time for its order, and how
a seller's total was divided into payouts.
"""

from collections import Counter, defaultdict
from datetime import timedelta

from tests.simulation import rules

TAKEN_BACK = ("approved", "open", "lost")
COMPLETION_DAYS = timedelta(days=3)
ROUNDING_GAIN = 5  # the most by which rounding lets a refund raise a seller's amount


def audit(tally, gateway_books, bank_books, records):
    """Everything that is wrong, in words."""
    auditor = _Auditor(tally, records)
    for purchase in tally.purchases.values():
        if purchase.reported_at:
            auditor.reported(purchase)
        else:
            auditor.checked_out(purchase, gateway_books.get(purchase.order_id, []))
    auditor.months_ended()
    auditor.paid_out(bank_books)
    auditor.close()
    return auditor.problems


def _booked(rows):
    each = ((*row.split.parts, sum(line.amount for line in row.split.further)) for row in rows)
    return tuple(map(sum, zip(*each, strict=True)))


class _Auditor:
    def __init__(self, tally, records):
        self.problems = []
        self._tally = tally
        self._records = records
        self._ledger = Counter()  # what it should hold, by account and seller
        self._earned = Counter()
        self._falls_due = defaultdict(list)
        self._months = defaultdict(Counter)  # by seller and month
        self._stock = dict(tally.stock)
        self._unexplained = dict(records.rows)

    def expect(self, what, found, expected):
        if found != expected:
            self.problems.append(f"{what}: {found}, but should be {expected}")

    def reported(self, purchase):
        for item in purchase.items:
            refunds = [
                (amounts[item.line_id], purchase.return_shipping[id])
                for id, amounts in purchase.refunds.items()
                if item.line_id in amounts
            ]
            refunded, shipping = sum(a for a, _ in refunds), sum(s for _, s in refunds)
            points = rules.points_back(item, refunds)
            self._sale(purchase, item, purchase.reported_at, refunded, points, shipping)
            paid, prepaid = rules.price(rules.shrunk(item, refunded)) + shipping, item.prepaid - points
            self._ledger["gateway_receivable", ""] += paid - prepaid
            self._ledger["prepaid", ""] += prepaid

    def checked_out(self, purchase, movements):
        name, order = f"order {purchase.order_id}", self._records.orders.get(purchase.order_id)
        charges = [m for m in movements if m.topic == "charge" and m.state == "approved"]
        back = [m for m in movements if m.topic != "charge" and m.state in TAKEN_BACK]
        spent = sum(m.amount for m in charges) - sum(m.amount for m in back)
        self._ledger["gateway_receivable", ""] += spent
        self.expect(f"{name} exists", order is not None, purchase.placed)
        if order is None:
            return
        # A charge that a person gave up on may still arrive. It must then go back, as `spent` shows.
        wanted = [m for m in charges if m.id not in purchase.given_up]
        wanted = [m for m in wanted if not m.late or m.id == order.payment_attempt_id]
        if len(wanted) > 1 or len({m.id for m in charges}) < len(charges):
            self.problems.append(f"{name} was charged twice")
        if len({m.id for m in back}) < len(back):
            self.problems.append(f"{name} was refunded twice")
        for charge in charges:
            self.expect(f"the charge for {name}", charge.amount, sum(map(rules.to_charge, purchase.items)))
        refunds = {r.id: r for r in order.repayments if r.kind == "refund"}
        for id in purchase.refunds_accepted:
            self.expect(f"refund {id} of {name} exists", id in refunds, True)
        for id, refund in refunds.items():
            paid = sum(m.amount for m in back if m.id == id)
            self.expect(f"refund {id} of {name} paid", paid, refund.cash * (refund.status == "SUCCEEDED"))

        # A charge that the order did not keep costs its buyer nothing. What they got beyond it is lost.
        paid_by = None if purchase.cancel_accepted else order.payment_attempt_id
        taken = {m.reference for m in charges if m.id == paid_by}
        for reference in sorted({m.reference for m in charges + back} - taken):
            came = sum(m.amount for m in charges if m.reference == reference)
            went = [m for m in back if m.reference == reference]
            kept = came - sum(m.amount for m in went)
            if kept < 0 and (not came or any(m.topic == "dispute" for m in went)):
                spent -= kept
            else:
                self.expect(f"what is kept of unwanted charge {reference} of {name}", kept, 0)

        if purchase.cancel_accepted or not wanted:
            self.expect(name, order.status, "CANCELLED")
            self.expect(f"what the buyer of cancelled {name} spent", spent, 0)
            if purchase.deposit_reversed:
                self._reversed(purchase, order)
        else:
            self.expect(name, order.status, "COMPLETED")
            if order.status == "COMPLETED":
                disputed = any(m.topic == "dispute" and m.reference in taken for m in back)
                self._completed(purchase, order, refunds.values(), disputed, spent)

    def _reversed(self, purchase, order):
        """Whatever was settled is undone, though it may have been paid out and recovered since."""
        goods_left = any(line.confirmed or line.delivered_at for line in order.lines)
        for item in purchase.items:
            key = purchase.order_id, item.seller_id, item.line_id
            if rows := self._unexplained.pop(key, []):
                booked = _booked(rows)
                self.expect(f"the settlement of reversed {'/'.join(key)}", booked, (0,) * len(booked))
                self._falls_due[item.seller_id].append((rows[0].settlement_date, item.amount))
            if item.sku and goods_left:
                self._stock[item.sku] -= item.quantity

    def _completed(self, purchase, order, refunds, disputed, spent):
        kept = leeway = 0
        for item, line in zip(purchase.items, order.lines, strict=True):
            at, before, shipping, points, points_before = line.completed_at, 0, 0, 0, 0
            total = rules.to_charge(item) * item.amount // rules.price(item) * disputed
            leeway += bool(disputed and item.prepaid)
            item = item._replace(payment_method=order.payment_method or item.payment_method)
            by_itself = item.wait_for_delivery and not purchase.completion_asked and line.sold
            if by_itself and not (line.delivered_at and line.delivered_at + COMPLETION_DAYS <= at):
                self.problems.append(f"line {item.line_id} of order {order.order_id} completed too early")
            for refund in refunds:
                amount = purchase.refunds[refund.id].get(item.line_id, 0)
                keeps, done = (
                    purchase.return_shipping.get(refund.id, 0) * bool(amount),
                    refund.status == "SUCCEEDED",
                )
                as_points = sum(s.prepaid for s in refund.shares if s.line_id == item.line_id)
                total, shipping, points = (
                    total + amount * done,
                    shipping + keeps * done,
                    points + as_points * done,
                )
                if (
                    not keeps
                    and refund.requested_at < at
                    and not (refund.undone_at and refund.undone_at <= at)
                ):
                    before, points_before = before + amount, points_before + as_points
                # Each refund's share of a discount is rounded when it is asked for.
                leeway += bool(amount and rules.price(item) < item.amount)
            self.expect(f"too many points went back for order {order.order_id}", points > item.prepaid, False)
            self._ledger["prepaid", ""] += item.prepaid - points
            kept += rules.price(rules.shrunk(item, total)) + shipping - (item.prepaid - points)
            if purchase.platform_bears_refunds:
                self._sale(purchase, item, at, 0)
            elif before < item.amount:
                sold = rules.shrunk(item, before)
                sold = sold._replace(prepaid=min(item.prepaid - points_before, rules.price(sold)))
                self._sale(purchase, sold, at, total - before, None, shipping)
            if item.sku:
                self._stock[item.sku] -= item.quantity
        if abs(spent - kept) > (leeway if kept or disputed else 0):
            self.expect(f"what the buyer of order {purchase.order_id} spent", spent, kept)

    def _sale(self, purchase, item, at, refunded, points=0, shipping=0):
        seller, day = item.seller_id, rules.day_of(at)
        deal, key = self._tally.deals[seller], (purchase.order_id, seller, item.line_id)
        paid_on = (
            day if purchase.reported_at else rules.day_of(self._records.orders[purchase.order_id].paid_at)
        )
        rows = self._unexplained.pop(key, [])
        if points is None:  # which refunds were under way at once decides it
            points = -sum(row.split.prepaid for row in rows[1:])
        parts = rules.parts_of(item, deal, day, paid_on, refunded, points, shipping)
        due = rules.due_date(day, deal.cycle, deal.lag_days)
        booked = _booked(rows)
        if booked != parts or rows[0].settlement_date != due:
            found = booked, rows and str(rows[0].settlement_date)
            self.expect(f"the settlement of {'/'.join(key)}", found, (tuple(parts), str(due)))
        self._ledger["fee_revenue", seller] -= parts.fee
        self._ledger["vat_payable", seller] -= parts.tax
        self._ledger["discount_expense", seller] += parts.platform_discount
        self._earned[seller] += parts.seller + parts.reserve
        whole = rules.parts_of(item, deal, day, paid_on, 0) if refunded else parts
        self._falls_due[seller] += [
            (
                due,
                max(whole.seller, 0)
                + ROUNDING_GAIN * bool(purchase.refunds)
                + sum(purchase.return_shipping.values()),
            ),
            (due + timedelta(deal.reserve_days), whole.reserve),
        ]
        month = self._months[seller, rules.month_end(day)]
        month["net sales"] += parts.gross - parts.return_shipping - parts.seller_discount
        if deal.tier:
            fee, tax = rules.rebate_of(item, deal, day, paid_on, refunded)
            month.update(fee=fee, tax=tax)
            at_most = sum(rules.rebate_of(item, deal, day, paid_on, 0)) + ROUNDING_GAIN
            self._falls_due[seller].append((rules.month_end(day), at_most))

    def months_ended(self):
        """By the audit, every month with a sale has."""
        for (seller, _), month in self._months.items():
            deal = self._tally.deals[seller]
            fee, tax = rules.monthly_fee_of(deal) if month["net sales"] > 0 else (0, 0)
            if deal.tier and month["net sales"] >= deal.tier[1]:
                fee, tax = fee - month["fee"], tax - month["tax"]
            self._ledger["fee_revenue", seller] -= fee
            self._ledger["vat_payable", seller] -= tax
            self._earned[seller] -= fee + tax

    def paid_out(self, bank_books):
        paid, seen = Counter(), set()
        for line in bank_books:
            name, seller = f"payout {line.reference}", line.seller_id
            deal, payout = self._tally.deals[seller], self._records.payouts[line.reference]
            if line.reference in seen:
                self.problems.append(f"{name} was transferred twice")
            seen.add(line.reference)
            self.expect(name, payout.status, line.state)
            self.expect(f"the account of {name}", line.account_number, deal.account_number)
            tax = rules.withheld(payout.gross) if deal.withholding else 0
            self.expect(f"the amount of {name}", line.amount, payout.gross - tax)
            if line.state == "paid":
                paid[seller] += line.amount + tax
                self._ledger["bank", ""] -= line.amount
                self._ledger["withholding_payable", seller] -= tax
                if paid[seller] > sum(amount for day, amount in self._falls_due[seller] if day <= line.day):
                    self.problems.append(f"{name} paid seller {seller} more than was due by {line.day}")
        for seller, deal in self._tally.deals.items():
            # The last monthly fee may come after the last payout.
            owing = min(max(paid[seller] - self._earned[seller], 0), sum(rules.monthly_fee_of(deal)))
            self._ledger["seller_payable", seller] += owing
            self.expect(f"what seller {seller} was paid", paid[seller], self._earned[seller] + owing)

    def close(self):
        self.problems += [f"{'/'.join(key)} is settled, but was never sold" for key in self._unexplained]
        for sku, on_hand in self._stock.items():
            self.expect(f"{sku} on hand and reserved", self._records.stock[sku], (max(on_hand, 0), 0))
            self.expect(f"{sku} is oversold", on_hand < 0, False)
        # Every other account is fixed above, or must be empty, so the platform bears the rest.
        self._ledger["write_offs", ""] = -sum(self._ledger.values())
        for place in sorted({*self._ledger, *self._records.balances}):
            account = " of ".join(filter(None, place))
            self.expect(f"account {account}", self._records.balances.get(place, 0), self._ledger[place])
