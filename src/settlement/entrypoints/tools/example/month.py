"""Each day of the example month, played through the real services."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from typing import Any

from settlement.application.ports.clock import Clock
from settlement.application.reconciliation.views import GatewayReport
from settlement.domain.access import Principal, Role
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import Payout, PayoutRun
from settlement.domain.payouts.sellers import BankAccount, Seller, TaxType
from settlement.domain.reconciliation.gateway_lines import GatewayLine, LineKind
from settlement.domain.reconciliation.statements import BankLine, BankStatement
from settlement.domain.settling.sales import Refund, Sale
from settlement.domain.tax_details import TaxDetails
from settlement.entrypoints.tools.demo.examples import CONTRACTS, SELLERS
from settlement.entrypoints.tools.demo.stage import ACTOR, CURRENCY, Stage

SHOP = Principal("shop", Role.SERVICE)
DRAFTER, APPROVER = Principal("finance-1", Role.FINANCE), Principal("finance-2", Role.FINANCE)
RAIL = "bank-xlsx"
GATEWAY_FEE_PER_MILLE = 22
# Their check digits are right, and no tax office has the code 000.
_NUMBERS = "000-00-00015", "000-00-00029", "000-00-00034", "000-00-00048", "000-00-00053", "000-00-00067"
_SHOPS = dict(
    zip(
        SELLERS,
        [
            ("부산책방", "소설 세트"),
            ("한옥찻집", "우전 녹차"),
            ("제주감귤농원", "한라봉 3kg"),
            ("마포오디오", "헤드폰"),
            ("서울수제화", "로퍼"),
        ],
        strict=True,
    )
)
_BUSY_BY_WEEKDAY = 120, 110, 100, 100, 90, 65, 80  # percent


def _made_up(id: str) -> dict[str, Any]:
    place = {"address": "서울특별시 예시구 예시로 1", "email": f"{id}@example.com"}
    return place | {"representative": "홍길동", "business_type": "소매업", "business_item": "전자상거래"}


class TravellingClock(Clock):
    """Stands at a moment of the past while one is set, and otherwise tells the present."""

    simulated = True

    def __init__(self, present: Clock) -> None:
        super().__init__(present.zone)
        self._present = present
        self.moment: datetime | None = None

    def now(self) -> datetime:
        return self.moment.astimezone(UTC) if self.moment else self._present.now()


def days_since_last_month_began(today: date) -> int:
    return (today - (today.replace(day=1) - timedelta(1)).replace(day=1)).days


class ExampleMonth:
    def __init__(self, stage: Stage, clock: TravellingClock, days: int) -> None:
        self.stage, self.app, self.clock = stage, stage.app, clock
        self.days = [clock.today() - timedelta(back) for back in range(days, 0, -1)]
        self.sales: list[Sale] = []
        self._refunds: dict[date, list[Refund]] = defaultdict(list)
        self._at_the_bank: list[Payout] = []
        self._bank_balance = 0
        self._paid: list[Payout] = []

    def go_to(self, day: date, hour: int, minute: int = 0) -> None:
        self.clock.moment = self.clock.start_of(day) + timedelta(hours=hour, minutes=minute)

    def open_shop(self) -> None:
        self.go_to(self.days[0], 0)
        sellers = [
            Seller(
                seller_id=id,
                name=name,
                account=BankAccount("004", f"00000000{n}{n * 1237 + 2041}", name),
                withholding=id == "jeju-citrus",
                tax_type=TaxType.EXEMPT if id == "jeju-citrus" else TaxType.GENERAL,
                business_number=_NUMBERS[n],
                industry_code="940909" if id == "jeju-citrus" else None,
                **_made_up(id),
            )
            for n, (id, (name, _)) in enumerate(_SHOPS.items())
        ]
        ours = TaxDetails("예시마켓", None, _NUMBERS[-1], **_made_up("market"))
        self.app.accounting.service().save_marketplace(DRAFTER, ours)
        self.app.settling.service().load_contracts(DRAFTER, CONTRACTS)
        self.app.payouts.service().save_sellers(DRAFTER, sellers)
        for holder in SHOP, Principal("hanok-portal", Role.VIEWER, "hanok-tea"):
            self.app.access.service().create_key(ACTOR, holder)

    def live_through(self) -> None:
        """The last three runs are left sent, approved and drafted."""
        calendar = BusinessCalendar(self.app.core.store_dependencies().holidays_of("KR"))
        paydays = [day for day in self.days if calendar.is_open(day)]
        late: list[PayoutRun] = []
        for day in self.days:
            self.go_to(day, 4)
            self.app.operations.nightly_job().run_if_due()
            if day in paydays:
                runs = self._draft(day, approve=day != paydays[-1])
                if day < paydays[-3]:
                    self._at_the_bank += self._send(day, runs)
                elif day == paydays[-3]:
                    late = runs
            if day == self.days[-1]:  # too late for the bank's statement
                self._send(day, late)
            self._reconcile(day, self._trade(day))

    def _draft(self, day: date, approve: bool) -> list[PayoutRun]:
        self.go_to(day, 9, 30)
        runs: list[PayoutRun] = self.app.payouts.service().draft(DRAFTER, day).runs
        self.go_to(day, 10, 5)
        for run in runs if approve else ():
            self.app.payouts.service().approve(APPROVER, run.run_id)
        return runs

    def _send(self, day: date, runs: list[PayoutRun]) -> list[Payout]:
        self.go_to(day, 10, 20)
        sendings = [self.app.payouts.service().send(DRAFTER, run.run_id, RAIL) for run in runs]
        return [payout for sending in sendings for payout in sending.payouts if payout.sent_at]

    def _trade(self, day: date) -> list[Sale | Refund]:
        random, usual = self.stage.random, self.stage.orders // len(self.days)
        count = max(usual * _BUSY_BY_WEEKDAY[day.weekday()] * random.randint(85, 115) // 10_000, 1)
        sales = [self._sale(day, number) for number in range(1, count + 1)]
        for sale in random.sample(sales, count // 15):
            later = sale.completed_at + timedelta(days=random.randint(1, 3))
            self._refunds[self.clock.day_of(later)].append(
                Refund(
                    **sale.key._asdict(),
                    refund_id=f"rf-{sale.order_id}",
                    amount=sale.amount // random.choice((1, 2)),
                    currency=CURRENCY,
                    completed_at=later,
                )
            )
        items: list[Sale | Refund] = [*sales, *self._refunds.pop(day, ())]
        self.sales += sales
        self.go_to(day, 22)
        self.app.settling.service().record(SHOP, items)
        self.stage.run_workers()
        return items

    def _sale(self, day: date, number: int) -> Sale:
        random = self.stage.random
        seller = random.choice(SELLERS)
        return Sale(
            order_id=f"{day:%y%m%d}-{number:04}",
            seller_id=seller,
            line_id="1",
            amount=random.randrange(9_000, 140_000, 100),
            currency=CURRENCY,
            completed_at=self.clock.start_of(day) + timedelta(hours=8, minutes=random.randrange(13 * 60)),
            product=_SHOPS[seller][1],
            payment_method="card" if number % 4 else "bank_transfer",
        )

    def _reconcile(self, day: date, items: list[Sale | Refund]) -> None:
        """The gateway's report and the bank's statement. On the last day, a charge is short and a payout returns."""
        self.go_to(day, 23)
        now, deposit_id = self.clock.now(), f"PG{day:%y%m%d}"
        lines: list[GatewayLine] = []
        for item in items:
            kind, amount = (
                (LineKind.CHARGE, item.amount) if item.kind == "sale" else (LineKind.REFUND, -item.amount)
            )
            amount -= 3000 * (day == self.days[-1] and not lines)
            fee = max(amount, 0) * GATEWAY_FEE_PER_MILLE // 1000
            reference = f"tx-{kind}-{item.order_id}"
            lines.append(
                GatewayLine(
                    kind, amount, fee, CURRENCY, item.completed_at, item.order_id, reference, "", deposit_id
                )
            )
        deposit = sum(line.amount - line.fee for line in lines)
        lines.append(GatewayLine(LineKind.PAYOUT, -deposit, 0, CURRENCY, now, "", deposit_id, "", deposit_id))
        moves = [(deposit, deposit_id), *((-p.amount, p.payout_id) for p in self._at_the_bank)]
        if day == self.days[-1]:
            moves += [(p.amount, f"반환 {p.payout_id}") for p in self._paid[-1:]]
        self._paid += self._at_the_bank
        opening = Money(self._bank_balance, CURRENCY)
        self._bank_balance += sum(amount for amount, _ in moves)
        statement = BankStatement(
            account="",
            currency=CURRENCY,
            first_day=day,
            last_day=day,
            opening=opening,
            closing=Money(self._bank_balance, CURRENCY),
            lines=[BankLine(n, amount, now, day, text) for n, (amount, text) in enumerate(moves, 1)],
        )
        reconciliation, self._at_the_bank = self.app.reconciliation.service(), []
        self.go_to(day + timedelta(1), 0)  # a file proves its day only once that is over
        reconciliation.import_report(
            DRAFTER, lambda: GatewayReport(f"gateway-{day}.csv", enumerate(lines, 2))
        )
        reconciliation.import_statements(DRAFTER, f"bank-{day}.csv", [statement])
