"""What a release stored opens, whole, in this one.

Each file in `released/` is a `pg_dump --format=custom` of the console's example month with 120 orders,
made by the release with that schema. Never make one again with later code.

0013 also holds what is now refused at the door: ids that look alike (`732` and `000732`, `shop-a` and
`Shop-A`, 하나 composed and decomposed), rows dated 2062, one transaction key with two amounts, statements
that neither balance nor follow each other, an unknown payout's debit, and a month closed with no evidence.
"""

import re
import subprocess
from pathlib import Path

import psycopg
import pytest

from settlement.adapters.postgres.embedded.server import program_path
from settlement.adapters.postgres.keyring import TOKEN
from settlement.domain.reconciliation.bank_text import without_account_numbers
from settlement.entrypoints.container import open_container
from settlement.entrypoints.workers.catalogue import inline_runner
from tests.support.databases import KEYRING

DUMPS = Path(__file__).parent / "released"
HEADS_OF_CHAIN = {
    "0012": "175:22ff99614e1b95a85afcded3fe05e14a2f26d2256bd3aef71d8a8b753bc43288",
    "0013": "184:127646631ea60687d134d47e4b7d279fb9689996571d34937053f5c129b7ec3f",
}
COLUMNS = """
select table_name, string_agg(quote_ident(column_name), ', ') from information_schema.columns
where table_schema = 'public' and table_name <> 'alembic_version' group by 1
"""


@pytest.fixture(params=HEADS_OF_CHAIN)
def schema(request):
    return request.param


@pytest.fixture
def database_url(empty_database_url, schema):
    restore = [program_path("pg_restore"), "--no-owner", "--single-transaction"]
    subprocess.run([*restore, f"--dbname={empty_database_url}", DUMPS / f"{schema}.dump"], check=True)
    return empty_database_url


def query(url, sql):
    with psycopg.connect(url) as connection:
        return connection.execute(sql).fetchall()


def decrypted(value):
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    if not (isinstance(text, str) and (token := TOKEN.search(text))):
        return value
    plain = KEYRING.decrypt(token[0])
    return plain if isinstance(value, bytes) else plain.decode()


def rows_of(url, table, columns):
    """But for what is hidden for good: plain hashes of what may hold a number, and numbers that evidence quotes."""
    for stored in query(url, f"select {columns} from {table}"):
        row = dict(zip(columns.split(", "), map(decrypted, stored), strict=True))
        if table == "dead_letters":
            del row["digest"]
        if table == "bank_statements":
            row["account"] = bool(row["account"])
        if table == "discrepancies" and row["source"] == "bank":
            row["key"] = re.sub("^statement/[0-9a-f]+", "statement/", row["key"])
            row["their_evidence"] = [
                (without_account_numbers(w), *rest) for w, *rest in row["their_evidence"]
            ]
        yield row


def test_released_books_keep_every_row_and_carry_on(schema, database_url, command, tmp_path):
    tables = query(database_url, COLUMNS)

    def contents():
        return {table: sorted(rows_of(database_url, table, columns), key=repr) for table, columns in tables}

    before = contents()
    assert len(before["settlements"]) > 100
    assert "run `settlement migrate`" in command("verify", expect=2).err

    command("migrate")

    assert contents() == before
    with open_container() as app, app.core.begin() as uow:
        letter = uow.dead_letters.get(1).parked
        assert uow.dead_letters.without_parked(letter.source, [letter.message]) == []
    orders = tmp_path / "orders.csv"
    orders.write_text("order_id,seller_id,amount,currency,completed_at\nnew-1,s-new,10000,KRW,2026-12-30\n")
    (row,) = command("settle", orders, "--format=json").rows
    assert (row["order_id"], row["gross"]) == ("new-1", 10_000)
    command("verify", "--anchor", HEADS_OF_CHAIN[schema])


ATTEMPT_AWAITING_ITS_EVENT = """
insert into orders (order_id, currency, status, total, held, owed_back, placed_at, due_at, origin)
values ('late', 'KRW', 'PLACED', 1000, 0, 0, now(), now() + interval '1 hour', 'checkout');
insert into order_lines select * from jsonb_populate_record(
    (select l from order_lines l limit 1), '{"order_id": "late", "amount": 1000, "sku": null, "confirmed": false,
    "completed_at": null, "sold": 0, "seller_discount": 0, "platform_discount": 0, "tax_free_amount": 0}');
insert into payments (order_id, attempt_id, requested_at, amount, currency, gateway, reference, status, action,
    needs_person, recovering, is_last, disputed, claim, sends, setbacks, method_digest, token, customer)
values ('late', 'a-late', now(), 1000, 'KRW', 'sandbox', '', 'PENDING', 'prepare',
    false, false, true, false, 0, 0, 0, '', 'approve', '')
"""


@pytest.mark.parametrize("schema", ["0013"])
def test_an_attempt_that_was_accepted_just_before_the_upgrade_is_charged(database_url, command, environment):
    with psycopg.connect(database_url) as connection:
        connection.execute(ATTEMPT_AWAITING_ITS_EVENT)
    command("migrate")
    environment.setenv("SETTLEMENT_GATEWAY", "sandbox")
    with open_container() as app, inline_runner(app, "payment-calls") as workers:
        workers.until(
            lambda: query(database_url, "select from orders where order_id = 'late' and status = 'PAID'")
        )
    assert query(database_url, "select moved from sandbox_entries where order_id = 'late'") == [(1000,)]


@pytest.mark.parametrize("schema", ["0013"])
def test_an_account_number_in_a_stored_reason_is_masked(database_url, command):
    tables = "holds", "adjustments", "discrepancies"
    with psycopg.connect(database_url) as connection:
        connection.execute("set session_replication_role = replica")
        connection.execute(
            "insert into holds (seller_id, order_id, line_id, reason, placed_by, placed_at) values ('s', '', '', '', 'ann', now())"
        )
        for table in tables:
            assert connection.execute(f"update {table} set reason = 'paid to 110-123-456789'").rowcount
    command("migrate")
    for table in tables:
        assert query(database_url, f"select distinct reason from {table}") == [("paid to ********6789",)]
