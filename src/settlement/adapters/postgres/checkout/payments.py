"""Payment attempts and gateway refunds. A batch of any size takes one statement."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any, Generic

import psycopg

from settlement.adapters.postgres.checkout.orders import for_each_id, ids_of, signal_of_order
from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.domain.checkout.payments import GatewayRefund, NextAction, Operation, Payment, VirtualAccount
from settlement.domain.payouts.sellers import BankAccount

CALL_SIGNAL, RECOVERY_SIGNAL = "gateway/call", "gateway/recovery"
_STORED_AS = {"retry_count": "setbacks", "fencing_token": "claim"}


class PostgresGatewayOperations(PostgresStore, Generic[Operation]):
    kind: type[Operation]
    table: str
    key: str

    def add(self, operations: Sequence[Operation]) -> set[str]:
        return set(self._write(operations, "do nothing"))

    def read(self, keys: Collection[str]) -> dict[str, Operation]:
        return {operation.key: operation for operation in self._each(f"{self.key} = wanted", keys)}

    def lock(self, keys: Collection[str]) -> dict[str, Operation]:
        return {operation.key: operation for operation in self._each(f"{self.key} = wanted for update", keys)}

    def lock_due(self, gateway: str, recovering: bool, now: datetime, limit: int) -> list[Operation]:
        rows = self.tx.head_of_queue(
            f"""
            select {self._columns} from {self.table}
            where recovering = %(recovering)s and due_at <= %(now)s and gateway = %(gateway)s
            order by due_at limit %(limit)s for update skip locked
            """,
            gateway=gateway,
            recovering=recovering,
            now=now,
            limit=limit,
        )
        return self._restored(rows)

    def of_orders(self, order_ids: Collection[str]) -> list[Operation]:
        return self._each("order_id = wanted order by number", order_ids)

    def save(self, operations: Sequence[Operation]) -> None:
        columns = self._columns
        self._write(
            operations, f"do update set ({columns}) = (select {columns} from (select excluded.*) given)"
        )

    @property
    def _columns(self) -> str:
        return ", ".join(_STORED_AS.get(field.name, field.name) for field in fields(self.kind))

    def _write(self, operations: Sequence[Operation], on_conflict: str) -> Sequence[str]:
        columns = self._columns + ", key" * (self.key == "key")
        self._signal(operations)
        try:
            return self.tx.column(
                f"""
                insert into {self.table} ({columns})
                select {columns} from json_populate_recordset(null::{self.table}, %(rows)s)
                on conflict ({self.key}) {on_conflict} returning {self.key}
                """,
                rows=as_json([self._row(operation) for operation in operations]),
            )
        except psycopg.Error as error:
            # Its details would carry the rows, tokens and all, into a log or a dead letter.
            raise RuntimeError(f"{self.table} could not be written: {error.diag.message_primary}") from None

    def _signal(self, operations: Sequence[Operation]) -> None:
        now = self.clock.now()
        for operation in operations:
            if operation.due_at and operation.due_at <= now:
                self.tx.signal(RECOVERY_SIGNAL if operation.recovering else CALL_SIGNAL)
            if not operation.unresolved or operation.needs_person or self._awaits_buyer(operation):
                self.tx.signal(signal_of_order(operation.order_id))

    def _awaits_buyer(self, operation: Operation) -> bool:
        return isinstance(operation, Payment) and operation.awaits_buyer

    def _each(self, condition: str, ids: Collection[str], **more: object) -> list[Operation]:
        query = for_each_id(f"select {self._columns} from {self.table} where {condition}")
        return self._restored(self.tx.rows(query, ids=ids_of(ids), **more)) if ids else []

    def _row(self, operation: Operation) -> dict[str, Any]:
        renamed = {column: getattr(operation, name) for name, column in _STORED_AS.items()}
        return vars(operation) | renamed | {"key": operation.key}

    def _restored(self, rows: Sequence[Any]) -> list[Operation]:
        return [
            record_of(self.kind, row, **{name: row[c] for name, c in _STORED_AS.items()}, **self._nested(row))
            for row in (each._mapping for each in rows)
        ]

    def _nested(self, row: dict[str, Any]) -> dict[str, object]:
        """The fields that are stored as JSON."""
        raise NotImplementedError


class PostgresPayments(PostgresGatewayOperations[Payment]):
    kind, table, key = Payment, "payments", "attempt_id"

    def with_references(self, gateway: str, references: Collection[str]) -> list[Payment]:
        condition = "reference = wanted and reference <> '' and gateway = %(gateway)s"
        return self._each(condition, references, gateway=gateway)

    def _row(self, operation: Payment) -> dict[str, Any]:
        if account := operation.virtual_account:
            account = replace(account, number=self.tx.cipher.encrypt_number(account.number, without_key=True))
        return super()._row(operation) | {"virtual_account": account}

    def _nested(self, row: dict[str, Any]) -> dict[str, object]:
        action, account = row["next_action"], row["virtual_account"]
        if account:
            number, expiry = self.tx.cipher.decrypt_number(account["number"]), account["expires_at"]
            account = record_of(
                VirtualAccount, account, number=number, expires_at=datetime.fromisoformat(expiry)
            )
        return {"next_action": action and record_of(NextAction, action), "virtual_account": account}


class PostgresPaymentRefunds(PostgresGatewayOperations[GatewayRefund]):
    kind, table, key = GatewayRefund, "payment_refunds", "key"

    def _row(self, operation: GatewayRefund) -> dict[str, Any]:
        if account := operation.account:
            account = account._replace(number=self.tx.cipher.encrypt_number(account.number))
        return super()._row(operation) | {"account": account and account._asdict()}

    def _nested(self, row: dict[str, Any]) -> dict[str, object]:
        if account := row["account"]:
            account = record_of(BankAccount, account, number=self.tx.cipher.decrypt_number(account["number"]))
        return {"account": account}
