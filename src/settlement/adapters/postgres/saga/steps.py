from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.store import Store
from settlement.application.ports.operations import Days
from settlement.domain.events import Event
from settlement.domain.fields import FIRST_YEAR


class PostgresSteps(Store):
    def add(self, steps: Sequence[Event]) -> None:
        self.tx.execute(
            """
            insert into saga_steps (batch_id, event_id, occurred_at, order_id, type, data)
            select %(batch_id)s, s.* from json_to_recordset(%(rows)s)
                as s(id uuid, occurred_at timestamptz, aggregate_id text, type text, data jsonb)
            on conflict (event_id) do nothing
            """,
            batch_id=self.batch.id,
            rows=as_json([step._asdict() for step in steps]),
        )

    def orders_on(self, days: Days) -> Iterator[str]:
        rows = self.tx.stream(
            "select distinct order_id from saga_steps where occurred_at >= %(start)s and occurred_at < %(end)s",
            start=self.clock.start_of(days.first or date(FIRST_YEAR, 1, 1)),
            end=self.clock.start_of(days.last + timedelta(days=1)),
        )
        return (order_id for (order_id,) in rows)
