from collections.abc import Iterable, Sequence
from datetime import date

from sqlalchemy import func, select

from settlement.adapters.postgres.accounting.real_money import REAL_DAY_TOTALS
from settlement.adapters.postgres.database import Lock, as_json
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.settling.bulk import stands
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import closed_periods, reconciliation_runs
from settlement.application.accounting.ports import Letter
from settlement.application.accounting.views import CloseRecord, Waiver
from settlement.domain.accounting.evidence import Activity, DayRange
from settlement.domain.accounting.invoices import VAT_RESPLIT
from settlement.domain.accounting.months import ONE_DAY, last_day_of
from settlement.domain.reconciliation.gateway_accounts import SANDBOX_ID

_OPEN = "period > (select coalesce(max(period), '-infinity') from closed_periods) and period <= %(through)s"
_ACTIVITY = f"""
    select currency, min(business_day) filter (where not is_transfer) as first_trade,
        min(business_day) filter (where is_transfer) as first_transfer, max(business_day) as last
    from (
        select business_day, kind, currency, account, kind in ('payout', 'gateway_payout') as is_transfer
        from {REAL_DAY_TOTALS} t group by 1, 2, 3, 4
        having sum(amount) <> 0 or kind not in ('gateway_fee', 'gateway_payout', 'discrepancy') -- unless withdrawn
    ) days
    where business_day <= %(through)s and (is_transfer or account = 'gateway_receivable' and kind not in ('opening_balance', 'awaiting_sale'))
    group by currency order by currency
"""


class PostgresPeriods(PostgresStore):
    def first_open_day(self) -> date:
        month = self.tx.value(select(func.max(closed_periods.c.period)))
        return last_day_of(month) + ONE_DAY if month else date.min

    def closed(self) -> list[CloseRecord]:
        rows = self.tx.rows(
            """
            select to_char(period, 'YYYY-MM') as month, closed_at, closed_by, evidence_checked is true as evidence_checked, array(
                select to_jsonb(w) - 'period' from close_waivers w where w.period = c.period order by name
            ) as waived
            from closed_periods c left join closings using (period) order by period
            """
        )
        return [
            record_of(
                CloseRecord,
                row._asdict(),
                closed_at=row.closed_at.astimezone(self.clock.zone),
                waived=[Waiver(**waiver) for waiver in row.waived],
            )
            for row in rows
        ]

    def activity(self, through: date) -> list[Activity]:
        return self.tx.records(Activity, _ACTIVITY, through=through)

    def lock(self) -> None:
        self.tx.lock(Lock.PERIODS)

    def open_months(self, through: date) -> list[date]:
        sql = f"select distinct period from day_totals where {_OPEN} order by 1"
        return list(self.tx.column(sql, through=through))

    def count_entries(self, through: date) -> int:
        sql = f"select count(*) from ledger_entries where {_OPEN} and kind <> %(kind)s"
        return int(self.tx.value(sql, through=through, kind=VAT_RESPLIT))

    def first_active_day(self) -> date | None:
        first = self.tx.value(
            """
            select least(
                (select min(completed_at) from sales where origin <> 'paid_elsewhere' and voided_at is null),
                (select min(completed_at) from refunds where voided_at is null)
            )
            """
        )
        return self.clock.day_of(first) if first else None

    def reconciled_days(self, through: date) -> list[DayRange]:
        r = reconciliation_runs.c
        finished = select(r.first_day, r.last_day, r.started_at).where(r.finished_at.is_not(None))
        return [
            DayRange(
                run.first_day or date.min, min(run.last_day, self.clock.day_of(run.started_at) - ONE_DAY)
            )
            for run in self.tx.rows(finished.where(r.first_day.is_(None) | (r.first_day <= through)))
        ]

    def latest_outside_line(self) -> date | None:
        day: date | None = self.tx.value(
            """
            select greatest((select max(day) from bank_lines where day <= %(today)s), (
                select max(day) from gateway_sums join gateway_reports r on r.id = report_id
                where day <= %(today)s and kind = 'charge' and account_id <> %(sandbox)s
            ))
            """,
            today=self.clock.today(),
            sandbox=SANDBOX_ID,
        )
        return day

    def count_unsettled(self, through: date) -> int:
        count = self.tx.value(
            f"""
            select (
                select count(*) from sales s where completed_at < %(end)s and voided_at is null and not exists (
                    select from settlements t
                    where (t.order_id, t.seller_id, t.line_id, t.kind) = (s.order_id, s.seller_id, s.line_id, 'sale')
                        and {stands("t")}
                )
            ) + (
                select count(*) from refunds r where completed_at < %(end)s and voided_at is null and not exists (
                    select from settlements t where (t.order_id, t.seller_id, t.line_id, t.kind, t.reference)
                        = (r.order_id, r.seller_id, r.line_id, 'refund', r.refund_id) and {stands("t")}
                ) and not exists (
                    select from sales s where s.voided_at is not null and not s.withdrawn
                        and (s.order_id, s.seller_id, s.line_id) = (r.order_id, r.seller_id, r.line_id)
                )
            )
            """,
            end=self.clock.start_of(through + ONE_DAY),
        )
        return int(count)

    def open_letters(self) -> Iterable[Letter]:
        sql = "select * from dead_letters where status = 'open' order by id"
        letters = self.tx.stream_records(Letter, sql)
        return (each._replace(value=self.tx.cipher.decrypt_or_blank(each.value.decode())) for each in letters)

    def close(self, month: date, actor: str, waived: Sequence[Waiver]) -> None:
        self.tx.execute(
            f"""
            with closed as (
                insert into closed_periods (period, closed_at, closed_by) values (%(through)s, %(now)s, %(actor)s)
            ), waived as (
                insert into close_waivers (period, name, missing, reason) select %(through)s, name, missing, reason
                from json_to_recordset(%(waived)s) w(name text, missing text, reason text)
            )
            insert into closings (period, entries) select %(through)s, count(*) from ledger_entries where {_OPEN}
            """,
            through=month,
            now=self.clock.now(),
            actor=actor,
            waived=as_json([waiver._asdict() for waiver in waived]),
        )
