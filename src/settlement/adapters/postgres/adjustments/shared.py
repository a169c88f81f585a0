from typing import Any

from settlement.adapters.postgres.database import Lock, Transaction
from settlement.domain.approval import Review, Status


def review_of(row: Any) -> Review:
    return Review(row.proposed_by, row.proposed_at, Status(row.status), row.decided_by, row.decided_at)


def wait_for_turn(tx: Transaction, name: str) -> None:
    tx.execute(
        "select pg_advisory_xact_lock(%(lock)s::int, hashtext(%(name)s))", lock=int(Lock.JOB), name=name
    )
