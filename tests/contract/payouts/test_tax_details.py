from datetime import date

from settlement.application.payouts.sellers import save_sellers
from settlement.domain.payouts.sellers import Seller
from settlement.domain.tax_details import ALWAYS, TaxDetails

JANUARY, MARCH = date(2026, 1, 1), date(2026, 3, 1)


def test_details_are_kept_by_month_and_the_seller_bears_the_latest(world):
    for name, since in ("Old", None), ("New", MARCH), ("Typo", JANUARY), ("Between", JANUARY):
        world.do(save_sellers, [Seller(seller_id="s-1", name=name, tax_details_from=since)], "ann")

    assert world.do(lambda uow: uow.tax_details.histories(["s-1", "s-2"])) == {
        "s-1": {ALWAYS: TaxDetails("Old"), JANUARY: TaxDetails("Between"), MARCH: TaxDetails("New")}
    }
    assert world.do(lambda uow: uow.sellers.get(["s-1"]))["s-1"].name == "New"
