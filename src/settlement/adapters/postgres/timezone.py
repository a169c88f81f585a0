"""One database has one business time zone, or the same instant would be booked on two days."""

from settlement.adapters.postgres.database import Database
from settlement.domain.errors import Invalid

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
            raise Invalid("SETTLEMENT_TIMEZONE", f"is {zone}, but these books are kept in {kept}: set that")
        tx.execute(
            "insert into business_timezone (name) values (%(zone)s)"
            " on conflict (only_row) do update set name = excluded.name",
            zone=zone,
        )
        tx.commit()
