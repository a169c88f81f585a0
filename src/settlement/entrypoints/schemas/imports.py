"""Imports as the API and the CLI show them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from settlement.domain.imports import Import, ImportKind


class ImportRow(BaseModel):
    id: int
    file: str
    kind: ImportKind
    status: Literal["imported", "withdrawn"]
    rows: int
    added: int = Field(description="The rows that no earlier import had brought.")
    imported_by: str
    imported_at: datetime
    withdrawn_by: str | None
    withdrawn_at: datetime | None


IMPORT_FIELDS = list(ImportRow.model_fields)


def import_fields(imported: Import) -> dict[str, Any]:
    return {name: getattr(imported, name) for name in IMPORT_FIELDS}
