"""Runs, their payouts, and the transfers that a rail has yet to finish."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from operator import itemgetter

from sqlalchemy import ColumnElement, Table, delete, func, select, update
from sqlalchemy.dialects.postgresql import dialect, insert

from settlement.adapters.postgres import tables
from settlement.adapters.postgres.database import Transaction, as_json
from settlement.adapters.postgres.payouts.rows import among, flattened, stored_columns, with_accounts
from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import (
    batches,
    extra_transfers,
    left_out_sellers,
    payout_files,
    payout_runs,
    pending_transfers,
)
from settlement.application.payouts.ports import PendingTransfer
from settlement.application.ports.rail import BankFile
from settlement.domain.payouts.payouts import UNSENT, LeftOut, Payout, PayoutRun
from settlement.domain.payouts.references import first_number_at, wait_to_pass

_COLUMNS = [column.name for column in stored_columns(Payout, tables.payouts)]
_FIXED = {"payout_id", "run_id", "day", "seller_id", "currency", "gross", "income_tax", "local_tax"}
_PAYOUT, _PENDING = tables.payouts.c, pending_transfers.c
_DIALECT = dialect()  # type: ignore[no-untyped-call]


class PostgresPayouts(PostgresStore):
    def next_numbers(self, count: int) -> Sequence[int]:
        """By the server's clock, which all processes share and no simulation stops."""
        lowest = first_number_at(self.tx.value(select(func.clock_timestamp())))
        end = self.tx.value(
            "select setval('payout_reference_numbers', greatest(last_value, %(lowest)s) + %(count)s)"
            " from payout_reference_numbers",
            lowest=lowest,
            count=count,
        )
        return range(end - count, end)

    def outwait_numbers(self) -> None:
        unused = self.tx.value("select last_value from payout_reference_numbers")
        if wait := wait_to_pass(unused, self.tx.value(select(func.clock_timestamp()))):
            self.tx.execute(select(func.pg_sleep(wait.total_seconds())))

    def add(self, payouts: Sequence[Payout]) -> None:
        """Each is encrypted while Postgres stores those before it."""
        cipher = self.tx.cipher
        cipher.hold_key()
        _copy(self.tx, tables.payouts, _COLUMNS, (flattened(cipher, payout) for payout in payouts))

    def update(self, payouts: Sequence[Payout]) -> None:
        self.tx.execute(
            f"""
            update payouts p set {", ".join(f"{name} = given.{name}" for name in _COLUMNS if name not in _FIXED)}
            from json_populate_recordset(null::payouts, %(rows)s) given
            where p.payout_id = given.payout_id
            """,
            rows=as_json([flattened(self.tx.cipher, payout) for payout in payouts]),
        )

    def get(self, payout_ids: Collection[str]) -> dict[str, Payout]:
        return {p.payout_id: p for p in self._where(among(_PAYOUT.payout_id, payout_ids))}

    def of_run(self, run_id: str) -> list[Payout]:
        return self._where(_PAYOUT.run_id == run_id)

    def unsent_to(self, seller_ids: Collection[str]) -> list[Payout]:
        return self._where(_PAYOUT.status.in_(sorted(UNSENT)) & among(_PAYOUT.seller_id, seller_ids))

    def add_extra_transfer(self, rail: str, transfer_id: str, payout_id: str) -> None:
        self.tx.execute(
            insert(extra_transfers).values(rail=rail, transfer_id=transfer_id, payout_id=payout_id)
        )

    def of_extra_transfers(self, rail: str, transfer_ids: Collection[str]) -> dict[str, str]:
        query = (
            select(extra_transfers)
            .filter_by(rail=rail)
            .where(among(extra_transfers.c.transfer_id, transfer_ids))
        )
        return {row.transfer_id: row.payout_id for row in self.tx.rows(query)}

    def _where(self, condition: ColumnElement[bool]) -> list[Payout]:
        query = select(tables.payouts).where(condition).order_by(_PAYOUT.payout_id)
        return with_accounts(self.tx.cipher, Payout, self.tx.rows(query))


class PostgresRuns(PostgresStore):
    def put(self, run: PayoutRun) -> None:
        values = values_of(run)
        changing = {name: values[name] for name in ("rail", "sent_by", "sent_at", "version")}
        self.tx.execute(
            insert(payout_runs).values(values).on_conflict_do_update(index_elements=["run_id"], set_=changing)
        )

    def get(self, run_id: str) -> PayoutRun | None:
        return self.tx.record(PayoutRun, select(payout_runs).where(payout_runs.c.run_id == run_id))

    def last_sent_at(self, rail: str) -> datetime:
        began = select(batches.c.recorded_at).order_by(batches.c.id).limit(1).scalar_subquery()
        latest = select(func.coalesce(func.max(payout_runs.c.sent_at), began)).where(
            payout_runs.c.rail == rail
        )
        return self.tx.value(latest) or self.clock.now()

    def keep_file(self, run_id: str, file: BankFile) -> None:
        stored = values_of(file) | {"content": self.tx.cipher.encrypt_bytes(file.content).encode()}
        self.tx.execute(insert(payout_files).values(run_id=run_id, **stored))

    def file_of(self, run_id: str) -> BankFile | None:
        row = self.tx.row(select(payout_files).where(payout_files.c.run_id == run_id))
        return (
            record_of(BankFile, row._mapping, content=self.tx.cipher.decrypt_bytes(row.content.decode()))
            if row
            else None
        )

    def note_left_out(self, left_out: Sequence[LeftOut]) -> None:
        self.tx.execute(delete(left_out_sellers))
        rows = (values_of(row) | {"position": n} for n, row in enumerate(left_out, 1))
        _copy(self.tx, left_out_sellers, [*LeftOut._fields, "position"], rows)


class PostgresTransferQueue(PostgresStore):
    def add(self, rail: str, payout_ids: Sequence[str]) -> None:
        rows = ({"payout_id": id, "rail": rail} for id in payout_ids)
        _copy(self.tx, pending_transfers, ["payout_id", "rail"], rows)

    def rails(self) -> list[str]:
        return list(self.tx.column(select(_PENDING.rail).distinct().order_by(_PENDING.rail)))

    def claim(self, rail: str, due_by: datetime, until: datetime, limit: int) -> list[PendingTransfer]:
        rows = self.tx.head_of_queue(
            """
            with due as materialized (
                select payout_id, leased_until is not null as tried from pending_transfers
                where rail = %(rail)s and (leased_until is null or leased_until <= %(due_by)s)
                order by payout_id limit %(limit)s for update skip locked
            )
            update pending_transfers t set leased_until = %(until)s from due where t.payout_id = due.payout_id
            returning t.payout_id, tried, accepted
            """,
            rail=rail,
            due_by=due_by,
            until=until,
            limit=limit,
        )
        return sorted(record_of(PendingTransfer, row._asdict()) for row in rows)

    def mark_accepted(self, payout_ids: Collection[str]) -> None:
        self.tx.execute(
            update(pending_transfers).where(among(_PENDING.payout_id, payout_ids)).values(accepted=True)
        )

    def remove(self, payout_ids: Collection[str]) -> None:
        self.tx.execute(delete(pending_transfers).where(among(_PENDING.payout_id, payout_ids)))


def _copy(tx: Transaction, table: Table, names: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    types = {name: table.c[name].type.compile(_DIALECT).lower() for name in names}
    tx.copy(table.name, types, map(itemgetter(*names), rows))
