"""The upkeep of the running totals that pages read."""

from zoneinfo import ZoneInfo

from settlement.adapters.postgres.accounting.charges import add_up_fees
from settlement.adapters.postgres.accounting.sold import add_up_sales
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.ledger.running_totals import BATCHES_AT_ONCE
from settlement.adapters.postgres.payouts.unpaid import add_up_payables


def add_up_totals(database: Database, zone: ZoneInfo) -> bool:
    """Add some sealed batches to each, and say whether more may be left."""
    added = []
    for add_up in add_up_fees, lambda tx: add_up_sales(tx, zone), add_up_payables:
        with database.transaction() as tx:
            added.append(add_up(tx))
            tx.commit()
    return BATCHES_AT_ONCE in added
