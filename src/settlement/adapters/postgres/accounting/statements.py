from collections.abc import Iterator
from datetime import date

from settlement.adapters.postgres.accounting.real_money import (
    BOOKED_ON,
    IN_ITS_TURN,
    IS_REAL,
    ITS_ORDER,
    ITS_OWN_ROW,
    OF_ITS_SALE,
    REAL_SELLER_PERIODS,
    posted_on,
)
from settlement.adapters.postgres.database import array_of
from settlement.adapters.postgres.ledger.entries import ABOUT_A_SALE, ROWS_ENTRY_KEY, key_part
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.settling.bulk import SAME_LINE
from settlement.adapters.postgres.settling.month_end import select_fees
from settlement.adapters.postgres.store import PostgresStore
from settlement.domain.accounting.months import last_day_of
from settlement.domain.accounting.statements import (
    FEE_LINE,
    LINE_DETAILS,
    SHIPPING_LINE,
    Ends,
    LinesPage,
    Standing,
    StatementLine,
    StatementMovement,
    Subtotal,
)
from settlement.domain.settling.month_end import MonthEndFee

_FIRST_PERIOD = "date_trunc('month', %(first)s::timestamp)::date"
_IN_ITS_PERIODS = f"period between {_FIRST_PERIOD} and %(last)s"
_ITS_PERIODS = f"seller_periods where seller_id = %(seller)s and {_IN_ITS_PERIODS}"
# Only from the batches that touched the statement's months. "+ 0" keeps the planner off the index on batches,
# which has every seller's postings.
_SELLERS_POSTINGS = f"""
    seller_id = %(seller)s and account in ('seller_payable', 'seller_reserve')
    and batch_id + 0 between (select min(first_batch) from {_ITS_PERIODS})
        and (select max(last_batch) from {_ITS_PERIODS})
"""

# Such an entry has no posting on the seller's accounts, yet its fee is on the seller's invoice.
_ENTRIES_THAT_LEAVE_NOTHING = f"""
    select e.batch_id, e.entry_no, k.currency from settlements k, lateral (
        select batch_id, entry_no from ledger_entries
        where source_key = {ROWS_ENTRY_KEY}
        offset 0
    ) e
    where k.seller_id = %(seller)s and k.seller_amount + k.reserve = 0
"""

# Looked up one by one, or the planner may read every seller's entries to find this one's.
_ITS_ENTRY = "lateral (select * from ledger_entries where (batch_id, entry_no) = (own.batch_id, own.entry_no) offset 0) e"

# As it was for the entry's row `t` or, if it has none, for the sale of its turn.
_PRODUCT = f"""
    select case when was is null then product else was ->> 'product' end as product
    from (select * from sales where {OF_ITS_SALE} offset 0) k left join lateral (
        select was from amendments where {SAME_LINE} and coalesce(
            t.step, (select step from settlements where {SAME_LINE} and kind = 'sale' and {IN_ITS_TURN})
        ) between first_step and last_step
    ) amended on true
"""

_LINES_OF_OWN = f"""
    select *, payable - (gross + seller_discount + fee + vat + reserve + withholding + transfer) as other
    from (
        select {BOOKED_ON} as booked_on, e.business_day as occurred_on, e.occurred_at, e.source_key, t.step,
            f.kind, f.fee_name,
            {ITS_ORDER} as order_id,
            case when {ABOUT_A_SALE} then {key_part(5)} end as line_id,
            case when {ABOUT_A_SALE} then nullif({key_part(7)}, '')
                when e.source_key like 'payout/%%' or e.source_key like 'month_end/%%' then {key_part(2)} else a.adjustment_id end as reference,
            coalesce(f.fee_name, s.product) as description, p.due_on, f.payable, f.fee, f.vat,
            p.reserve * f.own as reserve, p.withholding * f.own as withholding, p.transfer * f.own as transfer,
            f.gross, coalesce(-t.seller_discount, 0) * f.own as seller_discount
        from own cross join {_ITS_ENTRY}
        cross join lateral (
            select -{posted_on("seller_payable")} as payable, {posted_on("seller_reserve")} as reserve,
                coalesce(sum(amount) filter (where account = 'fee_revenue' and fee_name = ''), 0) as fee,
                coalesce(sum(amount) filter (where account = 'vat_payable' and fee_name = ''), 0) as vat,
                sum(amount) filter (where fee_name <> '') as further,
                {posted_on("withholding_payable")} as withholding,
                case when e.source_key like 'payout/%%'
                    then {posted_on("payouts_in_transit")} + {posted_on("bank")} else 0 end as transfer,
                coalesce(min(due_on) filter (where account = 'seller_payable'), min(due_on)) as due_on
            from postings
            where batch_id = e.batch_id and entry_no = e.entry_no and (seller_id = %(seller)s or account = 'bank')
        ) p
        left join lateral (
            select gross, seller_discount, return_shipping, step from settlements
            where {OF_ITS_SALE} and {ITS_OWN_ROW} offset 0
        ) t on true
        cross join lateral (
            select null as fee_name, e.kind::text, 1 as own, coalesce(t.gross - t.return_shipping, 0) as gross,
                p.payable - coalesce(p.further, 0) - coalesce(t.return_shipping, 0) as payable, p.fee, p.vat
            union all
            select null, '{SHIPPING_LINE}', 0, t.return_shipping, t.return_shipping, 0, 0 where t.return_shipping <> 0
            union all
            select fee_name, '{FEE_LINE}', 0, 0, sum(amount), {posted_on("fee_revenue")}, {posted_on("vat_payable")}
            from postings
            where p.further is not null and batch_id = e.batch_id and entry_no = e.entry_no
                and seller_id = %(seller)s and fee_name <> ''
            group by 1
        ) f
        left join lateral ({_PRODUCT} offset 0) s on true
        left join adjustments a on a.source_key = e.source_key
        where own.currency = %(currency)s and {BOOKED_ON} between %(first)s and %(last)s and {IS_REAL}
            -- An entry that holds nothing but named fees has no line of its own.
            and (f.own = 0 or p.further is null or t.step is not null or f.payable <> 0)
        offset 0
    ) lines
"""
_LINES = f"""
    with own as (
        select batch_id, entry_no, currency from postings where {_SELLERS_POSTINGS}
        union {_ENTRIES_THAT_LEAVE_NOTHING}
    ) {_LINES_OF_OWN}
"""
_CHOSEN_LINES = f"""
    with own as (
        select *, %(currency)s::text as currency from unnest(%(batches)s::bigint[], %(entries)s::int[]) e(batch_id, entry_no)
    ) {_LINES_OF_OWN}
"""
_FIRST_IN_ORDER = "booked_on, occurred_at, kind = 'payout_return', order_id"

# It reads one narrow row for each entry. Only the page's entries are then made into lines, which costs far more.
_PAGE = f"""
    with own as (
        select batch_id, entry_no, currency, -amount * (account = 'seller_payable')::int as payable,
            -amount * (account = 'seller_reserve')::int as reserve
        from postings where {_SELLERS_POSTINGS}
        union all select *, 0, 0 from ({_ENTRIES_THAT_LEAVE_NOTHING}) nothing
    ), placed as (
        select *, (dense_rank() over (order by {_FIRST_IN_ORDER}) - 1) / %(size)s + 1 as page from (
            select own.*, {BOOKED_ON} as booked_on, occurred_at, kind,
                {ITS_ORDER} as order_id
            from own, {_ITS_ENTRY}
            where own.currency = %(currency)s and {BOOKED_ON} between %(first)s and %(last)s and {IS_REAL}
        ) entries
    )
    select coalesce(sum(payable) filter (where page < %(number)s), 0) as payable,
        coalesce(sum(reserve) filter (where page < %(number)s), 0) as reserve,
        coalesce(sum(payable) filter (where kind in ('payout', 'payout_return')), 0) as paid,
        coalesce(max(page) > %(number)s, false) as has_more,
        coalesce(json_agg(array[batch_id, entry_no]) filter (where page = %(number)s), '[]') as entries
    from placed
"""


class PostgresStatements(PostgresStore):
    def ends(self, seller_id: str, first: date, last: date) -> list[Ends]:
        rows = self.tx.rows(
            f"""
            select currency,
                -sum(payable * (day < %(first)s)::int) as payable_before,
                -sum(reserve * (day < %(first)s)::int) as reserve_before,
                -sum(payable * (day <= %(last)s)::int) as payable, -sum(reserve * (day <= %(last)s)::int) as reserve
            from (
                select currency, {BOOKED_ON} as day,
                    {posted_on("seller_payable")} as payable, {posted_on("seller_reserve")} as reserve
                from postings join ledger_entries e using (batch_id, entry_no)
                where not %(whole)s and {_SELLERS_POSTINGS} and {_IN_ITS_PERIODS} and {IS_REAL} group by 1, 2
                union all
                select currency, period, {posted_on("seller_payable")}, {posted_on("seller_reserve")}
                from {REAL_SELLER_PERIODS} p where seller_id = %(seller)s
                    and (period < {_FIRST_PERIOD} or %(whole)s and period <= %(last)s) group by 1, 2
                union all
                select currency, %(first)s, 0, 0 from balances where seller_id = %(seller)s
            ) days
            group by 1 order by 1
            """,
            seller=seller_id,
            first=first,
            last=last,
            whole=first.day == 1 and last == last_day_of(last),  # months, which the checkpoints have added up
        )
        return [
            Ends(
                row.currency,
                Standing(int(row.payable_before), int(row.reserve_before)),
                Standing(int(row.payable), int(row.reserve)),
            )
            for row in rows
        ]

    def month_end_fees(self, seller_id: str, currency: str, first: date, last: date) -> list[MonthEndFee]:
        theirs = f"""seller_id = %(seller)s and currency = %(currency)s and (
            select {BOOKED_ON} from ledger_entries e where e.source_key = month_end_fees.source_key
        ) between %(first)s and %(last)s"""
        return select_fees(self.tx, theirs, seller=seller_id, currency=currency, first=first, last=last)

    def subtotals(self, seller_id: str, currency: str, first: date, last: date) -> list[Subtotal]:
        sums = ", ".join(f"sum({name}) as {name}" for name in StatementMovement._fields)
        used = ", ".join(f"bool_or({name} <> 0)" for name in StatementMovement._fields)
        sql = f"select kind, fee_name, array[{used}] as in_use, {sums} from ({_LINES}) l group by 1, 2 order by 1, 2"
        rows = self.tx.rows(sql, seller=seller_id, currency=currency, first=first, last=last)
        return [
            Subtotal(row.kind, record_of(StatementMovement, row._asdict()), row.in_use, row.fee_name)
            for row in rows
        ]

    def lines(self, seller_id: str, currency: str, first: date, last: date) -> Iterator[StatementLine]:
        return self._lines(_LINES, seller=seller_id, currency=currency, first=first, last=last)

    def page(
        self, seller_id: str, currency: str, first: date, last: date, number: int, size: int
    ) -> LinesPage:
        given = {"seller": seller_id, "currency": currency, "first": first, "last": last}
        found = self.tx.row(_PAGE, number=number, size=size, **given)
        entries = {(batch_id, entry_no) for batch_id, entry_no in found.entries}
        batch_ids, numbers = (array_of([entry[part] for entry in entries]) for part in (0, 1))
        lines = list(self._lines(_CHOSEN_LINES, batches=batch_ids, entries=numbers, **given))
        return LinesPage(
            lines, Standing(int(found.payable), int(found.reserve)), int(found.paid), found.has_more
        )

    def _lines(self, source: str, **given: object) -> Iterator[StatementLine]:
        columns = ", ".join([*LINE_DETAILS, *(f"{name}::bigint" for name in StatementMovement._fields)])
        sql = f"""
            select {columns} from ({source}) l
            order by {_FIRST_IN_ORDER}, line_id, step, source_key, fee_name nulls first, kind = '{SHIPPING_LINE}'
        """
        details = len(LINE_DETAILS)
        for values in self.tx.stream(sql, **given):
            yield StatementLine(
                **dict(zip(LINE_DETAILS, values, strict=False)), movement=StatementMovement(*values[details:])
            )
