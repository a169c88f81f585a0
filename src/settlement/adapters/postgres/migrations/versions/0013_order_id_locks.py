"""Locks on order ids, so that a checkout and an outside report cannot both take one."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    run_sql(LOCKS)


# Advisory locks would not do: a file takes a million, and they live in a small table in memory.
# An insert waits for any open transaction that has inserted the same key, even if it has deleted it again.
LOCKS = """
create unlogged table order_id_locks (order_id text collate "C" primary key)
    with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);

create function lock_order_ids(ids text[]) returns void language plpgsql set enable_seqscan = off as $$
declare
    taken tid[];
begin
    with inserted as (
        insert into order_id_locks select distinct id collate "C" from unnest(ids) id order by 1 returning ctid
    )
    select array_agg(ctid) into taken from inserted;
    delete from order_id_locks where ctid = any(taken);
end $$;
"""
