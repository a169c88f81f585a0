"""What the stores share: many ids as one parameter, and a bank account as three columns."""

from collections.abc import Iterable
from typing import Any, TypeVar

from sqlalchemy import Column, ColumnElement, Row, RowMapping, Table, func

from settlement.adapters.postgres.cipher import Cipher
from settlement.adapters.postgres.records import fields_of, record_of, values_of
from settlement.domain.payouts.payouts import Payout
from settlement.domain.payouts.sellers import BankAccount, PayoutTerms, Seller

_ACCOUNT = "bank_code", "account_number", "account_holder"
# An array of the parameter `ids`.
IDS = "string_to_array(%(ids)s, E'\\n')"
R = TypeVar("R", bound=PayoutTerms | Payout)


def packed(ids: Iterable[str]) -> str:
    """Ids hold no control characters, so line breaks can separate them."""
    return "\n".join(ids)


def among(column: ColumnElement[str], ids: Iterable[str]) -> ColumnElement[bool]:
    return column == func.any(func.string_to_array(packed(ids), "\n"))


def stored_columns(kind: type, table: Table) -> list[Column[Any]]:
    return [table.c[name] for name in (*fields_of(kind), *_ACCOUNT) if name != "account"]


def flattened(cipher: Cipher, record: Seller | Payout) -> dict[str, Any]:
    values = values_of(record)
    account = values.pop("account")
    values["bank_code"] = account and account.bank_code
    values["account_number"] = account and cipher.encrypt_number(account.number)
    values["account_holder"] = account and account.holder
    if isinstance(record, Seller):
        values["business_number"] = cipher.encrypt_tax_number(record.business_number)
    return values


def with_accounts(cipher: Cipher, kind: type[R], rows: Iterable[Row[Any]]) -> list[R]:
    def record(row: RowMapping) -> R:
        account = None
        if row["bank_code"]:
            number = cipher.decrypt_number(row["account_number"])
            account = BankAccount(row["bank_code"], number, row["account_holder"])
        if kind is Seller:
            tax_number = cipher.decrypt_tax_number(row["business_number"])
            return record_of(kind, row, account=account, business_number=tax_number)
        return record_of(kind, row, account=account)

    return [record(row._mapping) for row in rows]
