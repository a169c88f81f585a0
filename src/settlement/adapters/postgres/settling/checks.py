"""What must hold between sales, refunds, settlement rows and the ledger, and the figures to recompute a sale from."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

from settlement.adapters.postgres.database import Transaction
from settlement.adapters.postgres.ledger.entries import LEDGER_PREFIX, ROWS_ENTRY_KEY, keys_under
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.settling.bulk import (
    SAME_LINE,
    as_booked,
    count_standing,
    picker,
    stands,
    with_earlier_sale,
)
from settlement.adapters.postgres.settling.contracts import load_terms
from settlement.adapters.postgres.settling.fee_lines import lines_in
from settlement.application.ports.clock import Clock
from settlement.application.ports.operations import Days
from settlement.application.settling.ports import SaleFigures
from settlement.domain.errors import Phrase
from settlement.domain.settling.fee_lines import added_up
from settlement.domain.settling.sales import SaleKey
from settlement.domain.settling.split import PARTS, Split
from settlement.domain.settling.tenders import RefundFigures

_IN_DAYS = "(completed_at >= %(start)s and completed_at < %(end)s or recorded_at >= %(start)s and recorded_at < %(end)s)"
_SALES_OF_DAYS = f"""(
    select * from sales where {_IN_DAYS}
    union all
    select found.* from (
        select order_id, seller_id, line_id from refunds where {_IN_DAYS}
        union
        select order_id, seller_id, line_id from settlements
        where recorded_at >= %(start)s and recorded_at < %(end)s
            and not (kind = 'sale' and occurred_at >= %(start)s and occurred_at < %(end)s)
    ) k, lateral (select * from sales where {SAME_LINE} and not {_IN_DAYS} offset 0) found
)"""
_SUMS = ", ".join(f"coalesce(sum({part}), 0)::bigint as {part}" for part in PARTS)


def _posted(condition: str) -> str:
    return f"coalesce(sum(amount) filter (where {condition}), 0)"


def _on(account: str) -> str:
    return _posted(f"account = '{account}' and p.seller_id = k.seller_id")


_LEDGER_AGREES = f"""
    k.voided_at is null and booked.has_sale and case when origin = 'paid_elsewhere'
        then booked.latest[1] = 0 and posted.postings = 0
        else posted.strays = 0
            and posted.funding + posted.prepaid = booked.gross - booked.seller_discount - booked.platform_discount
            and posted.prepaid = case when origin = 'reported' then booked.prepaid else 0 end
            and posted.discount = booked.platform_discount
            and posted.fee = -booked.platform_fee and posted.vat = -booked.tax
            and posted.reserve + posted.payable = -booked.reserve - booked.seller_amount
            and posted.reserve = case
                when booked.reserve = 0 or exists (select from reserves where {SAME_LINE} and released) then 0
                else -booked.reserve end
        end
"""
_PRICED = (
    "amount",
    "seller_discount",
    "platform_discount",
    "prepaid",
    "refund_rule",
    "category",
    "payment_method",
)
_SELECTED = {
    **{f"booked_{part}": f"booked.{part}" for part in PARTS},
    **{name: f"k.{name}" for name in (*SaleKey._fields, *_PRICED)},
    "refunded": "returned.refunded",
    "refunds": "returned.refunds",
    "terms_id": "booked.latest[2]",
    "ledger_agrees": _LEDGER_AGREES,
    "booked_further": "booked.further",
    "posted_further": "posted.further",
}
# The one query behind reconciliation: each sale beside the totals of its refunds, rows and postings.
_FIGURES = f"""
select {", ".join(_SELECTED.values())}
from {{sales}} k,
    lateral (
        select coalesce(sum(amount), 0)::bigint as refunded,
            json_agg(json_build_array({", ".join(RefundFigures._fields)}) order by completed_at, refund_id)
                filter (where k.prepaid > 0 or return_shipping > 0) as refunds
        from refunds where {SAME_LINE} and voided_at is null
    ) returned,
    lateral (
        select {_SUMS}, max(array[step, terms_id]) as latest, bool_or(kind = 'sale') as has_sale,
            json_agg(further) filter (where further is not null) as further
        from settlements where {SAME_LINE}
    ) booked,
    lateral (
        select count(*) as postings, count(*) filter (where currency <> k.currency) as strays,
            {_posted("account = case when origin = 'reported' then 'gateway_receivable' else 'buyer_funds' end")} as funding,
            {_posted("account = 'prepaid'")} as prepaid,
            {_on("discount_expense")} as discount, {_on("fee_revenue")} as fee, {_on("vat_payable")} as vat,
            {_on("seller_reserve")} as reserve, {_on("seller_payable")} as payable,
            json_agg(json_build_array(
                fee_name, -amount * (account = 'fee_revenue')::int, -amount * (account = 'vat_payable')::int
            )) filter (where fee_name <> '') as further
        from (select batch_id, entry_no from ledger_entries where {keys_under(LEDGER_PREFIX)} offset 0) e,
            lateral (select * from postings where batch_id = e.batch_id and entry_no = e.entry_no offset 0) p
    ) posted
"""


def stream_figures(tx: Transaction, clock: Clock, days: Days | None) -> Iterator[SaleFigures]:
    if days is None:
        rows = tx.stream(_FIGURES.format(sales="sales"))
    else:
        start = clock.start_of(days.first) if days.first else datetime.min.replace(tzinfo=UTC)
        end = clock.start_of(min(days.last, date(9999, 1, 1)) + timedelta(days=1))
        rows = tx.stream(_FIGURES.format(sales=_SALES_OF_DAYS), start=start, end=end)
    known = load_terms(tx, ())
    columns = list(_SELECTED)
    key_of, booked_of = (
        picker(SaleKey._fields, columns),
        picker([f"booked_{p}" for p in PARTS], columns),
    )
    priced_of = picker((*_PRICED, "refunded"), columns)
    rest_of = picker(("terms_id", "ledger_agrees", "booked_further", "posted_further", "refunds"), columns)
    for row in rows:
        id, agrees, of_rows, posted, listed = rest_of(row)
        refunds = list(map(RefundFigures._make, listed)) if listed else ()
        terms = None if id is None else known.get(id) or load_terms(tx, [id])[id]
        further = added_up(line for lines in of_rows for line in lines_in(lines)) if of_rows else ()
        if of_rows or posted:
            agrees = agrees and further == added_up(lines_in(posted))
        booked = Split._make((*booked_of(row), further))
        yield SaleFigures._make(
            (SaleKey._make(key_of(row)), *priced_of(row), refunds, terms, booked, bool(agrees))
        )


_NAME = "'order ' || order_id || ', seller ' || seller_id || ', line ' || line_id"

SETTLING_INVARIANTS = [
    sql_invariant(
        Phrase("Every settlement row adds up, and has its recorded sale or refund"),
        f"""
        select concat('order ', t.order_id, ', seller ', t.seller_id, ', line ', t.line_id, ': ', t.kind, ' ', reference)
        from settlements t left join sales s using (order_id, seller_id, line_id) {with_earlier_sale("t")}
        where gross <> t.seller_discount + platform_fee + tax + reserve + seller_amount
            or {as_booked("currency")} is distinct from t.currency
            or t.kind in ('refund', 'refund_reversal') and not exists (
                select from refunds r where (r.order_id, r.seller_id, r.line_id, r.refund_id)
                    = (t.order_id, t.seller_id, t.line_id, t.reference)
            )
        """,
    ),
    sql_invariant(
        Phrase("Each sale has one settlement, its rows are numbered in turn, and refunds stay within it"),
        f"""
        select {_NAME} from settlements group by order_id, seller_id, line_id
        having {count_standing("sale")} <> ((array_agg(kind order by step desc))[1] <> 'sale_reversal')::int
            or max(step) + 1 <> count(*) or sum(gross - return_shipping) < 0 or sum(prepaid) < 0
        """,
    ),
    sql_invariant(
        Phrase("Every ledger entry about a sale has a settled sale"),
        f"""
        select source_key from ledger_entries
        where source_key like 'order/%%' and split_part(source_key, '/', 3) = 'sale' and not exists (
            select from settlements k where {LEDGER_PREFIX}
                = array_to_string((string_to_array(source_key, '/'))[1:5], '/') || '/'
        )
        """,
    ),
    sql_invariant(
        Phrase("Each sale falls due, and its reserve is released, on the days that the ledger has"),
        f"""
        select distinct {_NAME} from (
            select k.order_id, k.seller_id, k.line_id from settlements k
                join ledger_entries e on e.source_key = {ROWS_ENTRY_KEY}
                join postings p on (p.batch_id, p.entry_no) = (e.batch_id, e.entry_no)
                left join reserves r on (r.order_id, r.seller_id, r.line_id) = (k.order_id, k.seller_id, k.line_id)
            where k.kind = 'sale' and {stands("k")} and p.due_on <> case p.account
                when 'seller_payable' then k.settlement_date when 'seller_reserve' then r.release_on end
        ) misdated
        """,
    ),
    sql_invariant(
        Phrase("Every reserve has a release date"),
        f"""
        select {_NAME} from settlements join sales using (order_id, seller_id, line_id)
            left join reserves r using (order_id, seller_id, line_id)
        where reserve > 0 and origin <> 'paid_elsewhere' and r.release_on is null and {stands("settlements")}
        """,
    ),
]
