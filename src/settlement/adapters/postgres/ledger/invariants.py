"""What must hold of the ledger and the audit log, checked from the rows and not by the triggers."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from settlement.adapters.postgres.database import Transaction
from settlement.adapters.postgres.ledger.sealer import BATCH_DIGEST, GENESIS, link
from settlement.application.ports.invariants import MAX_VIOLATIONS_SHOWN, Invariant
from settlement.domain.errors import Phrase
from settlement.domain.ledger import Account


class Snapshot(Protocol):
    tx: Transaction


def sql_invariant(name: Phrase, violations: str, **parameters: object) -> Invariant[Snapshot]:
    """`violations` selects one text for each place where the invariant is broken."""

    def run(snapshot: Snapshot) -> list[str]:
        sql = f"select * from ({violations}) v limit {MAX_VIOLATIONS_SHOWN}"
        return list(snapshot.tx.column(sql, **parameters))

    return Invariant(name, run)


class _Seal(NamedTuple):
    number: int
    batch_id: int
    hash: bytes
    digest: bytes | None  # of the batch as it is now


def _broken_links(snapshot: Snapshot) -> Iterator[str]:
    previous, expected = GENESIS, 1
    sql = f"select seals.*, {BATCH_DIGEST} as digest from seals left join batches b on b.id = batch_id"
    for seal in snapshot.tx.stream_records(_Seal, f"{sql} order by number"):
        if seal.number != expected:
            yield f"seal {expected} is missing"
        elif seal.digest is None or seal.hash != link(previous, seal.number, seal.batch_id, seal.digest):
            yield f"batch {seal.batch_id} (seal {seal.number}) was changed after it was sealed"
        previous, expected = seal.hash, seal.number + 1


def _checkpoint_invariant(name: Phrase, view: str, columns: str) -> Invariant[Snapshot]:
    return sql_invariant(
        name,
        f"""
        select concat_ws(' ', {columns}) || ' is off by ' || sum(amount)
        from (
            select {columns}, amount from {view}
            union all
            select {columns}, -amount from postings left join ledger_entries using (batch_id, entry_no)
        ) sides
        group by {columns} having sum(amount) <> 0
        """,
    )


LEDGER_INVARIANTS = [
    sql_invariant(
        Phrase("Every ledger entry has postings, and they balance"),
        """
        select coalesce(source_key, 'postings ' || batch_id || '.' || entry_no || ' without an entry')
            || coalesce(': off by ' || total || ' ' || currency, ': no postings')
        from ledger_entries e full join (
            select batch_id, entry_no, currency, sum(amount) as total from postings group by 1, 2, 3
        ) p using (batch_id, entry_no)
        where source_key is null or total is distinct from 0
        """,
    ),
    sql_invariant(
        Phrase("Every posting is on a known account, and a seller's has its seller and date"),
        """
        select 'entry ' || batch_id || '.' || entry_no || ' on ' || account from postings
        where account <> all(%(accounts)s::text[])
            or account in ('seller_payable', 'seller_reserve') and (seller_id = '' or due_on is null)
        """,
        accounts=[account.value for account in Account],
    ),
    _checkpoint_invariant(
        Phrase("Balances equal their postings"), "balances", "account, seller_id, currency"
    ),
    _checkpoint_invariant(
        Phrase("Day totals equal their postings"),
        "day_totals",
        "business_day, period, kind, account, currency, fee_name",
    ),
    sql_invariant(
        Phrase("Sellers' monthly totals equal their postings"),
        """
        select concat_ws(' ', seller_id, currency, period, account) from (
            select seller_id, currency, period, account, sum(amount), min(first_batch), max(last_batch)
            from seller_periods group by 1, 2, 3, 4
        ) kept full join (
            select seller_id, currency, period, account, sum(amount), min(batch_id), max(batch_id)
            from postings join ledger_entries using (batch_id, entry_no)
            where account in ('seller_payable', 'seller_reserve') group by 1, 2, 3, 4
        ) posted using (seller_id, currency, period, account)
        where (kept.sum, kept.min, kept.max) is distinct from (posted.sum, posted.min, posted.max)
        """,
    ),
    sql_invariant(
        Phrase("Every batch is sealed, or queued for it"),
        """
        select 'batch ' || id from (
            select id from batches union select batch_id from audit_records
            union select batch_id from ledger_entries
        ) known
        where exists (select from seals where batch_id = id)
            = exists (select from unsealed_batches where batch_id = id)
        """,
    ),
    Invariant(Phrase("The hash chain over the audit log and the ledger is whole"), _broken_links),
    sql_invariant(
        Phrase("The database's guards are switched on"),
        """
        select 'trigger ' || tgname || ' on ' || tgrelid::regclass || ' is off' from pg_trigger
        where not tgisinternal and tgenabled in ('D', 'R')
            and pg_table_is_visible(tgrelid)
        union all select 'fsync is off' where current_setting('fsync') = 'off'
        """,
    ),
    sql_invariant(
        Phrase("Every event that the relay gave up on is a dead letter"),
        """
        select 'outbox row ' || id from outbox o where status = 'DEAD_LETTER'
            and not exists (select from dead_letters where outbox_id = o.id and status = 'open')
        """,
    ),
]
