"""Gauges that are one query each. None grows with the books, and none shows an id or an amount."""

from settlement.adapters.postgres.database import Database
from settlement.application.ports.monitor import Gauge


def sql_gauge(database: Database, name: str, help: str, sql: str, label: str = "") -> Gauge:
    """`sql` selects one value or, with `label`, rows with the columns `label` and `value`."""

    def read() -> float | dict[str, float] | None:
        with database.transaction() as tx:
            if label:
                return {row.label: float(row.value) for row in tx.rows(sql) if row.value is not None}
            value = tx.value(sql)
            return None if value is None else float(value)

    return Gauge(name, help, read, label)


_GAUGES = [
    (
        "outbox_pending_count",
        "Events not yet published.",
        "select count(*) from outbox where status = 'PENDING'",
    ),
    (
        "outbox_oldest_pending_age_seconds",
        "Age of the oldest event not yet published.",
        """select coalesce((
            select extract(epoch from now() - created_at) from outbox where status = 'PENDING' order by id limit 1
        ), 0)""",
    ),
    (
        "outbox_dead_letter_count",
        "Events that could not be published, and await a person.",
        "select count(*) from dead_letters where status = 'open' and source = 'relay'",
    ),
    (
        "consumer_dead_letter_count",
        "Messages that could not be handled, and await a person.",
        "select count(*) from dead_letters where status = 'open' and source <> 'relay'",
    ),
    ("settlement_waiting_count", "Sales and refunds that wait.", "select count(*) from waiting"),
    (
        "proposals_waiting_count",
        "Changes that await a second person.",
        "select count(*) from proposals where status = 'proposed'",
    ),
    (
        "settlement_unsealed_batches",
        "Batches not yet in the hash chain.",
        "select count(*) from unsealed_batches",
    ),
    (
        "reconciliation_findings",
        "Findings of the runs that finished in the last day.",
        "select coalesce(sum(findings), 0) from reconciliation_runs where finished_at > now() - interval '1 day'",
    ),
    (
        "verification_failures",
        "Invariants that the latest verify found broken.",
        "select coalesce((select cardinality(failed) from verifications order by id desc limit 1), 0)",
    ),
    (
        "daily_job_last_success_timestamp_seconds",
        "When each daily job last finished.",
        "select job as label, extract(epoch from finished_at) as value from job_runs",
        "name",
    ),
    (
        "daily_job_failed",
        "1 while a daily job's latest attempt stands failed.",
        "select job as label, (error is not null)::int as value from job_runs",
        "name",
    ),
]


def shared_gauges(database: Database) -> list[Gauge]:
    return [sql_gauge(database, *gauge) for gauge in _GAUGES]
