"""Claims on the postings of sellers' payables.

A row for every posting would make a draft as slow as writing the ledger again. So each committed
batch is gathered once, and a seller's postings in one gathering are claimed as a bundle. A bundle
is broken into its postings only when they must be told apart.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

from sqlalchemy import delete

from settlement.adapters.postgres.database import array_of, as_json
from settlement.adapters.postgres.ledger.entries import ABOUT_A_SALE, key_part, keys_under
from settlement.adapters.postgres.payouts.rows import IDS, among, packed
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import payout_items
from settlement.domain.payouts.payouts import Payout
from settlement.domain.payouts.rules import UNCLAIMED, Payee, Portion
from settlement.domain.payouts.sellers import HoldTarget
from settlement.domain.settling.sales import SaleKey

ITEMS_LOCK = "payout items"

_COPIED = (
    "gathering, amount, batch_id, entry_no, position, first_due, last_due, sandbox,"
    " seller_id, currency, order_id, line_id"
)
_SINCE_LAST_GATHERING = """
    select batch_id from seals where number > (
        select coalesce((select sealed_through from gatherings order by id desc limit 1), 0)
    )
    union all
    select batch_id from unsealed_batches
"""
UNGATHERED_BATCHES = f"""array(
    select batch_id from ({_SINCE_LAST_GATHERING}) committed
    where not exists (select from gathered_batches g where g.batch_id = committed.batch_id)
)"""
# Those of the bundle `i`.
BUNDLED_POSTINGS = """lateral (
    select * from payable_postings p
    where (seller_id, currency) = (i.seller_id, i.currency) and due_on between i.first_due and i.last_due
        and (select gathering from gathered_batches where batch_id = p.batch_id) = i.gathering
    offset 0
)"""
_UNSENT = """(
    payout_id is null
    or payout_id = any(array(select payout_id from payouts where status in ('draft', 'approved')))
)"""

# The items `i` that stand for what the payout has freed, `r`. A bundle may have been broken since.
_FREED = """
    select i.ctid as place, i.payout_id, i.amount from payout_items i
    where (seller_id, currency) = (%(seller_id)s, %(currency)s) and not released and exists (
        select from payout_items r
        where r.payout_id = %(payout_id)s and r.released and r.gathering = i.gathering
            and i.first_due between r.first_due and r.last_due
            and (r.batch_id is null or (r.batch_id, r.entry_no, r.position, r.amount)
                is not distinct from (i.batch_id, i.entry_no, i.position, i.amount))
    )
"""


def _names_of(payout: Payout) -> dict[str, str]:
    return {"payout_id": payout.payout_id, "seller_id": payout.seller_id, "currency": payout.currency}


def _part_of_sale_key(place: int) -> str:
    return f"case when {ABOUT_A_SALE} then {key_part(place)} end"


class PostgresItems(PostgresStore):
    def lock(self) -> None:
        self.wait_for_turn(ITEMS_LOCK)

    def due(self, day: date, held_orders: Collection[HoldTarget]) -> dict[Payee, list[Portion]]:
        self.tx.execute("set local work_mem = '32MB'")
        self._gather(min(day, self.clock.today()))
        self._break_bundles(day, {target.seller_id for target in held_orders})
        rows = self.tx.rows(
            f"""
            select i.seller_id, currency, sandbox, payout_id, held.order_id,
                case when held.order_id is not null then line_id end as line_id, sum(amount)::bigint as amount
            from payout_items i
                left join json_to_recordset(%(held)s) held(seller_id text, order_id text) using (seller_id, order_id)
            where {_UNSENT} and last_due <= %(day)s
            group by 1, 2, 3, 4, 5, 6 order by 1, 2, 3
            """,
            held=as_json([target._asdict() for target in held_orders]),
            day=day,
        )
        due = defaultdict(list)
        for row in (each._mapping for each in rows):
            payee = Payee(row["seller_id"], row["currency"], row["sandbox"])
            sale = SaleKey(row["order_id"], payee.seller_id, row["line_id"]) if row["order_id"] else None
            due[payee].append(Portion(row["amount"], row["payout_id"] or UNCLAIMED, sale))
        return dict(due)

    def claim(self, payouts: Mapping[Payee, str], day: date, but: Collection[SaleKey]) -> None:
        # Look-ups in JSON objects, since a join on rows that have no statistics yet may be planned as a loop.
        self.tx.execute(
            """
            with given as materialized (select %(payouts)s::jsonb as payouts, %(but)s::jsonb as but)
            update payout_items set payout_id = payouts ->> concat(seller_id, E'\\t', currency, E'\\t', sandbox::int)
            from given
            where payout_id is null and last_due <= %(day)s
                and payouts ? concat(seller_id, E'\\t', currency, E'\\t', sandbox::int)
                and (order_id is null or not but ? concat(order_id, E'\\t', seller_id, E'\\t', line_id))
            """,
            payouts=as_json({f"{p.seller_id}\t{p.currency}\t{p.sandbox:d}": id for p, id in payouts.items()}),
            but=as_json({f"{key.order_id}\t{key.seller_id}\t{key.line_id}": None for key in but}),
            day=day,
        )

    def carry(self, payout: Payout, amount: int) -> None:
        # The two rows cancel out, and stand for no posting. Having a batch, they are not broken as bundles.
        self.tx.execute(
            """
            insert into payout_items (gathering, batch_id, seller_id, currency, first_due, last_due, sandbox, amount, payout_id)
            select 0, 0, %(seller_id)s, %(currency)s, due_on, due_on, sandbox, sides.*
            from payout_runs, (values (%(amount)s::bigint, %(payout_id)s), (-%(amount)s::bigint, null)) sides, (
                select least(%(day)s, min(first_due)) as due_on from payout_items
                where (seller_id, currency) = (%(seller_id)s, %(currency)s) and payout_id is null
            ) earliest
            where run_id = %(run_id)s
            """,
            run_id=payout.run_id,
            seller_id=payout.seller_id,
            currency=payout.currency,
            day=payout.day,
            payout_id=payout.payout_id,
            amount=amount,
        )

    def orders_due(self, day: date) -> list[str]:
        """The orders behind the items that `due` counts. The caller holds the lock."""
        self._gather(min(day, self.clock.today()))
        orders = self.tx.value(
            f"""
            with unsent as materialized (select * from payout_items where {_UNSENT} and first_due <= %(day)s)
            select json_agg(order_id) from (
                select order_id from unsent where order_id is not null
                union
                select {key_part(2)} collate "C"
                from unsent i join gathered_batches g using (gathering)
                    join postings p on (p.batch_id, p.seller_id, p.currency) = (g.batch_id, i.seller_id, i.currency)
                    join ledger_entries e on (e.batch_id, e.entry_no) = (p.batch_id, p.entry_no)
                where i.batch_id is null and account = 'seller_payable' and {ABOUT_A_SALE}
                    and due_on between first_due and least(last_due, %(day)s)
            ) orders
            """,
            day=day,
        )
        return list(orders or ())

    def unsent_holding(self, keys: Collection[SaleKey]) -> list[str]:
        """The drafted and approved payouts that have claimed a posting of these sales."""
        unsent = (
            f"select payout_id from payouts where status in ('draft', 'approved') and seller_id = any({IDS})"
        )
        if not (payout_ids := self.tx.column(unsent, ids=packed({key.seller_id for key in keys}))):
            return []
        sql = f"""
            select distinct payout_id from payout_postings join (
                select e.* from json_array_elements_text(%(prefixes)s) prefix,
                    lateral (select batch_id, entry_no from ledger_entries where {keys_under("prefix")} offset 0) e
            ) entries using (batch_id, entry_no)
            where payout_id = any({IDS}) order by 1
        """
        return list(
            self.tx.column(sql, ids=packed(payout_ids), prefixes=as_json([key.ledger_prefix for key in keys]))
        )

    def forget_freed(self, payout_ids: Collection[str]) -> None:
        freed = among(payout_items.c.payout_id, payout_ids) & payout_items.c.released
        self.tx.execute(delete(payout_items).where(freed))

    def free(self, payout_ids: Collection[str]) -> None:
        self.tx.execute(
            f"""
            with released as (
                update payout_items set released = true where payout_id = any({IDS}) and not released returning *
            )
            insert into payout_items ({_COPIED}) select {_COPIED} from released
            """,
            ids=packed(payout_ids),
        )

    def taken_from(self, payout: Payout) -> dict[str, int]:
        sql = (
            f"select payout_id, sum(amount)::bigint from ({_FREED}) f where payout_id is not null group by 1"
        )
        return dict(self.tx.rows(sql, **_names_of(payout)))

    def reclaim(self, payout: Payout) -> int:
        sql = f"""
            with claimed as (
                update payout_items set payout_id = %(payout_id)s
                where ctid = any(array(select place from ({_FREED}) f where payout_id is null)) returning amount
            )
            select coalesce(sum(amount), 0) from claimed
        """
        claimed = int(self.tx.value(sql, **_names_of(payout)))
        self.forget_freed([payout.payout_id])
        return claimed

    def _gather(self, bundled_through: date) -> None:
        """A committed batch is either sealed or queued for it, so one statement misses none.

        This transaction's own batch is passed over, as it may still grow.
        """
        new = self.tx.row(
            f"""
            with new as materialized (
                {_SINCE_LAST_GATHERING} where writer <> pg_current_xact_id()
            ), gathering as (
                insert into gatherings (sealed_through) select coalesce(max(number), 0) from seals returning id
            ), gathered as (
                insert into gathered_batches select batch_id, id from new, gathering
                on conflict do nothing returning batch_id
            )
            select id, (select json_agg(batch_id) from gathered) as batch_ids from gathering
            """
        )
        if new.batch_ids:
            self.tx.execute(
                """
                insert into payout_items (gathering, seller_id, currency, first_due, last_due, amount)
                select %(gathering)s, seller_id, currency, min(due_on), max(due_on), sum(amount)
                from payable_postings where batch_id = any(%(batches)s::bigint[])
                group by seller_id, currency, greatest(due_on, %(day)s)
                """,
                gathering=new.id,
                batches=array_of(new.batch_ids),
                day=bundled_through,
            )

    def _break_bundles(self, day: date, with_held_sales: Collection[str]) -> None:
        """Those that are only partly due by `day`, and those that may hold a held or a sandbox sale."""
        broken = self.tx.rows(
            f"""
            delete from payout_items i
            where {_UNSENT} and batch_id is null and (
                first_due <= %(day)s and last_due > %(day)s or seller_id = any({IDS})
                or (select true from sales s where origin = 'sandbox' and s.seller_id = i.seller_id limit 1)
            )
            returning gathering, seller_id, currency, first_due, last_due, payout_id
            """,
            day=day,
            ids=packed(with_held_sales),
        )
        if not broken:
            return
        bundles = defaultdict(list)
        for bundle in broken:
            bundles[f"{bundle.gathering}\t{bundle.seller_id}\t{bundle.currency}"].append(bundle._asdict())
        self.tx.execute(
            f"""
            insert into payout_items ({_COPIED}, payout_id)
            select gathering, p.amount, p.batch_id, p.entry_no, p.position, due_on, due_on,
                coalesce((
                    select origin = 'sandbox' from sales s
                    where (s.order_id, s.seller_id, s.line_id) = (e.order_id, p.seller_id, e.line_id)
                ), false),
                seller_id, currency, e.order_id, e.line_id, b.payout_id
            from gathered_batches g,
                lateral (
                    select * from payable_postings where batch_id = g.batch_id and seller_id = any({IDS}) offset 0
                ) p,
                jsonb_to_recordset(%(bundles)s::jsonb -> concat_ws(E'\\t', gathering, seller_id, currency))
                    as b(first_due date, last_due date, payout_id text),
                lateral (
                    select {_part_of_sale_key(2)} as order_id, {_part_of_sale_key(5)} as line_id
                    from ledger_entries e where (batch_id, entry_no) = (p.batch_id, p.entry_no) offset 0
                ) e
            where gathering = any(%(gatherings)s::bigint[]) and due_on between b.first_due and b.last_due
            """,
            ids=packed({bundle.seller_id for bundle in broken}),
            gatherings=array_of({bundle.gathering for bundle in broken}),
            bundles=as_json(bundles),
        )
