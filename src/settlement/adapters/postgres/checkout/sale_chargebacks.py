"""Chargebacks on reported sales."""

from sqlalchemy import select

from settlement.adapters.postgres.ledger.entries import escaped
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import sale_chargebacks, sales
from settlement.domain.checkout.chargebacks import Chargeback, ChargedBackLine
from settlement.domain.errors import Phrase
from settlement.domain.settling.sales import SaleKey


class PostgresSaleChargebacks(PostgresStore):
    def sales_of(self, order_id: str) -> dict[SaleKey, str]:
        query = select(sales.c.seller_id, sales.c.line_id, sales.c.currency)
        rows = self.tx.rows(query.filter_by(order_id=order_id, voided_at=None))
        return {SaleKey(order_id, row.seller_id, row.line_id): row.currency for row in rows}

    def lock(self, order_id: str, chargeback_id: str) -> Chargeback | None:
        self.wait_for_turn(f"chargebacks/{order_id}")
        row = self.tx.row(select(sale_chargebacks).filter_by(order_id=order_id, chargeback_id=chargeback_id))
        if row is None:
            return None
        return record_of(Chargeback, row._mapping, lines=[ChargedBackLine(**line) for line in row.lines])

    def add(self, chargeback: Chargeback, written_off: int) -> None:
        more = {"lines": [line._asdict() for line in chargeback.lines], "written_off": written_off}
        self.tx.execute(sale_chargebacks.insert().values(values_of(chargeback) | more))

    def close(self, chargeback: Chargeback) -> int:
        it = sale_chargebacks.update().filter_by(
            order_id=chargeback.order_id, chargeback_id=chargeback.chargeback_id
        )
        outcome = it.values(status=chargeback.status, won_at=chargeback.won_at)
        return int(self.tx.value(outcome.returning(sale_chargebacks.c.written_off)))


WRITE_OFFS_BOOKED = sql_invariant(
    Phrase("The platform's part of each chargeback on a reported sale is written off"),
    f"""
    select 'order ' || order_id || ', chargeback ' || chargeback_id from sale_chargebacks
    where written_off <> (
        select coalesce(sum(p.amount), 0) from ledger_entries join postings p using (batch_id, entry_no)
        where source_key = 'order/' || {escaped("order_id")} || '/chargeback/' || {escaped("chargeback_id")}
            and account = 'write_offs'
    )
    """,
)
