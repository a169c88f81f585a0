from collections.abc import Sequence
from typing import Any

from settlement.adapters.postgres.store import Store

# Two partial indexes have this very condition.
_BY_PEOPLE = "actor <> 'scheduler' and actor not like 'consumer:%%'"


class PostgresAuditTrail(Store):
    def latest(
        self, *, actor: str = "", subject: str = "", automatic: bool = False, before: int = 0, limit: int
    ) -> Sequence[Any]:
        """What the service did by itself is listed for a subject, or with `automatic` and no actor."""
        conditions = {
            "id < %(before)s": before,
            "subject = %(subject)s": subject,
            "lower(actor) = lower(%(actor)s)": actor,
            _BY_PEOPLE: actor or not (automatic or subject),
        }
        where = " and ".join(condition for condition, applies in conditions.items() if applies)
        return self.tx.rows(
            f"select * from audit_records where {where or 'true'} order by id desc limit %(limit)s",
            actor=actor,
            subject=subject,
            before=before,
            limit=limit,
        )
