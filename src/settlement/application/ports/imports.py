"""The list of files that were taken in."""

from typing import Protocol

from settlement.domain.imports import Import, ImportKind


class ImportStore(Protocol):
    def add(self, kind: ImportKind, file: str, actor: str) -> int:
        """Returns its id."""

    def count(self, id: int, rows: int, added: int) -> None:
        """Note how many rows the file has, and how many of them were new."""

    def mark_withdrawn(self, id: int, actor: str) -> None: ...

    def get(self, id: int) -> Import | None: ...

    def page(self, after: int, limit: int, newest_first: bool = False) -> list[Import]:
        """From the start if `after` is 0."""
