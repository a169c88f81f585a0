"""The shop: its sellers, what buyers do, and the other money that moves on its account."""

from datetime import datetime, time, timedelta
from typing import NamedTuple

CONTRACT = b'[[contract]]\nname = "standard"\ncurrency = "KRW"\nfee_rate = "10%"\n'
# Few prices, so that transfers are often of one amount.
PRICES = [100_000, 100_000, 100_000, 200_000, 1_000_000]
STRANGERS_DEBITS = ["강남빌딩 12월 관리비", "{holder}역부동산 월세", "{holder}로마트"]
STRANGERS_CREDITS = ["{holder}역부동산 보증금반환", "관리비 과오납 반환", "{holder}", "{holder} 광고비"]


class Seller(NamedTuple):
    seller_id: str
    holder: str
    account_number: str
    withholding: bool = False


SELLERS = [
    Seller("s1", "김하나", "110200300401"),
    Seller("s2", "이수", "110200300402"),
    Seller("s3", "김하나", "110200300403"),  # a namesake
    Seller("s4", "박서준", "110200300404", withholding=True),
]


class Report(NamedTuple):
    """A sale or a refund, as the shop tells it to the product."""

    order_id: str
    seller_id: str
    amount: int
    at: datetime
    paid_at: datetime
    refund_id: str = ""
    seller_discount: int = 0
    was_seller_id: str = ""
    void: bool = False

    def __str__(self):
        return f"{self.refund_id or self.order_id} {self.seller_id} {self.amount:,}"


class Market:
    def __init__(self, random, bank, gateway, zone, prefix="o"):
        self.random, self.bank, self.gateway, self.zone = random, bank, gateway, zone
        self._prefix = prefix
        self.sellers = random.sample(SELLERS, random.randint(2, len(SELLERS)))
        self.reports = []
        self.cancelled = []  # charged and cancelled at the gateway, which the shop has missed
        self._refundable = []

    def sellers_file(self):
        rows = [
            f"{s.seller_id},{s.holder},004,{s.account_number},{s.holder},{s.withholding}"
            for s in self.sellers
        ]
        return "\n".join(
            ["seller_id,name,bank_code,account_number,account_holder,withholding", *rows]
        ).encode()

    def live(self, day, trading):
        """A day's trade, all of it before the office opens."""
        random = self.random
        self.gateway.deposit(day, self.bank, self.zone)
        if not trading:
            return
        earlier = list(self._refundable)
        for number in range(random.choice([0, 1, 1, 2])):
            at, seller = self._early(day), random.choice(self.sellers)
            sale = Report(
                f"{self._prefix}-{day:%m%d}-{number}", seller.seller_id, random.choice(PRICES), at, at
            )
            self.gateway.charge(sale.order_id, sale.amount, at)
            if random.random() < 0.03:
                self.gateway.refund(sale.order_id, sale.amount, at + timedelta(minutes=5))
                self.cancelled.append(sale)
            else:
                self.reports.append(sale)
                self._refundable.append(sale)
        # A deposit is never negative, so the day's charges must cover its refund.
        charged = sum(movement.amount for movement in self.gateway.between(day, day))
        if (covered := [sale for sale in earlier if sale.amount <= charged]) and random.random() < 0.15:
            self._refund(random.choice(covered), self._early(day))
        for sign, texts in (-1, STRANGERS_DEBITS), (1, STRANGERS_CREDITS):
            if self.bank.transfers and random.random() < 0.12:
                like = random.choice(self.bank.transfers[-4:])
                self.bank.book(
                    self._early(day), sign * like.amount, random.choice(texts).format(holder=like.holder)
                )

    def _refund(self, sale, at):
        self._refundable.remove(sale)
        self.gateway.refund(sale.order_id, sale.amount, at)
        self.reports.append(sale._replace(at=at, refund_id=f"r-{sale.order_id}"))

    def _early(self, day):
        return datetime.combine(day, time(1), self.zone) + timedelta(seconds=self.random.randrange(6 * 3600))


def orders_file(reports):
    rows = [
        f"{r.order_id},{r.seller_id},{r.amount},KRW,{r.at.isoformat()},"
        + (f",refund,{r.refund_id}" if r.refund_id else f"{r.paid_at.isoformat()},sale,")
        + f",{r.seller_discount},{r.was_seller_id},{r.void}"
        for r in reports
    ]
    header = "order_id,seller_id,amount,currency,completed_at,paid_at,kind,refund_id"
    return "\n".join([f"{header},seller_discount,was_seller_id,void", *rows]).encode()
