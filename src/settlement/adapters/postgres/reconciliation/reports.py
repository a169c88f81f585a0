from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.reconciliation.sides import LINE_KEY, day_of
from settlement.adapters.postgres.store import Store
from settlement.application.reconciliation.ports import Check, GatewayPayout
from settlement.domain.currencies import DECIMALS
from settlement.domain.gateway_lines import GatewayLine, LineKind
from settlement.domain.reconciliation.coverage import Span
from settlement.domain.reconciliation.discrepancies import Discrepancy, Evidence, Kind, Mismatch, Subject
from settlement.domain.reconciliation.reports import GatewayFees, LineSums

_TYPES = {"amount": "int8", "fee": "int8", "occurred_at": "timestamptz", "payout_on": "date"}
_COLUMNS = {"report_id": "int4", "line": "int4"} | {f: _TYPES.get(f, "text") for f in GatewayLine._fields}

_NAMED_ORDER = "coalesce(stated_order_id, order_id)"
_LIKENESS = "kind, named_order, amount, currency, occurred_at"
# Each line of the report that we have already, with the fee that it had then.
_FIND_KNOWN = f"""
    create temp table known on commit drop as
    with by_reference as (
        select n.line, o.fee from gateway_lines n, lateral (
            select fee from gateway_lines o
            where o.reference <> '' and (o.reference, o.kind, o.amount, o.currency) = (n.reference, n.kind, n.amount, n.currency)
                and (o.report_id, o.line) < (n.report_id, n.line)
            order by o.report_id, o.line limit 1
        ) o
        where n.report_id = %(id)s and n.reference <> ''
    ), earlier as (
        select *, {_NAMED_ORDER} as named_order from gateway_lines
        where report_id < %(id)s and occurred_at >= %(start)s and occurred_at < %(end)s
    )
    select * from by_reference
    union all
    select n.line, o.fee from (
        select *, row_number() over (partition by {_LIKENESS} order by fee, line) as nth
        from (select *, order_id as named_order from gateway_lines) l
        where report_id = %(id)s and exists (select from earlier)
            and not exists (select from by_reference where line = l.line)
    ) n join (
        select *, row_number() over (partition by {_LIKENESS} order by reference <> '', fee) as nth from earlier
    ) o using ({_LIKENESS}, nth)
    where n.reference = '' or o.reference = ''
"""
# A report that was first read without its order ids may be read again with them.
_LEARN_ORDERS = """
    update gateway_lines o set order_id = n.order_id from gateway_lines n
    where o.order_id = '' and o.reference <> '' and n.report_id = %(id)s and n.order_id <> '' and n.reference <> ''
        and (o.reference, o.kind, o.amount, o.currency) = (n.reference, n.kind, n.amount, n.currency)
"""

# Toss knows an order by an id of its payment attempt, and a Stripe refund only by its payment.
_BY_PAYMENT = """
    from payments named where report_id = %(id)s and stated_order_id is null and named.order_id <> l.order_id
"""
_NO_SUCH_ORDER = """
    not exists (select from orders where order_id = l.order_id) and not exists (select from sales where order_id = l.order_id)
"""
_BY_OUR_PAYMENTS = (
    f"{_BY_PAYMENT} and named.reference = l.payment_reference and named.reference <> ''",
    f"{_BY_PAYMENT} and named.reference = l.order_id and named.reference <> '' and {_NO_SUCH_ORDER}",
    f"{_BY_PAYMENT} and named.attempt_id = l.order_id and {_NO_SUCH_ORDER}",
)
_BY_OTHER_LINES = """
    from gateway_lines named where l.order_id = '' and l.kind not in ('fee', 'payout') and named.order_id <> ''
        and named.payment_reference = l.payment_reference and named.payment_reference <> '' and l.payment_reference <> ''
"""

# A fee is known by its line's contents, so that it is the same in every file that has it.
_FEE_KEY = "concat_ws('/', 'fee', kind, coalesce(nullif(reference, ''), order_id || '/' || occurred_at), amount, fee)"
_FEE_FACTS = f"{_FEE_KEY} as key, order_id, currency, {day_of('occurred_at')} as day, line, fee"
_FEES_AGAINST = f"""
    select * from (
        select {_FEE_FACTS}, (
            select least(greatest(fee, low + floor(low * %(vat)s)), high + ceil(high * %(vat)s)) as nearest
            from unnest(%(rates)s::numeric[]) rate, lateral (
                select floor(amount * rate) + fixed as low, ceil(amount * rate) + fixed as high
                from round(%(fixed)s * 10::numeric ^ (%(decimals)s::jsonb ->> currency)::int) fixed
            ) bounds
            order by abs(fee - (amount * rate + low - floor(amount * rate)) * (1 + %(vat)s)) limit 1
        ) as agreed
        from gateway_lines where report_id = %(id)s and kind = 'charge'
    ) charges
    where fee <> agreed or key in (select key from discrepancies where raised_by = '{Check.FEES}' and status = 'open')
"""

# A deposit that was matched with charges is booked already. The payout joins it, with no amount of its own.
_UNBOOKED_PAYOUTS = f"""
    with payouts as (
        select {LINE_KEY} as key, currency, -amount as amount, occurred_at, line from gateway_lines l
        where report_id = %(id)s and kind = 'payout' and amount <> 0
    ), deposits as (
        select line_id, sum(amount) as amount from bank_matches
        where line_id in (select line_id from bank_matches where transfer like 'deposit/%%')
        group by 1 having bool_and(transfer like 'deposit/%%')
    ), received as (
        insert into bank_matches
        select distinct on (line_id) key, line_id, 0, 'gateway', %(now)s from (
            select distinct on (key) key, line_id
            from payouts p join deposits d using (amount) join bank_lines b on b.id = line_id
                join bank_statements s on (s.id, s.currency) = (statement_id, p.currency)
            where b.booked_at between occurred_at - interval '2 days' and occurred_at + interval '7 days'
            order by key, b.booked_at
        ) pairs
        returning transfer
    )
    select key, currency, amount, occurred_at from payouts where key not in (select transfer from received) order by line
"""


class PostgresGatewayReports(Store):
    def add_lines(self, lines: Iterable[tuple[int, GatewayLine]]) -> int:
        report_id = int(self.tx.value("select nextval('gateway_report_ids')"))
        self.tx.copy("gateway_lines", _COLUMNS, ((report_id, number) + line for number, line in lines))  # noqa: RUF005
        self.tx.execute("analyze gateway_lines (report_id, kind, currency, order_id, reference, occurred_at)")
        return report_id

    def sums(self, report_id: int) -> list[LineSums]:
        rows = self.tx.rows(
            f"""
            select currency, {day_of("occurred_at")}, kind, payout_id, count(*), sum(amount), sum(fee)
            from gateway_lines where report_id = %(id)s group by 1, 2, 3, 4
            """,
            id=report_id,
            zone=self.clock.zone.key,
        )
        return sorted(LineSums(c, d, LineKind(k), p, n, int(a), int(fee)) for c, d, k, p, n, a, fee in rows)

    def fees_against(self, report_id: int, name: str, fees: GatewayFees) -> Iterator[Mismatch]:
        rows = self.tx.stream(
            _FEES_AGAINST,
            id=report_id,
            zone=self.clock.zone.key,
            rates=[_decimal(rate) for rate in fees.rates],
            fixed=_decimal(fees.fixed),
            vat=_decimal(fees.vat_rate),
            decimals=as_json(DECIMALS),
        )
        return (_fee_mismatch(name, "The gateway kept another fee than the agreed one.", row) for row in rows)

    def drop_known(self, report_id: int, first: date, last: date) -> int:
        start, end = self.clock.start_of(first), self.clock.start_of(last + timedelta(1))
        self.tx.execute("drop table if exists pg_temp.known, pg_temp.restated")
        if not self.tx.execute(_FIND_KNOWN, id=report_id, start=start, end=end):
            return 0
        self.tx.execute("analyze known")
        self.tx.execute(_LEARN_ORDERS, id=report_id)
        self.tx.execute(
            f"""
            create temp table restated on commit drop as
            with dropped as (
                delete from gateway_lines l using known k where report_id = %(id)s and l.line = k.line
                returning l.*, k.fee as booked
            )
            select {_FEE_FACTS}, booked from dropped where fee <> booked
            """,
            id=report_id,
            zone=self.clock.zone.key,
        )
        return int(self.tx.value("select count(*) from known"))

    def restated_fees(self, report_id: int, name: str) -> Iterator[Mismatch]:
        detail = "The gateway gave another fee for this line before, and that one is booked."
        return (_fee_mismatch(name, detail, row) for row in self.tx.stream("select * from restated"))

    def identify_orders(self, report_id: int) -> None:
        checkout = self.tx.value("select exists (select from payments)")
        for naming in (*(_BY_OUR_PAYMENTS if checkout else ()), _BY_OTHER_LINES):
            self.tx.execute(
                f"update gateway_lines l set order_id = named.order_id, stated_order_id = coalesce(l.stated_order_id, l.order_id) {naming}",
                id=report_id,
            )

    def unbooked_payouts(self, report_id: int) -> list[GatewayPayout]:
        rows = self.tx.rows(_UNBOOKED_PAYOUTS, id=report_id, now=self.clock.now())
        return [GatewayPayout(*row) for row in rows]

    def finish(self, report_id: int, name: str, actor: str, added: int, spans: Sequence[Span]) -> None:
        self.tx.execute(
            """
            with report as (insert into gateway_reports values (%(id)s, %(name)s, %(added)s, %(actor)s, %(now)s))
            insert into gateway_spans select %(id)s, *
            from json_to_recordset(%(spans)s) s(currency text, first date, last date, sandbox boolean)
            """,
            id=report_id,
            name=name,
            added=added,
            actor=actor,
            now=self.clock.now(),
            spans=as_json([span._asdict() for span in spans]),
        )

    def spans(self) -> list[Span]:
        rows = self.tx.rows("select distinct currency, first_day, last_day, sandbox from gateway_spans")
        return [Span(*row) for row in rows]

    def reassign(self, discrepancy: Discrepancy, order_id: str) -> None:
        self.tx.execute(
            f"""
            update gateway_lines l set order_id = %(new)s, stated_order_id = {_NAMED_ORDER}
            where order_id = %(old)s and currency = %(currency)s and kind not in ('fee', 'payout', 'adjustment')
                and case when order_id = '' then {LINE_KEY} = %(key)s else %(whole)s or kind <> 'charge' end
            """,
            new=order_id,
            old=discrepancy.order_id or "",
            currency=discrepancy.currency,
            key=discrepancy.key,
            whole=discrepancy.subject is Subject.CHARGE,
        )


def _decimal(fraction: Fraction) -> Decimal:
    return Decimal(fraction.numerator) / fraction.denominator


def _fee_mismatch(name: str, detail: str, row: Sequence[Any]) -> Mismatch:
    key, order_id, currency, day, line, fee, expected = row
    return Mismatch(
        key=key,
        kind=Kind.FEE_DIFFERS,
        subject=Subject.FEE,
        currency=currency,
        ours=int(expected),
        theirs=fee,
        occurred_on=day,
        detail=detail,
        order_id=order_id or None,
        our_evidence=[Evidence("fee", -int(expected), day, "expected")],
        their_evidence=[Evidence("fee", -fee, day, f"{name}, line {line}")],
    )
