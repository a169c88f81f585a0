"""A bank line that a withdrawn statement added, and another one showed too."""

from datetime import timedelta

import pytest

from tests.integration.mistakes.support import KIM, OPTIONS
from tests.support.samples import a_sale


@pytest.fixture
def environment(environment):
    environment.setenv("SETTLEMENT_PAYOUT_RAIL", "bank-csv")
    return environment


def test_a_line_that_stays_has_the_wording_and_balance_of_the_statement_that_stays(office, tmp_path):
    wrong = office.import_statement("2026-03-12 10:00:00,Wrong words,0,7000,93000")
    (path := tmp_path / "right.csv").write_text(
        "거래일시,적요,입금액,출금액\n2026-03-12 10:00:00,Rent,0,7000", "utf-8"
    )
    office.reconciliation.import_statement_file(KIM, path, OPTIONS)

    office.withdraw(wrong)
    office.import_statement("2026-03-12 10:00:00,Rent,0,7000,43000")

    with office.app.core.begin() as uow:
        assert [(line.text, line.amount) for line in uow.bank_statements.open_lines()] == [("Rent", -7000)]


@pytest.mark.parametrize("turn", [1, -1], ids=["withdrawn first", "withdrawn second"])
@pytest.mark.parametrize(("stays", "status"), [("Rent", "sent"), ("transfer {}", "paid")])
def test_a_payout_stays_paid_only_if_the_statement_that_stays_proves_it(office, turn, stays, status):
    office.load(a_sale())
    office.deliver()
    office.pay()
    [(payout, amount)] = office.rows("select payout_id, gross from payouts")
    office.clock.advance(timedelta(days=1))
    imports = {
        words: office.import_statement(f"2026-03-20 15:00:00,{words.format(payout)},0,{amount},93000")
        for words in ["{}", stays][::turn]
    }
    assert office.value("select status from payouts") == "paid"

    office.withdraw(imports["{}"])

    assert office.value("select status from payouts") == status
