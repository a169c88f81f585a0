"""Invariants for `verify`, and gauges."""

from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.gauges import sql_gauge
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.ledger.reversals import STANDS
from settlement.adapters.postgres.reconciliation.bookings import BOOKINGS_POSTED
from settlement.adapters.postgres.reconciliation.shared_sql import COST, LINE_KEY, WITHDRAWN_REPORTS
from settlement.application.ports.monitor import Gauge
from settlement.domain.errors import Phrase


def _equal_to_ledger(totals: str, amounts: str) -> str:
    return f"""
        select currency || ' is off by ' || sum(amount) from (
            select currency, -amount as amount from day_totals where {totals} union all {amounts}
        ) sides group by currency having sum(amount) <> 0
    """


RECONCILIATION_INVARIANTS = [
    sql_invariant(
        Phrase("The gateway's fees are booked as its lines state them"),
        _equal_to_ledger(
            "kind = 'gateway_fee' and account = 'gateway_fee_expense'",
            f"select currency, {COST} - fee_vat from gateway_lines",
        ),
    ),
    sql_invariant(
        Phrase("The VAT on the gateway's fees is booked as its lines state it"),
        _equal_to_ledger(
            "kind = 'gateway_fee' and account = 'input_vat'", "select currency, fee_vat from gateway_lines"
        ),
    ),
    sql_invariant(
        Phrase("Nothing rests on a withdrawn report or statement alone"),
        f"""
        select 'import/' || i.id from imports i left join gateway_reports r on import_id = i.id
        where withdrawn_at is not null and (
            exists (select from bank_statements where import_id = i.id)
            or exists (select from gateway_spans where report_id = r.id)
            or r.id in (
                select report_id from gateway_lines l where report_id in ({WITHDRAWN_REPORTS})
                    and not exists (select from gateway_sightings where (twin_report, twin_line) = (l.report_id, l.line))
            )
        )
        """,
    ),
    sql_invariant(
        Phrase("Each of the gateway's payouts is booked once"),
        _equal_to_ledger(
            "kind = 'gateway_payout' and account = 'bank'",
            f"""
            select currency, -amount from gateway_lines l
            where kind = 'payout' and not exists (select from bank_matches where transfer = {LINE_KEY} and amount = 0)
            union all
            select split_part(transfer, '/', 2), amount from bank_matches where transfer like 'deposit/%%'
            """,
        ),
    ),
    sql_invariant(
        Phrase("A payout that the bank has shown is paid or returned, as the bank showed it"),
        """
        select transfer from bank_matches left join payouts on payout_id = split_part(transfer, '/', 2)
        where transfer like 'payout/%%'
            and (status = 'returned' or status = 'paid' and transfer not like '%%/return') is not true
        """,
    ),
    sql_invariant(
        Phrase("A discrepancy has a correcting entry exactly if it was resolved with one"),
        f"""
        select 'discrepancy/' || id
        from (select id::text from discrepancies where corrected) d full join (
            select split_part(source_key, '/', 2) as id, count(*) as entries from ledger_entries e
            where kind = 'discrepancy' and {STANDS} group by 1
        ) standing using (id)
        where d.id is null or entries is distinct from 1
        """,
    ),
    BOOKINGS_POSTED,
]


def reconciliation_gauges(database: Database) -> list[Gauge]:
    return [
        sql_gauge(
            database,
            "open_discrepancies",
            "Differences from the gateway's or the bank's records that are still open.",
            """
            select s as label, (select count(*) from discrepancies where status = 'open' and source = s) as value
            from unnest(array['gateway', 'bank']) s
            """,
            "source",
        ),
        sql_gauge(
            database,
            "oldest_open_discrepancy_age_seconds",
            "How long the oldest open discrepancy has been open.",
            "select coalesce(extract(epoch from now() - min(opened_at)), 0) from discrepancies where status = 'open'",
        ),
    ]
