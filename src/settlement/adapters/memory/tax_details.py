from collections.abc import Collection, Mapping
from datetime import date

from settlement.adapters.memory.database import MemoryStore
from settlement.domain.tax_details import ALWAYS, History, TaxDetails


class MemoryTaxDetails(MemoryStore):
    def first_open_month(self) -> date:
        """No month is ever closed in memory."""
        return ALWAYS

    def histories(self, ids: Collection[str]) -> dict[str, History]:
        found = {id: dict(self.tables["tax_details"].get(id, {})) for id in ids}
        for id, history in found.items():
            if seller := self.tables["sellers"].get(id):
                history[seller.tax_details_from or ALWAYS] = TaxDetails.of(seller)
        return {id: history for id, history in found.items() if history}

    def keep(self, histories: Mapping[str, History]) -> None:
        for id, history in histories.items():
            self.tx.put("tax_details", id, {**self.tables["tax_details"].get(id, {}), **history})
