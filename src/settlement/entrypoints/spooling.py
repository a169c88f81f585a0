"""Holding a large file's rows outside memory."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile
from typing import Self

from settlement.application.ports.files import OrderRow
from settlement.application.transactions import batches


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
