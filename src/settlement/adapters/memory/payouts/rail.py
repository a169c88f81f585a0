"""A rail whose books are outside the transactions, as a bank's are."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from settlement.application.ports.rail import ApiRail, Outcome, Transfer, sandbox_outcome


class MemoryRail(ApiRail):
    name = "memory"
    moves_real_money = False

    def __init__(self) -> None:
        self.transfers: dict[str, Transfer] = {}  # by reference, the returned ones too

    def send(self, transfers: Sequence[Transfer]) -> Mapping[str, Outcome]:
        return {t.reference: sandbox_outcome(self.transfers.setdefault(t.reference, t)) for t in transfers}

    def look_up(self, transfers: Sequence[Transfer], since: datetime) -> Mapping[str, Outcome]:
        return {t.reference: sandbox_outcome(t) for t in transfers if t.reference in self.transfers}
