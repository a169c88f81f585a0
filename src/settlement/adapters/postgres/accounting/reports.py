from collections.abc import Iterator, Mapping
from datetime import date
from typing import TypeVar

from settlement.adapters.postgres.accounting.real_money import BOOKED_ON, IS_REAL, REAL_DAY_TOTALS
from settlement.adapters.postgres.accounting.sold import FROM_ROWS, FROM_TOTALS
from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.ledger.entries import key_part
from settlement.adapters.postgres.records import fields_of, record_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tax_details import named_on
from settlement.application.accounting.ports import Sold
from settlement.application.accounting.views import AccountBalance, JournalLine, WithholdingTotal
from settlement.domain.ledger import Account
from settlement.domain.tax_details import shown_number

T = TypeVar("T")

_TRIAL_BALANCE = f"""
    select currency, account, coalesce(sum(amount) filter (where period < %(month)s), 0) as opening,
        coalesce(sum(amount) filter (where period = %(month)s), 0) as change,
        greatest(sum(amount), 0) as debit, greatest(-sum(amount), 0) as credit
    from {REAL_DAY_TOTALS} t where period <= %(month)s
    group by 1, 2 order by 1, array_position(%(accounts)s::text[], account::text)
"""
_POSTED = f"""
    {BOOKED_ON} as booked_on, business_day as occurred_on, kind, currency, account,
    %(codes)s::jsonb ->> account::text as account_code, greatest(amount, 0) as debit, greatest(-amount, 0) as credit,
    nullif(fee_name, '') as fee_name
"""
_BY_DAY = f"""select * from (
    select concat_ws('/', to_char(business_day, 'YYYY-MM-DD'), to_char(period, 'YYYYMM'), kind, currency) as voucher,
        null::text as seller_id, {_POSTED}
    from {REAL_DAY_TOTALS} e where period = %(month)s and amount <> 0
) lines order by booked_on, occurred_on, kind, currency, credit > 0, account, fee_name nulls first"""
_BY_ENTRY = f"""select * from (
    select source_key as voucher, nullif(seller_id, '') as seller_id, occurred_at, position, {_POSTED}
    from ledger_entries e join postings using (batch_id, entry_no) where period = %(month)s and {IS_REAL}
) lines order by booked_on, occurred_at, voucher, position"""

_WITHHELD = f"""select * from (
    select to_char(%(month)s::date, 'YYYY-MM') as month, seller_id, p.currency,
        sum(sent + greatest(-back, 0)) as payouts, sum(greatest(back, 0)) as returns,
        sum(sign * gross) as base, sum(sign * income_tax) as income_tax, sum(sign * local_tax) as local_tax,
        sum(sign * (income_tax + local_tax)) as withheld
    from (
        -- A return and its undoing cancel out. Undone in a later month, it counts there as a payout.
        select *, sent - back as sign from (
            select {key_part(2)} as payout_id, count(*) filter (where kind = 'payout') as sent,
                sum(case when kind = 'payout' then 0 when source_key like '%%/reversal' then -1 else 1 end) as back
            from ledger_entries e where period = %(month)s and kind in ('payout', 'payout_return') and {IS_REAL}
            group by 1
        ) each_payout where (sent, back) <> (0, 0)
    ) booked join payouts p using (payout_id)
    where income_tax + local_tax > 0 and (%(only)s::text is null or seller_id = %(only)s)
    group by 2, 3
) totals {named_on("totals.seller_id", "%(month)s")} order by seller_id, currency"""


class PostgresBookReports(PostgresStore):
    def trial_balance(self, month: date) -> list[AccountBalance]:
        accounts = [account.value for account in Account]
        return self.tx.records(AccountBalance, _TRIAL_BALANCE, month=month, accounts=accounts)

    def journal(self, month: date, codes: Mapping[str, str], every_entry: bool) -> Iterator[JournalLine]:
        by_account = as_json({str(account): code for account, code in codes.items()})
        sql = _BY_ENTRY if every_entry else _BY_DAY
        return self.tx.stream_records(JournalLine, sql, month=month, codes=by_account)

    def sold(
        self, first: date, last: date, seller_id: str | None, from_totals: bool = False
    ) -> Iterator[Sold]:
        start, zone = self.clock.start_of(first), self.clock.zone.key
        period_format = "YYYY-MM" if first.month == last.month else 'YYYY-"Q"Q'
        days = {"first": first, "last": last, "start": start, "zone": zone}
        source = FROM_TOTALS if from_totals else FROM_ROWS
        return self._with_numbers_shown(Sold, source, period_format=period_format, only=seller_id, **days)

    def withholding(self, month: date, seller_id: str | None) -> Iterator[WithholdingTotal]:
        return self._with_numbers_shown(WithholdingTotal, _WITHHELD, month=month, only=seller_id)

    def _with_numbers_shown(self, kind: type[T], sql: str, **parameters: object) -> Iterator[T]:
        for row in self.tx.stream_rows(fields_of(kind), sql, **parameters):  # type: ignore[arg-type]
            number = self.tx.cipher.decrypt_tax_number(row["business_number"])
            yield record_of(kind, row, business_number=shown_number(number))
