"""What awaits its sales, for each order: the gateway's lines, less what the ledger has on the receivable for it.

`awaiting_charges` keeps the answer, so that only orders with news are worked out again.
"""

from typing import Any

from sqlalchemy import func, select

from settlement.adapters.postgres.ledger.entries import escaped, key_part, keys_under
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.ledger.reversals import at_or_under
from settlement.adapters.postgres.reconciliation.shared_sql import OF_AN_ORDER
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import awaiting_charges, day_totals
from settlement.domain.accounting.buyer_funds import AWAITING_KIND, REPAYING_KINDS, FundsChange
from settlement.domain.errors import Phrase
from settlement.domain.ledger import Account
from settlement.domain.reconciliation.gateway_accounts import SANDBOX_ID

_RULES = {"repaying": list(REPAYING_KINDS), "sandbox": SANDBOX_ID}
_REAL_REPORTS = "gateway_reports where account_id <> %(sandbox)s"
_OPENED_ON = "(select min(as_of) from opening_balances where revision = 0)"
_REOPENED = f"(select opened_on from buyer_funds_progress) is distinct from {_OPENED_ON}"

# Batches are found by their seals, which no late commit can slip behind. Lines that were changed or
# withdrawn, and sales that were paid elsewhere, make no entry: triggers put their orders in `changed_orders`.
_NEWS = f"""
    select order_id from changed_orders
    union all
    select l.* from (select id from {_REAL_REPORTS} and id > (select report_id from buyer_funds_progress)) r,
        lateral (select order_id from gateway_lines where report_id = r.id offset 0) l
    union all
    select case when e.source_key like 'order/%%' then {key_part(2)}
        else (select order_id from discrepancies where id = split_part(e.source_key, '/', 2)::bigint) end
    from (
        select batch_id from seals where number > (select seal from buyer_funds_progress)
        union all select batch_id from unsealed_batches
    ) b, lateral (select source_key from ledger_entries where batch_id = b.batch_id offset 0) e
    where (e.source_key like 'order/%%' or e.source_key like 'discrepancy/%%')
        and b.batch_id not in (select unnest(unsealed) from buyer_funds_progress)
"""

_POSTINGS = (
    "postings where (batch_id, entry_no) = (e.batch_id, e.entry_no) and account = 'gateway_receivable'"
)


def _sides(lines: str, entries: str, postings: str, of_the_order: str) -> str:
    """The gateway's money counts up, and ours down."""
    return f"""
        select order_id, currency, date_trunc('month', occurred_at at time zone %(zone)s)::date as month,
            kind <> 'charge' as repaid, amount
        from gateway_lines
        where {lines} and {OF_AN_ORDER} and report_id in (select id from {_REAL_REPORTS})
            and occurred_at >= (select coalesce({_OPENED_ON}::timestamp at time zone %(zone)s, '-infinity'))
        union all
        select {key_part(2)}, currency, period, kind = any(%(repaying)s::text[]), -amount
        from (select * from ledger_entries where {entries}) e, lateral (select * from {postings}) p
        union all
        select order_id, p.currency, period, subject = 'refund', -amount
        from (select * from discrepancies where corrected and key like 'order/%%' and {of_the_order}) d,
            lateral ({at_or_under("'discrepancy/' || d.id")}) e, lateral (select * from {_POSTINGS} offset 0) p
        union all
        select order_id, currency, '-infinity', false, seller_discount + platform_discount + prepaid - amount
        from sales where origin = 'paid_elsewhere' and voided_at is null and {of_the_order}
    """


def _changes(sides: str) -> str:
    """What the gateway gave back beyond our own refunds was cancelled before it became a sale."""
    return f"""
        select * from (
            select order_id, currency, month, (held - lag(held, 1, 0::numeric) over so_far) as amount from (
                select order_id, currency, month,
                    greatest(sum(charged) over so_far + least(sum(repaid) over so_far, 0), 0) as held
                from (
                    select order_id collate "C", currency collate "C", month,
                        sum(case when repaid then 0 else amount end) as charged,
                        sum(case when repaid then amount else 0 end) as repaid
                    from ({sides}) sides group by 1, 2, 3 having sum(amount) <> 0 or bool_or(repaid)
                ) months window so_far as (partition by order_id, currency order by month)
            ) levels window so_far as (partition by order_id, currency order by month)
        ) changes where amount <> 0
    """


def _changes_of(orders: str) -> str:
    own, prefix = "order_id = x.order_id", f"('order/' || {escaped('x.order_id')} || '/')"
    sides = _sides(own, f"{keys_under(prefix)} offset 0", f"{_POSTINGS} offset 0", own)
    return _changes(f"select s.* from {orders} x, lateral ({sides} offset 0) s where x.order_id <> ''")


_ALL_CHANGES = _changes(_sides("order_id <> ''", "source_key like 'order/%%'", _POSTINGS, "true"))
_KEEP = "insert into awaiting_charges (order_id, currency, month, amount)"
# In one statement with the news, so that it marks just what that had.
_TAKE_NEWS = f"""
    with marked as (
        update buyer_funds_progress set number = number + 1, opened_on = {_OPENED_ON},
            seal = (select coalesce(max(number), 0) from seals), unsealed = array(select batch_id from unsealed_batches),
            report_id = (select coalesce(max(id), 0) from gateway_reports)
    ), taken as (delete from changed_orders)
    insert into pg_temp.news select order_id from ({_NEWS}) news limit %(limit)s
"""
# With news of more than this share of all lines and entries, and more than a few, one pass over everything is quicker.
_LARGE_SHARE, _FEW = 4, 1000


class PostgresAwaitingCharges(PostgresStore):
    @property
    def _rules(self) -> dict[str, Any]:
        return _RULES | {"zone": self.clock.zone.key}

    def catch_up(self) -> int:
        self.wait_for_turn("buyer_funds")
        run, rules = self.tx.execute, self._rules
        state = self.tx.row(
            f"""
            select number + 1 as number, {_REOPENED} as reopened,
                (select sum(reltuples)::bigint from pg_class where oid in ('gateway_lines'::regclass, 'ledger_entries'::regclass)) as rows
            from buyer_funds_progress
            """,
            **rules,
        )
        many = max(state.rows // _LARGE_SHARE, _FEW)
        run('create temp table news (order_id text collate "C") on commit drop')
        if run(_TAKE_NEWS, limit=many, **rules) == many or state.reopened:
            run(awaiting_charges.delete())
            if self._in_use():
                run("set local work_mem = '128MB'")
                run(f"{_KEEP} {_ALL_CHANGES}", **rules)
        else:
            run("analyze pg_temp.news")
            run("delete from awaiting_charges where order_id in (select order_id from pg_temp.news)")
            run(f"{_KEEP} {_changes_of('(select distinct order_id from pg_temp.news)')}", **rules)
        run("drop table pg_temp.news")
        return int(state.number)

    def standing(self) -> list[FundsChange]:
        c = awaiting_charges.c
        totals = select(c.month, c.currency, func.sum(c.amount).label("amount"))
        return self.tx.records(FundsChange, totals.group_by(c.month, c.currency))

    def booked(self) -> list[FundsChange]:
        c = day_totals.c
        totals = select(c.period.label("month"), c.currency, c.amount)
        return self.tx.records(
            FundsChange, totals.filter_by(kind=AWAITING_KIND, account=Account.GATEWAY_RECEIVABLE)
        )

    def has_news_beyond(self, limit: int) -> bool:
        sql = f"select {_REOPENED} or exists ({_NEWS} offset %(limit)s)"
        return self._in_use() and bool(self.tx.value(sql, limit=limit, **_RULES))

    def unbooked(self) -> dict[str, int]:
        if not self._in_use():
            return {}
        sql = f"""
            with news as (select distinct order_id collate "C" from ({_NEWS}) n)
            select currency, sum(amount) as amount from (
                select currency, amount from ({_changes_of("news")}) now
                union all
                select kept.* from news, lateral (
                    select currency, -amount from awaiting_charges where order_id = news.order_id offset 0
                ) kept
            ) sides group by 1 having sum(amount) <> 0
        """
        return {row.currency: int(row.amount) for row in self.tx.rows(sql, **self._rules)}

    def _in_use(self) -> bool:
        sql = f"select exists (select from {_REAL_REPORTS}) or exists (select from awaiting_charges)"
        return bool(self.tx.value(sql, **_RULES))


BUYER_FUNDS_INVARIANTS = [
    sql_invariant(
        Phrase("Buyer funds hold the reported charges that await their sales"),
        """
        select currency || ' is off by ' || sum(amount) from (
            select currency, amount from day_totals where kind = %(kind)s and account = 'buyer_funds'
            union all select currency, amount from awaiting_charges
        ) sides group by currency having sum(amount) <> 0
        """,
        kind=AWAITING_KIND,
    ),
    sql_invariant(
        Phrase("What awaits a sale is, for each order without news, the gateway's lines less what is booked"),
        f"""
        select 'order ' || order_id from (
            select order_id from (
                select order_id, currency, amount from ({_ALL_CHANGES}) now
                where exists (select from {_REAL_REPORTS})
                union all select order_id, currency, -amount from awaiting_charges
            ) sides where not {_REOPENED} group by order_id, currency having sum(amount) <> 0
            except select order_id from ({_NEWS}) news
        ) stale
        """.replace("%(zone)s", "coalesce((select name from business_timezone), 'UTC')"),
        **_RULES,
    ),
]
