from collections.abc import Collection, Sequence
from datetime import datetime

from settlement.adapters.postgres.payouts.ids import IDS, packed
from settlement.adapters.postgres.store import Store
from settlement.application.payouts.ports import Pending


class PostgresTransferQueue(Store):
    def add(self, rail: str, payout_ids: Sequence[str]) -> None:
        self.tx.copy(
            "pending_transfers", {"payout_id": "text", "rail": "text"}, ((id, rail) for id in payout_ids)
        )

    def rails(self) -> list[str]:
        return list(self.tx.column("select distinct rail from pending_transfers order by 1"))

    def claim(self, rail: str, due_by: datetime, until: datetime, limit: int) -> list[Pending]:
        rows = self.tx.head_of_queue(
            """
            with due as materialized (
                select payout_id, leased_until is not null as tried from pending_transfers
                where rail = %(rail)s and (leased_until is null or leased_until <= %(due_by)s)
                order by payout_id limit %(limit)s for update skip locked
            )
            update pending_transfers t set leased_until = %(until)s from due where t.payout_id = due.payout_id
            returning t.payout_id, tried, accepted
            """,
            rail=rail,
            due_by=due_by,
            until=until,
            limit=limit,
        )
        return sorted(map(Pending._make, rows))

    def mark_accepted(self, payout_ids: Collection[str]) -> None:
        self.tx.execute(
            f"update pending_transfers set accepted = true where payout_id = any({IDS})",
            ids=packed(payout_ids),
        )

    def remove(self, payout_ids: Collection[str]) -> None:
        self.tx.execute(f"delete from pending_transfers where payout_id = any({IDS})", ids=packed(payout_ids))
