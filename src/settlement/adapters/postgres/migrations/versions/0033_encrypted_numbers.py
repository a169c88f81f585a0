"""Account numbers and resident numbers are encrypted, wherever they are stored."""

import json
import secrets
from collections.abc import Callable

from alembic import context, op

from settlement.adapters.postgres.database import Transaction
from settlement.adapters.postgres.key_rotation import rewrite
from settlement.adapters.postgres.migrations import run_sql
from settlement.domain.reconciliation.bank_text import without_account_numbers
from settlement.domain.secrecy import kept_failure, kept_file_name, kept_reason

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    keyring, key = context.config.attributes["keyring"], context.config.attributes["key"]
    run_sql(TABLE)
    tx = Transaction(op.get_bind(), keyring)
    tx.execute(
        "insert into encryption (key_id, public_key, hash_key) values (%(id)s, %(public)s, %(hash_key)s)",
        id=key.id,
        public=key.public,
        hash_key=key.encrypt(secrets.token_bytes(32)),
    )
    _encrypt_numbers(tx)
    _hide_own_accounts(tx)
    _mask_what_is_shown(tx)
    for table in (
        "holds",
        "payouts",
        "adjustments",
        "contract_corrections",
        "discrepancies",
        "repayments",
        "proposals",
    ):
        rewrite(tx, table, "reason", kept_reason)
    for table, column in ("proposals", "decision_reason"), ("orders", "cancel_reason"):
        rewrite(tx, table, column, kept_reason)


def _encrypt_numbers(tx: Transaction) -> None:
    cipher = tx.cipher

    def in_json(stored: str) -> str:
        account = json.loads(stored)
        return json.dumps(account and account | {"number": cipher.encrypt_number(account["number"])})

    for table in "sellers", "payouts":
        rewrite(tx, table, "account_number", cipher.encrypt_number)
    for table in "sellers", "invoices":
        rewrite(tx, table, "business_number", lambda number: cipher.encrypt_tax_number(number) or "")
    for table, column in ("payments", "virtual_account"), ("payment_refunds", "account"):
        rewrite(tx, table, column, in_json)
    for table, column in ("payout_files", "content"), ("dead_letters", "value"):
        rewrite(tx, table, column, lambda stored: cipher.encrypt_bytes(stored.encode("latin-1")))
    rewrite(tx, "dead_letters", "digest", lambda stored: cipher.keyed_hash(stored.encode("latin-1").hex()))
    rewrite(tx, "dead_letters", "reason", lambda reason: kept_failure(reason, order_id=""))
    for column in "description", "reference":
        rewrite(tx, "bank_lines", column, cipher.encrypt)


def _hide_own_accounts(tx: Transaction) -> None:
    """A fingerprint is a plain hash, of a number that can be guessed. Keys and default names hold it too."""
    cipher, letters = tx.cipher, str.maketrans("0123456789", "ghjkmnpqrs")
    known = tx.column("select distinct account from bank_statements where account <> ''")
    names = {
        f"account-{each.translate(letters)}": f"account-{cipher.keyed_hash(each)[:6].translate(letters)}"
        for each in known
    }

    def in_key(key: str) -> str:
        kind, fingerprint, rest = key.split("/", 2)
        return f"{kind}/{cipher.keyed_hash(fingerprint)}/{rest}"

    def in_array(stored: str) -> str:
        return "{" + ",".join(map(cipher.encrypt, filter(None, stored.strip("{}").split(",")))) + "}"

    rewrite(tx, "bank_statements", "account", cipher.keyed_hash)
    rewrite(tx, "discrepancies", "key", in_key, "starts_with(key, 'statement/')")
    rewrite(tx, "bank_accounts", "fingerprints", in_array)
    rewrite(tx, "bank_accounts", "name", lambda name: names.get(name, name))


def _mask_what_is_shown(tx: Transaction) -> None:
    """A line's whole text stays with the line."""
    files = tx.column("select name from bank_statements union select name from gateway_reports")
    numbered = sorted((name for name in files if kept_file_name(name) != name), key=len, reverse=True)

    def renamed(text: str) -> str:
        for name in numbered:
            text = text.replace(name, kept_file_name(name))
        return text

    def in_evidence(mask: Callable[[str], str]) -> Callable[[str], str]:
        def change(stored: str) -> str:
            before = json.loads(stored)
            after = [[mask(what), amount, day, renamed(place)] for what, amount, day, place in before]
            return stored if after == before else json.dumps(after, ensure_ascii=False, separators=(",", ":"))

        return change

    rewrite(tx, "discrepancies", "their_evidence", in_evidence(without_account_numbers), "source = 'bank'")
    if numbered:
        for column in "our_evidence", "their_evidence":
            rewrite(tx, "discrepancies", column, in_evidence(str))
        for table, column in (
            ("bank_statements", "name"),
            ("gateway_reports", "name"),
            ("imports", "file"),
            ("discrepancies", "detail"),
            ("payouts", "reason"),
        ):
            rewrite(tx, table, column, renamed)


TABLE = """
-- Which key the books are encrypted with. hash_key is encrypted too, and so outlasts a rotation.
create table encryption (
    only_row boolean primary key default true check (only_row),
    key_id text not null,
    public_key bytea not null,
    hash_key text not null
);
"""
