import pytest

from settlement.domain.access import SCHEDULER
from settlement.domain.feed.events import FeedCursor
from settlement.entrypoints.container import open_container
from tests.integration.operations.test_upgrades import database_url, query  # noqa: F401

AN_INVOICE = """
with invoice as (
    insert into invoices values ('202601-000001', null, '2026-01-01', 's', null, null, 'KRW', 100, 10, 0, 0, now(), 'a')
)
insert into audit_records (batch_id, recorded_at, actor, action, subject, reason, details)
values (open_batch(now()), clock_timestamp(), 'a', 'invoices.issued', 'period/2026-01', '', '{}') returning id
"""


@pytest.mark.parametrize("schema", ["0013"])
def test_what_a_release_stored_is_in_the_feed(database_url, command):  # noqa: F811
    query(database_url, AN_INVOICE)
    counts = "select (select count(*) from invoices), (select count(*) from settlements), count(sent_at) from payouts"
    [stored] = query(database_url, counts)
    command("migrate")

    with open_container() as app:
        app.ledger.seal_batches()
        pages = [
            app.feed.service().events(SCHEDULER, [type], FeedCursor(), 10_000)[0]
            for type in ("invoice.issued", "settlement.*", "payout.sent")
        ]
    assert tuple(len(page.events) for page in pages) == tuple(stored)
    assert all(stored)
