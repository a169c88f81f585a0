"""The feed is stored nowhere: it is the books' own rows, read in the order in which their batches were sealed."""

from typing import Any, NamedTuple

from sqlalchemy import func, select

from settlement.adapters.postgres.ledger.entries import ABOUT_A_SALE, key_part
from settlement.adapters.postgres.settling.fee_lines import lines_in
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import seals
from settlement.domain.events import event_id
from settlement.domain.feed.events import (
    AUDITED_FIELDS,
    EVENT_TYPES,
    EventFilter,
    EventSource,
    FeedEvent,
    FeedPage,
    FeedPosition,
)
from settlement.domain.settling.fee_lines import with_commission

# The most that one read looks at.
MAX_SEALS, MAX_ROWS = 20_000, 10_000
# A place is its source's number, and then the row's own, in so many bits.
_ROW_BITS = 56
_AUDITED = [type for type in EVENT_TYPES if type.partition(".")[0] in AUDITED_FIELDS]


def _object(columns: str, **computed: str) -> str:
    """Only what is named here is told, so a new column never leaks."""
    fields = {name: name for name in columns.split()} | computed
    return f"jsonb_build_object({', '.join(f'{name!r}, {value}' for name, value in fields.items())})"


_SETTLEMENT = _object(
    "order_id seller_id line_id reference currency gross seller_discount platform_discount platform_fee tax "
    "reserve seller_amount prepaid return_shipping settlement_date further"
)
_PAYOUT = _object("payout_id run_id seller_id currency gross amount", withheld="income_tax + local_tax")
_ADJUSTMENT = _object("kind adjustment_id order_id seller_id currency seller_amount")
_INVOICE = _object(
    "number amends seller_id currency taxable_fee vat untaxed_fee", month="to_char(month, 'YYYY-MM')"
)
# A partial index has this very condition.
_OTHER_ENTRIES = f"""(
    select * from ledger_entries e where batch_id = sealed.batch_id and not {ABOUT_A_SALE} offset 0
) e"""

# An id must come out the same when a thing is booked again after a restore, so no key has a time, or a row's place
# among others. Nor may it come out the same for another thing, so a number that can be used again never stands alone.
_SETTLEMENT_KEY = """case when kind = 'correction' then json_build_array(order_id, seller_id, line_id, seller_amount, (
    select count(*) from settlements t
    where (t.order_id, t.seller_id, t.line_id, t.kind) = (e.order_id, e.seller_id, e.line_id, e.kind) and t.step < e.step
)) else json_build_array(order_id, seller_id, line_id, reference, turn, gross) end"""
# A hold is the exception. Only its time tells a new one from a lost one, and to be told of one twice does no harm.
_AUDIT_KEY = """case
    when action like 'hold.%%' then json_build_array(subject, id, extract(epoch from recorded_at))
    when action like 'proposal.%%' then json_build_array(subject, (
        select json_build_array(kind, subject, summary, md5(change::text)) from proposals
        where id = split_part(e.subject, '/', 2)::bigint
    ))
    else json_build_array(subject)
end"""


class _Source(NamedTuple):
    rows: str  # those of one batch, each with a number `n` that is above zero and never changes
    event: str  # of such a row: its natural key, type, seller, time and data
    joins: str = ""


def _numbered(table: str, order: str) -> str:
    batch = f"select * from {table} where batch_id = sealed.batch_id offset 0"
    return f"select *, row_number() over (order by {order}) as n from ({batch}) batch"


_SOURCES = {
    EventSource.STEPS: _Source(
        "select *, id as n from saga_steps where batch_id = sealed.batch_id",
        "event_id::text, type, null::text, occurred_at, data",
    ),
    EventSource.SETTLEMENTS: _Source(
        _numbered("settlements", "order_id, seller_id, line_id, step, kind, reference"),
        f"""{_SETTLEMENT_KEY}::text, 'settlement.' || kind, seller_id, occurred_at, {_SETTLEMENT}""",
    ),
    # Unmarking reverses each mark, and bears its date. It is told once, as of when it was done.
    EventSource.PAYOUTS: _Source(
        f"""
        select *, entry_no + 1 as n, source_key like '%%/reversal' as unmarked from {_OTHER_ENTRIES}
        where source_key like 'payout/%%' and (source_key not like '%%/paid/%%reversal' or (
            select kind from ledger_entries where source_key = replace(e.source_key, '/paid/', '/returned/')
        ) is null)
        """,
        f"""source_key, 'payout.' || case when e.unmarked then 'unmarked' else {key_part(3)} end, seller_id,
            case when e.unmarked then (select recorded_at from batches where id = e.batch_id) else occurred_at end,
            {_PAYOUT}""",
        f"cross join lateral (select * from payouts where payout_id = {key_part(2)} offset 0) p",
    ),
    # Whatever else changes what a seller has, so a new kind of charge or credit needs nothing here.
    EventSource.ADJUSTMENTS: _Source(
        f"""
        select *, ((entry_no + 1)::bigint << 24) + first as n from {_OTHER_ENTRIES}, lateral (
            select seller_id, currency, min(position) as first, -sum(amount) as seller_amount from postings
            where (batch_id, entry_no) = (e.batch_id, e.entry_no) and account in ('seller_payable', 'seller_reserve')
            group by 1, 2 having sum(amount) <> 0
        ) p where source_key not like 'payout/%%'
        """,
        f"""json_build_array(source_key, seller_id, seller_amount)::text, 'adjustment.booked', seller_id,
            occurred_at, {_ADJUSTMENT}""",
        """left join lateral (
            select adjustment_id, order_id from adjustments where source_key = e.source_key offset 0
        ) a on true""",
    ),
    EventSource.INVOICES: _Source(
        _numbered("invoices", "number"),
        f"""json_build_array(number, seller_id, currency, taxable_fee, vat, untaxed_fee)::text, 'invoice.issued',
            seller_id, issued_at, {_INVOICE}""",
    ),
    EventSource.AUDIT: _Source(
        "select *, id as n from audit_records where batch_id = sealed.batch_id",
        f"""{_AUDIT_KEY}::text, action, details ->> 'seller_id', recorded_at,
            case when action = any(%(audited)s::text[]) then {_object("subject details")} end""",
    ),
}


def _events_of(source: EventSource) -> str:
    """`data` is null, and is not worked out, for a row that is not wanted."""
    (rows, event, joins), base = _SOURCES[source], source << _ROW_BITS
    return f"""
        select {base}::bigint + n as place, key collate "C", type collate "C", occurred_at, case
            when type like any(%(patterns)s::text[]) and (%(seller)s::text is null or seller_id = %(seller)s)
            then data
        end as data
        from (
            select n, {event} from (
                select * from ({rows}) batch where sealed.number > %(seal)s or n > %(place)s::bigint - {base}
                order by n limit %(most)s
            ) e {joins}
        ) source (n, key, type, seller_id, occurred_at, data)
    """


class PostgresEventFeed(PostgresStore):
    def end(self) -> FeedPosition:
        return FeedPosition(self.tx.value(select(func.coalesce(func.max(seals.c.number), 0))) + 1)

    def fingerprint(self, position: FeedPosition) -> str | None:
        last_read = position.seal if position.place else position.seal - 1
        if last_read < 1:
            return ""
        hash: bytes | None = self.tx.value(select(seals.c.hash).filter_by(number=last_read))
        return None if hash is None else hash[:6].hex()

    def read(self, wanted: EventFilter, after: FeedPosition, limit: int, bounded: bool = True) -> FeedPage:
        end = self.end()
        stop = min(end, FeedPosition(max(after.seal, 1) + MAX_SEALS)) if bounded else end
        # A lateral join is a nested loop, and a union in it runs part by part. So the rows come in order
        # with no sort, and the work stops once the page is full.
        rows = self.tx.rows(
            f"""
            select * from (
                select number, events.*, row_number() over () as seen from (
                    select number, batch_id from seals where number >= %(seal)s and number < %(stop)s
                    order by number offset 0
                ) sealed, lateral ({" union all ".join(map(_events_of, wanted.sources))} offset 0) events limit %(most)s
            ) looked_at where data is not null or seen = %(most)s limit %(limit)s
            """,
            **after._asdict(),
            stop=stop.seal,
            most=MAX_ROWS,
            limit=limit,
            patterns=[pattern.replace("*", "%") for pattern in wanted.patterns],
            seller=wanted.seller_id,
            audited=_AUDITED,
        )
        cut_short = bool(rows) and (len(rows) == limit or rows[-1].seen == MAX_ROWS)
        reached = FeedPosition(rows[-1].number, rows[-1].place) if cut_short else max(after, stop)
        return FeedPage([_event(row) for row in rows if row.data is not None], reached, reached < end)


def _event(row: Any) -> FeedEvent:
    source, data = row.place >> _ROW_BITS, row.data
    if source == EventSource.AUDIT:
        subject, told, id_type = AUDITED_FIELDS[row.type.partition(".")[0]]
        data = {name: data["details"].get(name) or None for name in told}
        data[subject] = id_type(row.data["subject"].partition("/")[2])
    elif source == EventSource.SETTLEMENTS:
        fees = with_commission(data["platform_fee"], data["tax"], lines_in(data.pop("further")))
        data["fees"] = [fee._asdict() for fee in fees]
    id = row.key if source == EventSource.STEPS else event_id(row.type, row.key)
    return FeedEvent(id, row.type, data.get("order_id"), row.occurred_at, data)
