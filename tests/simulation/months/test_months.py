"""A few months pass as they are, and each of them pays twice once a guard is taken out."""

import ast
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.simulation.months import auditor, guards
from tests.simulation.months.month import Month
from tests.simulation.months.product import Product

# A change to the model moves these. Then run the seeds from 0 without the guard, and take the first to fail.
SEEDS = {
    guards.direction_is_certain: 73,
    guards.statement_balances: 3,
    guards.booked_return_claims_its_line: 129,
    guards.name_is_whole: 0,
    guards.line_is_known_in_any_format: 35,
    guards.debited_is_not_paid_again: 4,
    guards.unknown_debit_stops_sending: 14,
    guards.references_follow_the_clock: 2,
    guards.debit_in_a_sellers_name_holds: 44,
    guards.orders_are_checked_before_sending: 16,
}


@pytest.fixture(scope="module")
def product(postgres, migrated_template):
    with closing(Product(postgres, migrated_template)) as product:
        yield product


@pytest.mark.parametrize("seed", sorted(set(SEEDS.values())))
def test_nobody_is_paid_twice_everybody_is_paid_and_no_check_is_wrongly_green(product, seed):
    month = Month(product, seed)
    month.play()
    assert month.bank.transfers


@pytest.mark.parametrize("guard", SEEDS, ids=lambda guard: guard.__name__)
def test_without_a_guard_the_auditor_sees_a_seller_paid_twice(product, guard):
    month = Month(product, SEEDS[guard], with_mistakes=False)
    month.auditor.check_cover = month.auditor.check_month = lambda *_: None  # they may object sooner
    with ExitStack() as patches:
        for patch in guard():
            patches.enter_context(patch)
        with pytest.raises(auditor.Wrong, match="paid twice"):
            month.play()


@pytest.mark.parametrize("name", ["auditor", "bank", "gateway", "market", "statements"])
def test_the_auditor_and_its_models_import_nothing_from_the_product(name):
    nodes = list(ast.walk(ast.parse(Path(__file__).with_name(f"{name}.py").read_text())))
    imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert [module for module in imported if module.startswith(("settlement", "tests"))] == []
