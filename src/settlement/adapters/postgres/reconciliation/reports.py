"""Gateways' reports: taking one in, finding whose order each line is, and what they cover."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime

from sqlalchemy import exists, select
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres.database import array_of, as_json
from settlement.adapters.postgres.reconciliation.report_deposits import OUTFLOWS, TAKINGS
from settlement.adapters.postgres.reconciliation.report_twins import PostgresReportTwins
from settlement.adapters.postgres.reconciliation.shared_sql import (
    KEPT_FEE,
    LINE_KEY,
    NAMED_ORDER,
    OF_AN_ORDER,
    day_of,
)
from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.tables import (
    bank_matches,
    gateway_accounts,
    gateway_lines,
    gateway_reports,
    gateway_spans,
    gateway_sums,
    imports,
    payments,
)
from settlement.domain.reconciliation.coverage import Span
from settlement.domain.reconciliation.discrepancies import Discrepancy, DiscrepancySubject, Mismatch
from settlement.domain.reconciliation.gateway_accounts import GatewayAccount, Issuer, Placement
from settlement.domain.reconciliation.gateway_funds import LOOK_BACK, Outflow, Takings, due_after
from settlement.domain.reconciliation.gateway_lines import GatewayLine
from settlement.domain.reconciliation.reports import (
    FEE_NOT_AGREED,
    GatewayFees,
    GatewayPayout,
    KeptFee,
    LineSums,
)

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
        and l.report_id = any(%(reports)s::int[]) and named.report_id = any(%(reports)s::int[])
"""

_CHARGES_WITH_FEES = "gateway_lines where report_id = %(id)s and kind = 'charge' and fee <> 0"
_DISPUTED_FEES = f"""
    select * from (select {KEPT_FEE} from {_CHARGES_WITH_FEES}) charges
    where key in (select key from discrepancies where raised_by = %(fees_check)s and status = 'open')
        or (currency, amount, fee) in (
            select currency, amount, fee from json_to_recordset(%(odd)s) odd(currency text, amount bigint, fee bigint)
        )
"""

# With the deposits that each could be: bank lines that were matched with charges, and so are booked already.
_PAYOUTS = f"""
    with payouts as (
        select {LINE_KEY} as key, currency, -amount as amount, occurred_at, line from gateway_lines l
        where report_id = %(id)s and kind = 'payout' and amount <> 0
    ), deposits as (
        select line_id, sum(amount) as amount from bank_matches
        where line_id in (select line_id from bank_matches where transfer like 'deposit/%%')
        group by 1 having bool_and(
            transfer like concat_ws('/', 'deposit', '___', nullif(%(account)s, %(first_account)s), '%%')
            and (%(account)s <> %(first_account)s or split_part(transfer, '/', 3) in ('on', 'for'))
        )
    )
    select key, currency, amount, occurred_at, array(
        select line_id from deposits d join bank_lines b on b.id = line_id join bank_statements s on s.id = statement_id
        where (d.amount, s.currency) = (p.amount, p.currency)
            and b.booked_at between occurred_at - %(deposit_early_by)s and occurred_at + %(deposit_late_by)s
        order by b.booked_at
    ) as booked_lines
    from payouts p order by occurred_at, line
"""


_TYPES = {
    "amount": "int8",
    "fee": "int8",
    "fee_vat": "int8",
    "occurred_at": "timestamptz",
    "payout_on": "date",
}
_COLUMNS = {"report_id": "int4", "line": "int4"} | {f: _TYPES.get(f, "text") for f in GatewayLine._fields}
_NAME_ORDERS = """
    update gateway_lines l set order_id = named.order_id, stated_order_id = coalesce(l.stated_order_id, l.order_id)
"""
_BEHIND_IT = f"""
    currency = %(currency)s and case when %(old)s = '' then {LINE_KEY} = %(key)s else %(whole)s or kind <> 'charge' end
"""
_REASSIGN = f"""
    update gateway_lines l set order_id = %(new)s, stated_order_id = {NAMED_ORDER}
    where order_id = %(old)s and {OF_AN_ORDER} and {_BEHIND_IT}
"""
# With the lines that have their order only from those, by their payment.
_ASSIGN_BACK = f"""
    with matched as (
        select details ->> 'to' as order_id from audit_records
        where subject = %(subject)s and action = 'discrepancy.matched' order by id desc limit 1
    ), moved as (
        select l.ctid as place, payment_reference from gateway_lines l
        where order_id = (select order_id from matched) and stated_order_id = %(old)s and {_BEHIND_IT}
    )
    update gateway_lines set order_id = %(old)s, stated_order_id = nullif(stated_order_id, %(old)s)
    where order_id = (select order_id from matched) and (
        ctid in (select place from moved)
        or stated_order_id = '' and payment_reference in (select nullif(payment_reference, '') from moved)
    )
    returning (select order_id from matched)
"""


class PostgresGatewayReports(PostgresReportTwins):
    def accounts(self) -> list[GatewayAccount]:
        rows = self.tx.rows(select(gateway_accounts).order_by(gateway_accounts.c.id))
        return [
            record_of(
                GatewayAccount, row._mapping, gateway=row.gateway or "", merchants=frozenset(row.merchants)
            )
            for row in rows
        ]

    def keep_account(self, account: GatewayAccount) -> None:
        values = values_of(account) | {"merchants": sorted(account.merchants)}
        if account.pulled:
            at_the_gateway = gateway_accounts.c.gateway == account.gateway
            self.tx.execute(gateway_accounts.update().where(at_the_gateway).values(pulled=False))
        self.tx.execute(
            insert(gateway_accounts).values(values).on_conflict_do_update(index_elements=["id"], set_=values)
        )

    def add_lines(self, lines: Iterable[tuple[int, GatewayLine]]) -> int:
        report_id = int(self.tx.value("select nextval('gateway_report_ids')"))
        self.tx.copy("gateway_lines", _COLUMNS, ((report_id, number) + line for number, line in lines))  # noqa: RUF005
        self.tx.execute("analyze gateway_lines (report_id, kind, currency, order_id, reference, occurred_at)")
        return report_id

    def add_up(self, report_ids: Collection[int]) -> None:
        self.tx.execute(
            f"""
            with outdated as (delete from gateway_sums where report_id = any(%(ids)s::int[]))
            insert into gateway_sums (report_id, currency, day, kind, payout_id, payout_on, lines, amount, fee, fee_vat)
            select report_id, currency, {day_of("occurred_at")}, kind, payout_id, payout_on, count(*),
                sum(amount), sum(fee), sum(fee_vat)
            from gateway_lines where report_id = any(%(ids)s::int[]) group by 1, 2, 3, 4, 5, 6
            """,
            ids=array_of(report_ids),
            **self.rules,
        )

    def sums(self, report_id: int) -> list[LineSums]:
        return sorted(self.tx.records(LineSums, select(gateway_sums).filter_by(report_id=report_id)))

    def latest_lines(self, report_id: int, limit: int) -> list[tuple[int, datetime]]:
        line, at = gateway_lines.c.line, gateway_lines.c.occurred_at
        latest = select(line, at).filter_by(report_id=report_id).order_by(at.desc(), line).limit(limit)
        return [(row.line, row.occurred_at) for row in self.tx.rows(latest)]

    def fees_against(self, report_id: int, name: str, fees: GatewayFees) -> Iterator[Mismatch]:
        figures = ("fee", "amount", "currency")
        kept = self.stream(
            figures, f"select distinct {', '.join(figures)} from {_CHARGES_WITH_FEES}", id=report_id
        )
        odd = as_json([row for row in kept if fees.nearest_to(**row) != row["fee"]])
        for line in self.tx.stream_records(KeptFee, _DISPUTED_FEES, id=report_id, odd=odd, **self.rules):
            yield line.against(fees.nearest_to(line.fee, line.amount, line.currency), name, FEE_NOT_AGREED)

    def name_orders_by_our_payments(self, report_id: int) -> None:
        if self.tx.value(select(exists().select_from(payments))):
            for naming in _BY_OUR_PAYMENTS:
                self.tx.execute(f"{_NAME_ORDERS} {naming}", id=report_id)

    def orders_beyond_ascii(self, report_id: int) -> Iterator[str]:
        sql = "select distinct order_id from gateway_lines where report_id = %(id)s and octet_length(order_id) > length(order_id)"
        return (row["order_id"] for row in self.stream(["order_id"], sql, id=report_id))

    def respell_orders(self, report_id: int, spellings: Mapping[str, str]) -> None:
        self.tx.execute(
            f"""
            update gateway_lines set order_id = stored.value, stated_order_id = {NAMED_ORDER}
            from json_each_text(%(spellings)s) stored where report_id = %(id)s and order_id = stored.key
            """,
            id=report_id,
            spellings=as_json(spellings),
        )

    def name_orders_by_other_lines(self, report_id: int, account_id: int) -> None:
        earlier = self.tx.column(select(gateway_reports.c.id).filter_by(account_id=account_id))
        self.tx.execute(f"{_NAME_ORDERS} {_BY_OTHER_LINES}", reports=array_of([report_id, *earlier]))

    def unbooked_payouts(self, report_id: int, account_id: int) -> list[GatewayPayout]:
        """A payout joins the earliest such line that no other has, with no amount of its own."""
        unbooked, joined = [], dict[int, str]()
        for row in self.tx.rows(_PAYOUTS, id=report_id, account=account_id, **self.rules):
            if line_id := next((id for id in row.booked_lines if id not in joined), None):
                joined[line_id] = row.key
            else:
                unbooked.append(record_of(GatewayPayout, row._mapping))
        if joined:
            match = {"amount": 0, "matched_by": "gateway", "matched_at": self.clock.now()}
            rows = [match | {"transfer": key, "line_id": id} for id, key in joined.items()]
            self.tx.execute(insert(bank_matches).values(rows))
        return unbooked

    def finish(
        self, report_id: int, import_id: int, issuer: Issuer, placement: Placement, spans: Sequence[Span]
    ) -> None:
        imported = self.tx.row(select(imports).filter_by(id=import_id))
        report = {
            "id": report_id,
            "import_id": import_id,
            "name": imported.file,
            "added": imported.added,
            "imported_by": imported.imported_by,
            "imported_at": imported.imported_at,
            "gateway": issuer.gateway or None,
            "merchants": sorted(issuer.merchants),
        }
        placed = {"account_id": placement.account.id, "presumed": placement.presumed}
        self.tx.execute(insert(gateway_reports).values(report | placed))
        for span in spans:
            days = {"currency": span.currency, "first_day": span.first, "last_day": span.last}
            flags = {"sandbox": span.sandbox, "inferred": span.inferred}
            self.tx.execute(insert(gateway_spans).values(report_id=report_id, **days, **flags))

    def any_imported(self) -> bool:
        return bool(self.tx.value(select(exists().where(gateway_reports.c.account_id.is_not(None)))))

    def due_after(self, day: date) -> dict[str, int]:
        given = {"since": self.clock.start_of(day - LOOK_BACK), **self.rules}
        takings = self.tx.records(Takings, TAKINGS, **given)
        return due_after(day, takings, self.tx.records(Outflow, OUTFLOWS, **given) if takings else ())

    def spans(self) -> list[Span]:
        sql = f"""
            select distinct currency, first_day as first, last, sandbox, inferred,
                a.name as account, coalesce(a.gateway, '') as gateway, imported_on
            from gateway_spans join gateway_reports r on r.id = report_id join gateway_accounts a on a.id = account_id,
                lateral (select {day_of("imported_at")} as imported_on) imported,
                lateral (
                    -- A line stored with a mistyped year says nothing of the days before it.
                    select case when inferred and last_day > imported_on + %(days_ahead)s
                        then (select max(day) from gateway_sums where report_id = r.id and day <= imported_on)
                        else least(last_day, imported_on) end as last
                ) reach
            where first_day <= last
        """
        return self.tx.records(Span, sql, **self.rules)

    def reassign(self, discrepancy: Discrepancy, order_id: str) -> None:
        self.tx.execute(_REASSIGN, new=order_id, **_lines_behind(discrepancy))

    def assign_back(self, discrepancy: Discrepancy) -> Sequence[str]:
        return self.tx.column(
            _ASSIGN_BACK, subject=f"discrepancy/{discrepancy.id}", **_lines_behind(discrepancy)
        )


def _lines_behind(discrepancy: Discrepancy) -> dict[str, object]:
    """The parameters of `_BEHIND_IT`."""
    whole = discrepancy.subject is DiscrepancySubject.CHARGE
    return {
        "old": discrepancy.order_id or "",
        "currency": discrepancy.currency,
        "key": discrepancy.key,
        "whole": whole,
    }
