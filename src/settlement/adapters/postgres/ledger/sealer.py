"""Numbers committed batches, chains their hashes, and adds them to the checkpoints.

It finds its work by membership in a queue, never by an id or a time, so a late commit is
only sealed later. Nothing here depends on transaction ids, so it survives a dump and restore.
"""

from hashlib import sha256

from settlement.adapters.postgres.database import Database, Lock, Transaction, array_of

SEAL_BATCHES_AT_ONCE = 200
GENESIS = bytes(32)

# The digest of batch `b`. Stored hashes depend on this text, and no setting of the session
# changes how it writes a value.
BATCH_DIGEST = """
sha256(
    timestamptz_send(b.recorded_at)
    || (select sha256(coalesce(string_agg(
            int4send(entry_no) || timestamptz_send(occurred_at) || date_send(business_day) || date_send(period)
            || convert_to(kind || E'\\n' || source_key || E'\\n', 'UTF8'), '' order by entry_no), ''))
        from ledger_entries where batch_id = b.id)
    || (select sha256(convert_to(coalesce(string_agg(
            concat(entry_no, ',', account, ',', amount, ',', currency, ',', due_on - '2000-01-01', ',', seller_id,
                E'\\t' || nullif(fee_name, '')),
            E'\\n' order by entry_no, position), ''), 'UTF8'))
        from postings where batch_id = b.id)
    || (select sha256(coalesce(string_agg(
            timestamptz_send(recorded_at)
            || convert_to(jsonb_build_array(actor, action, subject, reason, details)::text, 'UTF8'),
            '' order by id), ''))
        from audit_records where batch_id = b.id)
)
"""


def link(previous: bytes, number: int, batch_id: int, digest: bytes) -> bytes:
    return sha256(previous + number.to_bytes(8) + batch_id.to_bytes(8) + digest).digest()


def seal(database: Database) -> bool:
    """Seal some batches, and say whether more may be left. One sealer works at a time."""
    with database.transaction() as tx:
        if not tx.try_lock(Lock.SEALER):
            return False
        batches = tx.rows(
            f"""
            with taken as (
                delete from unsealed_batches
                where batch_id = any(array(select batch_id from unsealed_batches order by 1 limit %(limit)s))
                returning batch_id
            )
            select b.id, {BATCH_DIGEST} as digest from batches b where id = any(array(select * from taken)) order by 1
            """,
            limit=SEAL_BATCHES_AT_ONCE,
        )
        if not batches:
            return False
        last = tx.row("select number, hash from seals order by number desc limit 1")
        number, hash = (last.number, last.hash) if last else (0, GENESIS)
        seals = []
        for batch in batches:
            number += 1
            hash = link(hash, number, batch.id, batch.digest)
            seals.append((number, batch.id, hash))
        tx.copy("seals", {"number": "int8", "batch_id": "int8", "hash": "bytea"}, seals)
        _add_to_checkpoints(tx, [batch.id for batch in batches])
        tx.commit()
    return len(batches) == SEAL_BATCHES_AT_ONCE


def _add_to_checkpoints(tx: Transaction, batch_ids: list[int]) -> None:
    tx.execute(
        """
        with sealed as (
            select p.* from unnest(%(ids)s::bigint[]) id, lateral (
                select business_day, period, kind, seller_id, currency, account, fee_name, amount, id
                from ledger_entries e join postings p using (batch_id, entry_no)
                where e.batch_id = id and p.batch_id = id offset 0
            ) p
        ), by_seller as (
            insert into balance_checkpoints as c
            select seller_id, currency, account, sum(amount) from sealed group by 1, 2, 3
            on conflict (seller_id, currency, account) do update set amount = c.amount + excluded.amount
        ), by_seller_and_period as (
            insert into seller_checkpoints as c
            select seller_id, currency, period, account, sum(amount), min(id), max(id) from sealed
            where account in ('seller_payable', 'seller_reserve') group by 1, 2, 3, 4
            on conflict (seller_id, currency, period, account) do update set amount = c.amount + excluded.amount,
                first_batch = least(c.first_batch, excluded.first_batch),
                last_batch = greatest(c.last_batch, excluded.last_batch)
        )
        insert into day_checkpoints as c (business_day, period, kind, currency, account, fee_name, amount)
        select business_day, period, kind, currency, account, fee_name, sum(amount) from sealed
        group by 1, 2, 3, 4, 5, 6
        on conflict (business_day, period, kind, currency, account, fee_name)
            do update set amount = c.amount + excluded.amount
        """,
        ids=array_of(batch_ids),
    )
