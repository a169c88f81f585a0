"""A mistake, its undoing and the right input give the same as the right input alone."""

from collections import Counter
from contextlib import contextmanager
from random import Random

import pytest

from settlement.entrypoints.container import open_container
from tests.integration.mistakes.stories import STORIES
from tests.integration.mistakes.support import CONTRACTS, KIM, Office, at
from tests.support.databases import scratch_database, url_of

BY_THE_MONTH = CONTRACTS.replace(
    "\nvat =",
    """
tiers = [{ from = "50000", fee_rate = "7%" }, { from = "400000", fee_rate = "6.1%" }]
monthly_fees = [{ name = "store", amount = "3333", waived_below = "100000" }]
vat =""",
)


@pytest.fixture
def new_office(postgres, migrated_template, environment, tmp_path):
    @contextmanager
    def new_office(name):
        with scratch_database(postgres, migrated_template) as database:
            environment.setenv("SETTLEMENT_DATABASE_URL", url_of(postgres, database))
            with open_container() as app:
                yield Office(app, tmp_path / name, BY_THE_MONTH)

    return new_office


def outcome(office):
    """What may not depend on the way there. An invoice moves a little between fee and VAT, each month anew."""
    earned = Counter(office.owed())
    for seller, gross in office.rows(
        "select seller_id, sum(gross) from payouts where status in ('sent', 'paid') group by 1"
    ):
        earned[seller] += gross
    office.balance("buyer_funds")  # brings them up to date
    charged = office.rows(
        """
        select account, seller_id, sum(amount) from postings join ledger_entries using (batch_id, entry_no)
        where account not in ('seller_payable', 'seller_reserve')
            and kind not in ('invoice_vat', 'payout', 'payout_paid', 'payout_return')
        group by 1, 2 having sum(amount) <> 0 order by 1, 2
        """
    )
    sold = Counter()
    for row in office.sold(1) + office.sold(2):
        for figure in ("sales", "refunds", "taxable", "exempt", "platform_discount"):
            sold[row.amends or row.quarter, row.seller_id, row.payment_method, figure] += getattr(row, figure)
    first_run = office.rows("select seller_id, gross, status from payouts where day < '2026-04-01'")
    return dict(earned), charged, first_run, {place: amount for place, amount in sold.items() if amount}


@pytest.mark.parametrize(
    ("seed", "ways"), [(0, [(), (Office.pay, Office.close)]), (1, [(Office.pay,), (Office.close,)])]
)
def test_undoing_a_mistake_gives_what_the_right_input_gives(new_office, seed, ways):
    def tell_all():
        return [tell(Random(f"{seed} {tell.__name__}"), tell.__name__) for tell in STORIES]

    with new_office("careful") as office:
        for story in tell_all():
            story.right(office)
        office.deliver()
        office.clock.set(at(4, 2))
        assert office.settling.book_month_end(KIM)
        expected = outcome(office)

    for between in ways:
        with new_office("hurried") as office:
            for story in (stories := tell_all()):
                story.mistake(office)
            office.deliver()
            office.clock.set(at(4, 2))
            office.settling.book_month_end(KIM)
            for step in between:
                step(office)
            assert all(now != right for now, right in zip(outcome(office), expected, strict=True))
            for story in stories:
                story.undoing(office)
            office.deliver()
            office.settling.book_month_end(KIM)

            assert outcome(office) == expected
            office.check()
