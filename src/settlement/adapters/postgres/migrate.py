"""Bringing a database to this release's schema, and refusing to run on any other."""

from pathlib import Path

from settlement.adapters.postgres.database import Database, Lock, unavailable_on_outage
from settlement.adapters.postgres.keyring import Keyring
from settlement.domain.errors import Invalid, Refusal

MIGRATIONS = Path(__file__).parent / "migrations"
# A revision's id is the number that its file name starts with.
REVISIONS = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
_ENCRYPTED_SINCE = "0033"
# The planner's statistics have samples of the others' values, so they come last.
_HELD_NUMBERS = """
    sellers, payouts, invoices, payments, payment_refunds, payout_files, dead_letters, bank_lines, bank_statements,
    bank_accounts, discrepancies, gateway_reports, imports, pg_statistic
"""


class WrongSchema(Refusal):
    pass


def migrate(url: str, keyring: Keyring) -> None:
    """Upgrade in one transaction. Several processes may try at once."""
    database = Database(url)
    try:
        if (before := _known_revision(database)) != REVISIONS[-1]:
            _upgrade(database, keyring)
            if before and before < _ENCRYPTED_SINCE:
                _clear_dead_rows(database)
    finally:
        database.close()


def check_schema(database: Database) -> None:
    if _known_revision(database) != REVISIONS[-1]:
        raise WrongSchema("the database's schema is missing or out of date: run `settlement migrate`")


def _known_revision(database: Database) -> str | None:
    with database.transaction() as tx:
        if not tx.value("select to_regclass('alembic_version')"):
            return None
        revision: str | None = tx.value("select version_num from alembic_version")
    if revision is not None and revision not in REVISIONS:
        raise WrongSchema(
            f"the database has schema {revision}, which this release does not know: "
            "run a newer release, or check that this is settlement's own database"
        )
    return revision


def _upgrade(database: Database, keyring: Keyring) -> None:
    # Alembic is slow to import, and most commands do not need it.
    from alembic import command
    from alembic.config import Config

    with unavailable_on_outage(), database.engine.begin() as connection:
        connection.exec_driver_sql(f"select pg_advisory_xact_lock({int(Lock.MIGRATION)}, 0)")
        config = Config(attributes={"connection": connection, "keyring": keyring})
        if not connection.exec_driver_sql("select to_regclass('encryption')").scalar():
            config.attributes["key"] = keyring.newest() or keyring.to_encrypt_with()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def _clear_dead_rows(database: Database) -> None:
    """An update leaves the readable row in the table's file. This cannot be done within a transaction."""
    with unavailable_on_outage(), database.connect() as connection:
        connection.autocommit = True
        connection.execute(f"vacuum (full, analyze) {_HELD_NUMBERS}")


_ZONE_OF_BOOKINGS = """
    select name from business_timezone where exists (select from ledger_entries) or exists (select from settlements)
"""


def claim_timezone(database: Database, zone: str) -> None:
    """Books that are still empty take the zone of the last process to start."""
    with database.transaction() as tx:
        if tx.value("select name from business_timezone") == zone:
            return
        if not (kept := tx.value(_ZONE_OF_BOOKINGS)):
            # Opening a batch reads this table, so the lock waits for a first booking under way.
            tx.execute("lock table business_timezone")
            kept = tx.value(_ZONE_OF_BOOKINGS)
        if kept not in (None, zone):
            raise Invalid(
                "SETTLEMENT_TIMEZONE",
                "is {zone}, but these books are kept in {kept}: set that",
                zone=zone,
                kept=kept,
            )
        tx.execute(
            "insert into business_timezone (name) values (%(zone)s)"
            " on conflict (only_row) do update set name = excluded.name",
            zone=zone,
        )
        tx.commit()
