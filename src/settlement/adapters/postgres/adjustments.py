"""Adjustments and opening balances, and what must hold between them, corrections and the ledger."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from fractions import Fraction
from typing import Any

from sqlalchemy import JSON, ColumnElement, Select, cast, func, literal, select, update

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.settling.bulk import insert_all
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import adjustments as table
from settlement.adapters.postgres.tables import opening_balances, opening_days
from settlement.application.adjustments.views import Opened, Proposed
from settlement.application.transactions import batches
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.adjustments.opening import OpeningBalance
from settlement.domain.approval import ApprovalStatus, Review
from settlement.domain.errors import Phrase
from settlement.domain.ledger import Account
from settlement.domain.settling.sales import SaleKey


def _among(column: ColumnElement[str], values: Collection[str]) -> ColumnElement[bool]:
    """As one parameter, since a file may bring more ids than a statement may have parameters."""
    return column.in_(
        select(func.json_array_elements_text(cast(literal(as_json(list(values))), JSON)).collate("C"))
    )


class PostgresAdjustments(PostgresStore):
    def first_open_day(self) -> date:
        day: date = self.tx.value(select(func.first_open_period()))
        return day

    def next_load(self) -> int:
        return int(self.tx.value(select(func.max(table.c.load))) or 0) + 1

    def add(self, adjustments: Sequence[Adjustment], load: int, review: Review) -> None:
        def row_of(adjustment: Adjustment) -> dict[str, object]:
            net, tax = adjustment.net_and_tax
            derived = {"load": load, "source_key": adjustment.source_key, "net": net, "tax": tax}
            return values_of(adjustment) | values_of(review) | derived

        for batch in batches(map(row_of, adjustments)):
            self.tx.execute(insert_all(table, batch))

    def of(self, ids: Collection[str]) -> dict[str, Proposed]:
        found = self._select(select(table).where(_among(table.c.adjustment_id, ids)))
        return {proposed.adjustment.adjustment_id: proposed for proposed in found}

    def page(
        self,
        after: str,
        limit: int,
        *,
        status: ApprovalStatus | None = None,
        seller_id: str | None = None,
        load: int | None = None,
    ) -> list[Proposed]:
        filters = {"status": status, "seller_id": seller_id, "load": load}
        query = select(table).filter_by(**{name: v for name, v in filters.items() if v is not None})
        return self._select(query.where(table.c.adjustment_id > after).order_by("adjustment_id").limit(limit))

    def decide(self, ids: Collection[str], decision: ApprovalStatus, actor: str) -> None:
        chosen = update(table).where(_among(table.c.adjustment_id, ids))
        self.tx.execute(chosen.values(status=decision, decided_by=actor, decided_at=self.clock.now()))

    def known_sellers(self, seller_ids: Collection[str]) -> set[str]:
        sql = """
            select wanted from json_array_elements_text(%(ids)s) wanted
            where exists (select from sellers where seller_id = wanted offset 0)
                or exists (select from settlements where seller_id = wanted offset 0)
                or exists (select from opening_balances where seller_id = wanted offset 0)
        """
        return set(self.tx.column(sql, ids=as_json(list(seller_ids))))

    def _select(self, query: Select[Any]) -> list[Proposed]:
        return [
            Proposed(
                record_of(Adjustment, row, vat_rate=Fraction(row["vat_rate"])),
                row["load"],
                record_of(Review, row),
            )
            for row in (found._mapping for found in self.tx.rows(query))
        ]


class PostgresOpenings(PostgresStore):
    def lock(self) -> None:
        self.wait_for_turn("opening balances")

    def add(self, balances: Sequence[OpeningBalance], as_of: date) -> None:
        rows = [
            values_of(b) | {"source_key": b.source_key, "as_of": as_of, "released": False} for b in balances
        ]
        self.tx.execute(insert_all(opening_balances, rows))

    def of_sellers(self, seller_ids: Collection[str]) -> list[Opened]:
        return self._select(select(opening_balances).where(_among(opening_balances.c.seller_id, seller_ids)))

    def page(self, after: str, limit: int) -> list[Opened]:
        return self._select(
            select(opening_balances)
            .where(opening_balances.c.source_key > after)
            .order_by("source_key")
            .limit(limit)
        )

    def opened_on(self) -> date | None:
        earliest = (select(func.min(t.c.as_of)).scalar_subquery() for t in (opening_balances, opening_days))
        day: date | None = self.tx.value(select(func.least(*earliest)))
        return day

    def keep_day(self, as_of: date) -> None:
        self.tx.execute(opening_days.insert().values(as_of=as_of))

    def refunds_taken_before(self, instant: datetime) -> list[tuple[SaleKey, str]]:
        sql = """
            select order_id, seller_id, line_id, refund_id
            from refunds r join sales s using (order_id, seller_id, line_id)
            where r.completed_at < %(instant)s and r.voided_at is null and s.origin = 'paid_elsewhere' and exists (
                select from settlements t where (t.order_id, t.seller_id, t.line_id, t.kind, t.reference)
                    = (r.order_id, r.seller_id, r.line_id, 'refund', r.refund_id)
            ) order by 1, 2, 3, 4
        """
        return [
            (record_of(SaleKey, row._mapping), row.refund_id) for row in self.tx.rows(sql, instant=instant)
        ]

    def reserves_due(self, day: date, limit: int) -> list[Opened]:
        due = (
            opening_balances.c.account == Account.SELLER_RESERVE,
            ~opening_balances.c.released,
            opening_balances.c.due_on <= day,
        )
        return self._select(select(opening_balances).where(*due).order_by("due_on").limit(limit))

    def mark_released(self, source_keys: Collection[str]) -> None:
        self.tx.execute(
            update(opening_balances)
            .where(_among(opening_balances.c.source_key, source_keys))
            .values(released=True)
        )

    def _select(self, query: Select[Any]) -> list[Opened]:
        return [
            Opened(record_of(OpeningBalance, row._mapping), row.as_of, row.released)
            for row in self.tx.rows(query)
        ]


_POSTED = "ledger_entries join postings using (batch_id, entry_no)"

ADJUSTMENT_INVARIANTS = [
    sql_invariant(
        Phrase("An adjustment is in the ledger, with its amount and VAT, exactly when it is approved"),
        f"""
        select source_key from (
            select source_key, seller_id, currency, account, amount from {_POSTED}
            where kind = 'adjustment' and account in ('seller_payable', 'vat_payable')
            union all
            select source_key, seller_id, currency, part.account,
                part.credit * case direction when 'charge' then 1 else -1 end
            from adjustments, lateral (values ('seller_payable', -net - tax), ('vat_payable', tax)) part(account, credit)
            where status = 'approved'
        ) sides
        group by source_key, seller_id, currency, account having sum(amount) <> 0
        """,
    ),
    sql_invariant(
        Phrase("A load of adjustments or a correction is undecided exactly when one proposal of it waits"),
        """
        select subject from (
            select distinct 'load/' || load as subject, 1 as side from adjustments where status = 'proposed'
            union all
            select 'correction/' || id, 1 from contract_corrections where status = 'proposed'
            union all
            select subject, -1 from proposals
            where status = 'proposed' and kind in ('adjustments', 'opening_balances', 'correction')
        ) sides
        group by subject having sum(side) <> 0
        """,
    ),
    sql_invariant(
        Phrase("Each opening balance is in the ledger, and each opening reserve is held or released once"),
        f"""
        select source_key from (
            select source_key, account, seller_id, currency, due_on, amount from {_POSTED}
            where source_key >= 'opening/' and source_key < 'opening0' and account <> 'opening_balances'
            union all
            select source_key, account, seller_id, currency, due_on,
                case seller_id when '' then -amount else amount end
            from opening_balances
            union all
            select source_key || '/release', part.account, seller_id, currency, due_on, part.credit
            from opening_balances,
                lateral (values ('seller_reserve', -amount), ('seller_payable', amount)) part(account, credit)
            where released
        ) sides
        group by source_key, account, seller_id, currency, due_on having sum(amount) <> 0
        """,
    ),
    sql_invariant(
        Phrase("A correction of contracts has booked rows only if approved, and they equal its totals"),
        """
        select reference || ', seller ' || seller_id from (
            select reference, seller_id, currency, 1 as sales, platform_fee, tax, reserve, seller_amount
            from settlements where kind = 'correction' and reference like 'contracts-%%'
            union all
            select 'contracts-' || c.id, seller_id, currency, 0, amount, tax, 0, -amount - tax
            from contract_corrections c
                join audit_records a on a.subject = 'correction/' || c.id and action = 'correction.booked'
                join ledger_entries using (batch_id) join month_end_fees using (source_key)
            union all
            select 'contracts-' || id, seller_id, currency, -sales, -platform_fee, -tax, -reserve, -seller_amount
            from correction_differences join contract_corrections on id = correction_id
            where booked and status = 'approved'
        ) sides
        group by reference, seller_id, currency
        having (sum(sales), sum(platform_fee), sum(tax), sum(reserve), sum(seller_amount)) <> (0, 0, 0, 0, 0)
        """,
    ),
]
