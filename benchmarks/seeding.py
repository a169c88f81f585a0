"""Fills a database with settled sales in plain SQL, leaving the rows that the consumer would."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction

from settlement.adapters.postgres.database import Transaction
from settlement.adapters.postgres.settling.contracts import terms_id
from settlement.application.settling.contracts import load_contracts
from settlement.application.transactions import BATCH_SIZE, transact
from settlement.domain.settling.contracts import Contract, Terms
from settlement.entrypoints.container import Container

CONTRACT = Contract(name="standard", currency="KRW", terms=Terms(fee_rate=Fraction(1, 10)))
SALES_IN_A_TRANSACTION = 50_000

_STAGE = """
create temporary table seed on commit drop as
with batch as materialized (
    select first, open_batch(now()) as batch_id from generate_series(%(first)s::int, %(last)s, %(size)s) first
), day as (
    select number - 1 as number, business_day, start, due
    from unnest(%(days)s::date[], %(starts)s::timestamptz[], %(dues)s::date[])
        with ordinality d(business_day, start, due, number)
)
select batch_id, (n - first)::int as entry_no, {order_id} as order_id,
    's-' || lpad((n %% %(sellers)s)::text, 6, '0') as seller_id, amount, amount / 10 as fee, amount / 100 as tax,
    business_day, due, start + interval '12 hours' as at
from batch, generate_series(first::bigint, least(first + %(size)s - 1, %(last)s)) n
    cross join lateral (select 1000 + n * 7919 %% 99000 as amount) priced
    join day on day.number = n * %(day_count)s / %(count)s
order by n
"""
# What recording leaves, so that an id which only looks like one of these is refused.
_KNOWN_IDS = """
insert into known_ids (turn, likeness, spelling)
select 0, id.* from seed, lateral (values
    (concat_ws(E'\\t', order_id, 'order'), order_id), (concat_ws(E'\\t', order_id, seller_id, '1', 'line'), '1')
) id
"""
_INSERTS = (
    """
    insert into sales (order_id, seller_id, line_id, amount, seller_discount, platform_discount, tax_free_amount,
        currency, completed_at, recorded_at, origin, recorded_by)
    select order_id, seller_id, '1', amount, 0, 0, 0, 'KRW', at, at, 'reported', 'seed' from seed
    """,
    """
    insert into settlements (order_id, seller_id, line_id, kind, reference, step, currency, gross, seller_discount,
        platform_discount, platform_fee, tax, reserve, seller_amount, occurred_at, recorded_at, business_day,
        settlement_date, batch_id, terms_id)
    select order_id, seller_id, '1', 'sale', '', 0, 'KRW', amount, 0, 0, fee, tax, 0, amount - fee - tax, at, at,
        business_day, due, batch_id, %(terms_id)s
    from seed
    """,
    """
    insert into ledger_entries (batch_id, entry_no, occurred_at, business_day, period, source_key, kind)
    select batch_id, entry_no, at, business_day, date_trunc('month', business_day::timestamp),
        'order/' || order_id || '/sale/' || seller_id || '/1/settlement', 'sale'
    from seed
    """,
    """
    insert into postings (batch_id, entry_no, position, account, amount, seller_id, due_on, currency)
    select batch_id, entry_no, p.*, 'KRW' from seed, lateral (values
        (0, 'gateway_receivable', amount, '', null), (1, 'fee_revenue', -fee, seller_id, null),
        (2, 'vat_payable', -tax, seller_id, null), (3, 'seller_payable', fee + tax - amount, seller_id, due)
    ) p
    """,
)


@dataclass(frozen=True)
class Sales:
    """A seed for `Bench.database`: KRW sales at 10% plus VAT, one line to an order, settled and sealed.

    Sale number n, from 0, is order `order_id(n)` of seller `seller_id(n)` for `amount(n)`, at noon.
    The days run from `first_day` and hold equal shares, in order.
    """

    count: int
    sellers: int = 1000
    days: int = 1
    first_day: date = date(2026, 3, 2)

    @property
    def last_day(self) -> date:
        return self.first_day + timedelta(self.days - 1)

    def order_id(self, n: int) -> str:
        return f"o-{n:09}"

    def seller_id(self, n: int) -> str:
        return f"s-{n % self.sellers:06}"

    def amount(self, n: int) -> int:
        return 1000 + n * 7919 % 99000

    def __call__(self, app: Container) -> None:
        transact(app.core.begin, lambda uow: load_contracts(uow, [CONTRACT], "seed"))
        schedule = CONTRACT.terms.schedule
        days = [self.first_day + timedelta(n) for n in range(self.days)]
        with app.core.begin() as uow:
            calendar = uow.calendars.of(schedule.calendar)
        dates = {
            "days": days,
            "starts": [app.core.clock().start_of(day) for day in days],
            "dues": [schedule.steps(day, calendar).due for day in days],
        }

        def fill(first: int) -> None:
            with app.core.database().transaction() as tx:
                self._insert(tx, first, dates)
                tx.commit()
            app.ledger.seal_batches()

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(fill, range(0, self.count, SALES_IN_A_TRANSACTION)))
        while app.ledger.seal_batches():
            pass

    def _order_id_in_sql(self) -> str:
        return "'o-' || lpad(n::text, 9, '0')"

    def _insert(self, tx: Transaction, first: int, dates: dict[str, list]) -> None:
        last = min(first + SALES_IN_A_TRANSACTION, self.count) - 1
        shape = {"count": self.count, "sellers": self.sellers, "day_count": self.days, "size": BATCH_SIZE}
        tx.execute(_STAGE.format(order_id=self._order_id_in_sql()), first=first, last=last, **shape, **dates)
        for insert in _INSERTS:
            tx.execute(insert, terms_id=terms_id(CONTRACT.terms))


class ScatteredSales(Sales):
    """Their ids lie evenly among the workload's random ones, so each new sale falls on another page of each index.

    They still rise with n, which keeps seeding quick.
    """

    def order_id(self, n: int) -> str:
        return f"p-{n * 2**32 // self.count:08x}-earlier"

    def _order_id_in_sql(self) -> str:
        return f"'p-' || lpad(to_hex(n * {2**32} / {self.count}), 8, '0') || '-earlier'"

    def _insert(self, tx: Transaction, first: int, dates: dict[str, list]) -> None:
        super()._insert(tx, first, dates)
        tx.execute(_KNOWN_IDS)
