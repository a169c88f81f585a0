from typing import Any

from settlement.domain.approval import Review, Status


def review_of(row: Any) -> Review:
    return Review(row.proposed_by, row.proposed_at, Status(row.status), row.decided_by, row.decided_at)
