from collections.abc import Iterable, Iterator, Sequence
from operator import add

from settlement.adapters.memory.database import Store
from settlement.application.settling.correction_ports import ContractCorrection, Difference
from settlement.domain.approval import Status
from settlement.domain.contracts import Contract
from settlement.domain.sales import SaleKey


class MemoryCorrections(Store):
    def next_id(self) -> int:
        return len(self.tables["corrections"]) + 1

    def put(self, correction: ContractCorrection) -> None:
        self.tx.put("corrections", correction.id, correction)

    def read(self, id: int) -> ContractCorrection | None:
        return self.tables["corrections"].get(id)

    lock = read

    def page(self, after: int, limit: int) -> list[ContractCorrection]:
        return [correction for id, correction in sorted(self.tables["corrections"].items()) if id > after][
            :limit
        ]

    def unfinished(self) -> list[ContractCorrection]:
        return [
            c
            for c in self.tables["corrections"].values()
            if c.under_way or c.review.status is Status.PROPOSED
        ]

    def reach(self, contracts: Sequence[Contract]) -> Iterator[SaleKey]:
        return iter(sorted(self.tables["settlements"]))

    def enqueue(self, correction: ContractCorrection) -> int:
        keys = tuple(self.reach(correction.contracts))
        self.tx.put("correction_queues", correction.id, keys)
        return len(keys)

    def queued(self, id: int, start: int, limit: int) -> list[SaleKey]:
        return list(self.tables["correction_queues"][id][start : start + limit])

    def drop_queue(self, id: int) -> None:
        self.tx.delete("correction_queues", id)

    def add_differences(self, id: int, differences: Iterable[Difference], *, booked: bool) -> None:
        table = f"differences {id} {booked}"
        for difference in differences:
            if earlier := self.tables[table].get(difference[:2]):
                difference = Difference(*difference[:2], *map(add, earlier[2:], difference[2:]))
            self.tx.put(table, difference[:2], difference)

    def differences(self, id: int, *, booked: bool) -> list[Difference]:
        return sorted(self.tables[f"differences {id} {booked}"].values())
