"""What the stores share: many ids as one parameter, and a bank account as three columns."""

from collections.abc import Iterable
from typing import Any, TypeVar

from sqlalchemy import Column, ColumnElement, Row, Table, func

from settlement.adapters.postgres.cipher import Cipher
from settlement.adapters.postgres.records import fields_of, record_of, values_of
from settlement.domain.payouts.payouts import Payout
from settlement.domain.payouts.sellers import BankAccount, Seller

_ACCOUNT = {"bank_code": "bank_code", "account_number": "number", "account_holder": "holder"}
# An array of the parameter `ids`.
IDS = "string_to_array(%(ids)s, E'\\n')"
R = TypeVar("R", Seller, Payout)


def packed(ids: Iterable[str]) -> str:
    """Ids hold no control characters, so line breaks can separate them."""
    return "\n".join(ids)


def among(column: ColumnElement[str], ids: Iterable[str]) -> ColumnElement[bool]:
    return column == func.any(func.string_to_array(packed(ids), "\n"))


def stored_columns(kind: type, table: Table) -> list[Column[Any]]:
    return [table.c[name] for name in (*fields_of(kind), *_ACCOUNT) if name != "account"]


def flattened(cipher: Cipher, record: R) -> dict[str, Any]:
    values = values_of(record)
    if account := values.pop("account"):
        account = account._replace(number=cipher.encrypt_number(account.number))
    if isinstance(record, Seller):
        values["business_number"] = cipher.encrypt_tax_number(record.business_number)
    return values | {column: account and getattr(account, field) for column, field in _ACCOUNT.items()}


def with_accounts(cipher: Cipher, kind: type[R], rows: Iterable[Row[Any]]) -> list[R]:
    def decrypted(row: Row[Any]) -> dict[str, object]:
        values: dict[str, object] = {"account": None}
        if row.bank_code:
            number = cipher.decrypt_number(row.account_number)
            values["account"] = BankAccount(row.bank_code, number, row.account_holder)
        if "business_number" in row._fields:
            values["business_number"] = cipher.decrypt_tax_number(row.business_number)
        return values

    return [record_of(kind, row._mapping, **decrypted(row)) for row in rows]
