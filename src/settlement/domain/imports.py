"""The files that were taken in. Gateway reports, bank statements and orders files share one series of ids."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from settlement.domain.errors import Conflict, Phrase


class ImportKind(StrEnum):
    GATEWAY_REPORT = "gateway_report"
    BANK_STATEMENT = "bank_statement"
    ORDERS_FILE = "orders_file"


@dataclass(frozen=True)
class Import:
    id: int
    kind: ImportKind
    file: str
    imported_by: str
    imported_at: datetime
    rows: int = 0
    added: int = 0  # the rest were known already
    withdrawn_by: str | None = None
    withdrawn_at: datetime | None = None
    batch_id: int | None = None  # only of an import that is known from its audit record alone

    @property
    def status(self) -> Literal["imported", "withdrawn"]:
        return "withdrawn" if self.withdrawn_at else "imported"

    @property
    def withdrawing(self) -> Phrase:
        """What a proposal to withdraw it is called."""
        return Phrase("Withdraw import {id}: {file}", id=self.id, file=self.file)

    def check_standing(self) -> None:
        if self.withdrawn_at:
            raise Conflict("import {id} was already withdrawn", code="import_withdrawn", id=self.id)


@dataclass(frozen=True)
class Withdrawal:
    import_id: int
