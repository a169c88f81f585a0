"""A file's sales come faster than Postgres's statistics. Reading them all for each batch would be quadratic."""

import pytest

from settlement.application.settling.importing import outcomes, settle_items
from settlement.application.settling.recording import record
from tests.support.samples import a_contract, a_sale

GROWING = ["sales", "known_ids", "settlements", "ledger_entries", "postings", "outbox"]
SCANNED = "select sum(seq_tup_read) from pg_stat_xact_user_tables where relname = any(%(tables)s)"


@pytest.mark.parametrize("analyzed", [False, True], ids=["never analyzed", "analyzed when empty"])
def test_a_batch_is_recorded_settled_and_followed_without_scanning_the_others(postgres_world, analyzed):
    postgres_world.agree(a_contract())
    earlier, batch = (
        [a_sale(order=f"{name}-{n}") for n in range(count)] for name, count in (("a", 5000), ("b", 50))
    )
    with postgres_world.begin() as uow:

        def take(sales):
            record(uow, sales, "tester", from_outside=True)
            settle_items(uow, sales, take_back=True)
            return outcomes(uow, sales)

        if analyzed:
            uow.tx.execute(f"analyze {', '.join(GROWING)}")
        take(earlier)
        scanned = uow.tx.value(SCANNED, tables=GROWING)

        assert [row.key for row in take(batch)] == [sale.key for sale in batch]
        assert uow.tx.value(SCANNED, tables=GROWING) == scanned
