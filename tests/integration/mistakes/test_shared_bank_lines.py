"""A bank line that a withdrawn statement added, and another one showed too."""

from tests.integration.mistakes.support import KIM, OPTIONS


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
