"""Moving everything that is encrypted to another key, in one transaction."""

import re
from collections.abc import Callable, Iterator

from settlement.adapters.postgres.database import Transaction, as_json
from settlement.adapters.postgres.keyring import KEY_SETTING, TOKEN, Keyring
from settlement.application.operations.views import Diagnosis, Rotation
from settlement.application.transactions import batches
from settlement.domain.secrecy import KeyLacking

# Every column that can hold a token, whole or inside other text.
ENCRYPTED_COLUMNS = {
    "bank_accounts": ("fingerprints",),
    "bank_line_repeats": ("description", "reference"),
    "bank_lines": ("description", "reference"),
    "dated_tax_details": ("business_number",),
    "dead_letters": ("value",),
    "encryption": ("hash_key",),
    "invoices": ("business_number",),
    "payment_refunds": ("account",),
    "payments": ("virtual_account",),
    "payout_files": ("content",),
    "payouts": ("account_number",),
    "people": ("factor_secret",),
    "sellers": ("account_number", "business_number"),
    "webhook_endpoints": ("secret", "old_secret"),
    "sessions": ("offered_secret", "kept_form"),
}


class PostgresEncryption:
    def __init__(self, tx: Transaction, keyring: Keyring) -> None:
        self._tx = tx
        self._keyring = keyring

    def rotate(self) -> Rotation:
        tx, keyring = self._tx, self._keyring
        old = keyring.named(tx.value("select key_id from encryption for update"))
        new = keyring.to_encrypt_with()
        if new.id == old.id:
            return Rotation(old.id, new.id, 0)

        def moved(token: re.Match[str]) -> str:
            return new.encrypt(keyring.decrypt(token[0])) if token[2] == old.id else token[0]

        rows = sum(
            rewrite(tx, table, column, lambda text: TOKEN.sub(moved, text))
            for table, columns in ENCRYPTED_COLUMNS.items()
            for column in columns
        )
        tx.execute(
            "update encryption set key_id = %(id)s, public_key = %(public)s", id=new.id, public=new.public
        )
        return Rotation(old.id, new.id, rows)


def rewrite(
    tx: Transaction, table: str, column: str, change: Callable[[str], str], where: str = "true"
) -> int:
    """Past the triggers that keep rows as they are. Writers to the table wait until the commit.

    `change` gets each value as text, and bytes as Latin-1, which has a character for each.
    """
    kind = tx.value(f"select pg_typeof((null::{table}).{column})::text")
    read, written = (
        (column, "decode(given.value, 'hex')")
        if kind == "bytea"
        else (f"{column}::text", f"given.value::{kind}")
    )

    def changes() -> Iterator[dict[str, str]]:
        sql = f"select ctid::text, {read} from {table} where {column} is not null and {where}"
        for place, stored in tx.stream(sql):
            text = stored.decode("latin-1") if kind == "bytea" else stored
            if (new := change(text)) != text:
                yield {"place": place, "value": new.encode("latin-1").hex() if kind == "bytea" else new}

    tx.execute(f"alter table {table} disable trigger user")
    count = 0
    for batch in batches(changes()):
        count += tx.execute(
            f"""
            update {table} t set {column} = {written}
            from json_to_recordset(%(rows)s) given(place tid, value text)
            where t.ctid = given.place and t.ctid = any(%(places)s::tid[])
            """,
            rows=as_json(batch),
            places=[row["place"] for row in batch],
        )
    tx.execute(f"alter table {table} enable trigger user")
    return count


def diagnose(tx: Transaction, keyring: Keyring) -> Iterator[Diagnosis]:
    used, place = tx.value("select key_id from encryption"), keyring.file or KEY_SETTING
    try:
        keyring.named(used)
    except KeyLacking:
        found = f"the books use key {used}, which is not among those given"
        yield Diagnosis("encryption", found, f"Put that key in {place}. Until then, nothing is sent.")
        return
    if (newest := keyring.newest()) and newest.id == used:
        yield Diagnosis("encryption", f"key {used} opens the books")
    else:
        found = f"the books still use the retired key {used}"
        yield Diagnosis("encryption", found, "Run `settlement encryption rotate`.")
