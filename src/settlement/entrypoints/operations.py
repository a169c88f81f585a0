"""Steps of several transactions, which the CLI, the API and the console share."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from tempfile import TemporaryFile
from typing import Self

from settlement.application.ports.files import OrderRow
from settlement.application.settling.contracts import load_contracts
from settlement.application.settling.waiting import retry_waiting
from settlement.application.transactions import batches, transact
from settlement.application.verification import Invariant, Verdict, verify
from settlement.domain.contracts import Contract
from settlement.entrypoints.container import Container


def load_contracts_and_settle(app: Container, contracts: Sequence[Contract], actor: str) -> tuple[int, int]:
    """Count the contracts that changed, and the rows that had been waiting for them."""
    changed = transact(app.begin, lambda uow: load_contracts(uow, contracts, actor))
    return changed, retry_waiting(app.begin, actor)


def verify_books(app: Container, actor: str, also: Sequence[Invariant] = ()) -> list[Verdict]:
    """The outcome is recorded, since payouts are not sent while it stands failed."""
    with app.snapshot() as snapshot:
        verdicts = list(verify(snapshot, [*app.parts().invariants, *also]))
    failed = [verdict.name for verdict in verdicts if verdict.violations]
    transact(app.begin, lambda uow: uow.verifications.record(failed, actor))
    if failed:
        app.alarms().sound("verification_failed", f"These invariants do not hold: {'; '.join(failed)}")
    return verdicts


class SpooledRows:
    """An orders file's rows, checked whole and kept on disk, to be read any number of times in turn."""

    def __init__(
        self, rows: Iterable[OrderRow], advance: Callable[[int], object] = lambda count: None
    ) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._batches = self.count = 0
        try:
            for batch in batches(rows):
                pickle.dump(batch, self._file)
                self._batches += 1
                self.count += len(batch)
                advance(len(batch))
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[OrderRow]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield from pickle.load(self._file)
