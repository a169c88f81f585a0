from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

from sqlalchemy import Select, delete, func, insert, select, update

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.settling.bulk import KEY_COLUMNS, insert_all
from settlement.adapters.postgres.settling.contracts import (
    load_terms,
    promotion_in,
    store_terms,
    stored_promotion,
    terms_id,
)
from settlement.adapters.postgres.settling.settlements import in_reach
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import contract_corrections as corrections
from settlement.adapters.postgres.tables import correction_differences, correction_queue
from settlement.domain.approval import ApprovalStatus, Review
from settlement.domain.settling.contracts import Contract
from settlement.domain.settling.corrections import SUMMED, ContractCorrection, CorrectionDifference
from settlement.domain.settling.promotions import Agreement, Promotion
from settlement.domain.settling.sales import SaleKey


class PostgresCorrections(PostgresStore):
    def next_id(self) -> int:
        return int(self.tx.value(select(func.max(corrections.c.id))) or 0) + 1

    def put(self, correction: ContractCorrection) -> None:
        # The database refuses an update that so much as names the other columns.
        progress = {name: getattr(correction.review, name) for name in ("status", "decided_by", "decided_at")}
        progress |= {"queued": correction.queued, "done": correction.done}
        if not self.tx.execute(update(corrections).filter_by(id=correction.id).values(progress)):
            store_terms(self.tx, {c.terms for c in correction.contracts if isinstance(c, Contract)})
            row = values_of(correction) | {
                "contracts": _stored(correction.contracts),
                "replaced": _stored(correction.replaced),
            }
            self.tx.execute(insert(corrections).values(values_of(row.pop("review")) | row))

    def read(self, id: int) -> ContractCorrection | None:
        return next(iter(self._select(select(corrections).filter_by(id=id))), None)

    def lock(self, id: int) -> ContractCorrection | None:
        return next(
            iter(self._select(select(corrections).filter_by(id=id).with_for_update(key_share=True))), None
        )

    def page(self, after: int, limit: int | None) -> list[ContractCorrection]:
        return self._select(select(corrections).where(corrections.c.id > after).order_by("id").limit(limit))

    def unfinished(self) -> list[ContractCorrection]:
        c = corrections.c
        unfinished = c.status != ApprovalStatus.REJECTED, c.done.is_distinct_from(c.queued)
        return self._select(select(corrections).where(*unfinished).order_by("id"))

    def reach(self, contracts: Sequence[Agreement]) -> Iterator[SaleKey]:
        reached, parameters = in_reach(contracts)
        sql = f"select {KEY_COLUMNS} from settlements where {reached} order by {KEY_COLUMNS}"
        return map(SaleKey._make, self.tx.stream(sql, **parameters))

    def enqueue(self, correction: ContractCorrection) -> int:
        reached, parameters = in_reach(correction.contracts + correction.replaced)
        sql = f"""
            insert into correction_queue (correction_id, position, {KEY_COLUMNS})
            select %(id)s, row_number() over (order by {KEY_COLUMNS}) - 1, {KEY_COLUMNS} from settlements where {reached}
        """
        return self.tx.execute(sql, id=correction.id, **parameters)

    def queued(self, id: int, start: int, limit: int) -> list[SaleKey]:
        next_up = correction_queue.c.position.between(start, start + limit - 1)
        return self.tx.records(SaleKey, select(correction_queue).filter_by(correction_id=id).where(next_up))

    def drop_queue(self, id: int) -> None:
        self.tx.execute(delete(correction_queue).filter_by(correction_id=id))

    def add_differences(self, id: int, differences: Iterable[CorrectionDifference], *, booked: bool) -> None:
        table = correction_differences
        new = insert_all(table, [values_of(d) | {"correction_id": id, "booked": booked} for d in differences])
        added = {name: table.c[name] + new.excluded[name] for name in SUMMED}
        self.tx.execute(new.on_conflict_do_update(index_elements=table.primary_key, set_=added))

    def differences(self, id: int, *, booked: bool) -> list[CorrectionDifference]:
        query = select(correction_differences).filter_by(correction_id=id, booked=booked)
        return self.tx.records(CorrectionDifference, query.order_by("seller_id", "currency"))

    def _select(self, query: Select[Any]) -> list[ContractCorrection]:
        return [
            record_of(
                ContractCorrection,
                row._mapping,
                contracts=self._contracts(row.contracts),
                replaced=self._contracts(row.replaced),
                review=record_of(Review, row._mapping),
            )
            for row in self.tx.rows(query)
        ]

    def _contracts(self, stored: list[Any]) -> tuple[Agreement, ...]:
        return tuple(
            promotion_in(as_json(each)) if isinstance(each, dict) else self._contract(*each)
            for each in stored
        )

    def _contract(self, seller: str, currency: str, start: str, name: str, id: int, *listed: str) -> Contract:
        return Contract(
            name=name,
            currency=currency,
            terms=load_terms(self.tx, [id])[id],
            seller_id=seller,
            effective_from=date.fromisoformat(start),
            all_categories=listed,
        )


def _stored(contracts: Sequence[Agreement]) -> list[object]:
    """Released databases hold these JSON arrays, so their order is a format."""
    return [
        stored_promotion(c)
        if isinstance(c, Promotion)
        else (
            c.seller_id,
            c.currency,
            c.effective_from.isoformat(),
            c.name,
            terms_id(c.terms),
            *c.all_categories,
        )
        for c in contracts
    ]
