"""The upkeep of the running totals that pages read, and their invariants."""

from functools import partial
from zoneinfo import ZoneInfo

from settlement.adapters.postgres.accounting.charges import FEE_TOTALS_HOLD, add_up_fees
from settlement.adapters.postgres.accounting.sold import add_up_sales, wrong_sales_totals
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.ledger.invariants import Snapshot
from settlement.adapters.postgres.payouts.unpaid import PAYABLE_TOTALS_HOLD, add_up_payables
from settlement.application.ports.invariants import Invariant
from settlement.domain.errors import Phrase


def add_up_totals(database: Database, zone: ZoneInfo) -> bool:
    """Add some sealed batches to each, and say whether more may be left."""
    added = 0
    for add_up in add_up_fees, partial(add_up_sales, zone=zone), add_up_payables:
        with database.transaction() as tx:
            added += add_up(tx)
            tx.commit()
    return added > 0


def totals_invariants(zone: ZoneInfo) -> list[Invariant[Snapshot]]:
    sales = Invariant(
        Phrase("Running totals of sales equal their rows"), partial(wrong_sales_totals, zone=zone)
    )
    return [FEE_TOTALS_HOLD, sales, PAYABLE_TOTALS_HOLD]
