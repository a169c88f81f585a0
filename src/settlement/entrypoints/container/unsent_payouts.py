"""What settling asks of payouts when it amends a sale."""

from collections.abc import Collection

from settlement.adapters.postgres.unit_of_work import PostgresUnitOfWork
from settlement.application.payouts.holds import move_holds
from settlement.application.payouts.outcomes import lock_payouts
from settlement.application.payouts.runs import raise_versions, void_payouts
from settlement.domain.settling.sales import SaleKey


class DraftedPayouts:
    move_holds = staticmethod(move_holds)

    def lock(self, uow: PostgresUnitOfWork) -> None:
        uow.payout_items.lock()

    def holding(self, uow: PostgresUnitOfWork, keys: Collection[SaleKey]) -> list[str]:
        return uow.payout_items.unsent_holding(keys)

    def void(self, uow: PostgresUnitOfWork, payout_ids: Collection[str], actor: str, reason: str) -> None:
        if payout_ids:
            held = lock_payouts(uow, payout_ids).values()
            raise_versions(uow, void_payouts(uow, dict.fromkeys(held, reason), actor))
