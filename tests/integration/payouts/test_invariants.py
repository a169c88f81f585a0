import pytest
from psycopg import IntegrityError

from settlement.domain.payouts.references import payout_id_of, run_id_of
from tests.integration.payouts.support import Office
from tests.support.samples import a_sale


@pytest.fixture
def paid(references_from_zero, postgres_world):
    office = Office(postgres_world).open()
    postgres_world.settle(a_sale())
    office.pay(rail="sheet")
    return office


@pytest.mark.parametrize(
    ("damage", "violation"),
    [
        ("update payout_items set amount = amount + 1", "seller s-1 is off by 1 KRW"),
        ("update payout_items set payout_id = null", f"payout {payout_id_of(1)}"),
        ("update payouts set status = 'paid'", f"payout {payout_id_of(1)}: bank is off by 9000"),
        ("update payout_items set sandbox = true", f"run {run_id_of(0)}"),
        (
            "insert into sandbox_transfers values ('P000000002', 's-1', 1, 'KRW', 'paid', '')",
            "transfer P000000002",
        ),
    ],
)
def test_verify_finds_damage(paid, damage, violation):
    paid.world.do(lambda uow: uow.tx.execute(damage))
    assert violation in paid.violations()


@pytest.mark.parametrize(
    "change",
    [
        "insert into payout_items select * from payout_items",
        "insert into gathered_batches select batch_id, 99 from gathered_batches",
        "update payouts set gross = 1",
        "update payouts set account_number = '55555'",
        "update payouts set status = 'approved', sent_at = null",
        "update payout_files set content = ''",
    ],
)
def test_the_database_refuses_a_second_claim_or_a_change_to_what_was_sent(paid, change):
    with pytest.raises(IntegrityError):
        paid.world.do(lambda uow: uow.tx.execute(change))


@pytest.mark.parametrize(
    ("table", "damage", "violation"),
    [
        ("payouts", lambda payout: payout._replace(gross=1), "differs from its items"),
        ("payouts", lambda payout: payout.paid(payout.sent_at), "is off by 9000"),
        ("payouts", lambda payout: payout.returned("closed", payout.sent_at), "has kept its items"),
        ("claimed_items", lambda claim: (claim[0], ()), "('s-1', 'KRW') is off by 9000"),
        ("payout_runs", lambda run: run._replace(sandbox=True), "took sandbox sales to a real rail"),
    ],
)
def test_damage_is_found_in_memory_too(memory_world, table, damage, violation):
    office = Office(memory_world).open()
    memory_world.settle(a_sale())
    office.pay(rail="sheet")
    assert office.violations() == []
    rows = memory_world.database.tables[table]
    rows.update({key: damage(row) for key, row in rows.items()})
    assert violation in "\n".join(office.violations())
