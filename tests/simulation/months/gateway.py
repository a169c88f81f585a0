"""A gateway that keeps its own books, and writes its reports in every layout that the product reads."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

FEE_PERCENT = 2
DEPOSITED_AFTER_DAYS = 3


@dataclass(eq=False)
class Movement:
    kind: str  # charge, refund or payout
    key: str
    order_id: str
    amount: int
    fee: int
    at: datetime
    deposited_on: date

    @property
    def net(self):
        return self.amount - self.fee

    @property
    def batch(self):
        return f"{self.deposited_on:%m%d}"


class Gateway:
    def __init__(self, random, vendor, merchant=""):
        self.random, self.vendor, self.merchant = random, vendor, merchant
        self.movements = []

    def charge(self, order_id, amount, at):
        self._move("charge", order_id, amount, at)

    def refund(self, order_id, amount, at):
        self._move("refund", order_id, -amount, at)

    def deposit(self, day, bank, zone):
        net = sum(each.net for each in self.movements if each.deposited_on == day)
        if net:
            at = datetime.combine(day, time(8), zone)
            self.movements.append(Movement("payout", f"po_{self.merchant}{day:%m%d}", "", -net, 0, at, day))
            bank.book(at, net, DEPOSITORS[self.vendor], "deposit")

    def balance(self):
        return sum(each.net for each in self.movements)

    def kept_of(self, order_id):
        return sum(each.amount for each in self.movements if each.order_id == order_id)

    def between(self, first, last):
        return [each for each in self.movements if first <= each.at.date() <= last]

    def report(self, movements):
        """The layout's name and the file, or None if it would have no rows."""
        layout = self.random.choice(LAYOUTS[self.vendor])
        rows = layout(
            [each for each in movements if self.vendor != "toss" or each.kind != "payout"], self.random
        )
        if not rows:
            return None
        if layout is toss and self.random.random() < 0.5:
            return "toss as JSON", json.dumps(rows).encode()
        lines = [rows[0], *(row.values() for row in rows)]
        return layout.__name__, "\n".join(",".join(map(str, line)) for line in lines).encode()

    def _move(self, kind, order_id, amount, at):
        key, day = f"tx_{self.merchant}{len(self.movements)}", at.date() + timedelta(DEPOSITED_AFTER_DAYS)
        self.movements.append(Movement(kind, key, order_id, amount, amount * FEE_PERCENT // 100, at, day))


def own(movements, random):
    """With the gateway's keys or without, and perhaps as a spreadsheet saves it, with no seconds."""
    keyed, time = random.random() < 0.5, random.choice(["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M"])
    return [
        {
            "order_id": each.order_id,
            "kind": each.kind,
            "amount": each.amount,
            "fee": each.fee,
            "currency": "KRW",
            "occurred_at": f"{each.at:{time}}",
            **({"transaction_key": each.key} if keyed else {}),
        }
        for each in movements
    ]


def korean(movements, random):
    return [
        {
            "주문번호": each.order_id,
            "거래구분": {"charge": "승인", "refund": "취소", "payout": "정산입금"}[each.kind],
            "거래금액": abs(each.amount),
            "수수료": abs(each.fee),
            "통화": "KRW",
            "거래일시": f"{each.at:%Y.%m.%d %H:%M:%S}",
        }
        for each in movements
    ]


def toss(movements, random):
    return [
        {
            "orderId": each.order_id,
            "paymentKey": f"pay_{each.order_id}",
            "transactionKey": each.key,
            "amount": each.amount,
            "payOutAmount": each.net,
            "soldDate": str(each.at.date()),
            "paidOutDate": str(each.deposited_on),
        }
        for each in movements
    ]


def stripe(movements, random):
    return [
        {
            "balance_transaction_id": each.key,
            "created_utc": f"{each.at.astimezone(UTC):%Y-%m-%d %H:%M:%S}",
            "reporting_category": each.kind,
            "currency": "krw",
            "gross": each.amount,
            "fee": each.fee,
            "net": each.net,
            "payment_metadata[order_id]": each.order_id,
        }
        for each in movements
    ]


def adyen(movements, random):
    def sides(name, amount):
        return {name.format("Debit"): max(-amount, 0) or "", name.format("Credit"): max(amount, 0) or ""}

    return [
        {
            "Psp Reference": each.order_id and f"psp_{each.order_id}",
            "Merchant Reference": each.order_id,
            "Creation Date": f"{each.at:%Y-%m-%d %H:%M:%S}",
            "TimeZone": "KST",
            "Type": {"charge": "Settled", "refund": "Refunded", "payout": "MerchantPayout"}[each.kind],
            "Modification Reference": each.key,
            "Gross Currency": "KRW",
            **sides("Gross {} (GC)", each.amount if each.order_id else 0),
            "Net Currency": "KRW",
            **sides("Net {} (NC)", each.net),
            "Batch Number": each.batch,
        }
        for each in movements
    ]


LAYOUTS = {"inicis": [own, korean], "toss": [toss], "stripe": [stripe, own], "adyen": [adyen]}
DEPOSITORS = {"inicis": "KG이니시스", "toss": "토스페이먼츠", "stripe": "STRIPE", "adyen": "ADYEN N.V."}
