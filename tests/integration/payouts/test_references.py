from datetime import UTC, datetime, timedelta
from itertools import combinations
from string import ascii_uppercase, digits

import pytest

from settlement.domain.payouts.references import (
    first_number_at,
    payout_id_of,
    quoted_references,
    run_id_of,
    wait_to_pass,
)
from tests.integration.payouts.support import Office, a_seller
from tests.support.samples import a_sale

NUMBER = first_number_at(datetime(2026, 12, 31, 9, tzinfo=UTC))
PAYOUT, RUN = payout_id_of(NUMBER), run_id_of(NUMBER)


def test_references_have_ten_characters_and_sort_by_age_after_the_serial_ones():
    numbers = [0, 28, 29, NUMBER, NUMBER + 1, first_number_at(datetime(2077, 1, 1, tzinfo=UTC))]
    ids = ["P999999999", *map(payout_id_of, numbers), *map(run_id_of, numbers)]
    assert ids == sorted(set(ids))
    assert set(map(len, ids)) == {10}


@pytest.mark.parametrize("reference", [PAYOUT, RUN, "P000000123", "R000007"])
@pytest.mark.parametrize("text", ["{}", "김하나{}반환", "EREF+{}/SVWZ", "return of {}."])
def test_a_reference_is_found_however_a_bank_writes_it(reference, text):
    full_width = "".join(chr(ord(c) + 0xFEE0) for c in reference)
    for written in (reference, reference.lower(), full_width):
        assert quoted_references(text.format(written)) == {reference}


def test_words_and_strangers_references_are_not_ours():
    text = "PROCESSING REMITTANCE PURCHASE01 P202612310 R123456 PO00000123 ORDER000001 P0000001234 7R000001"
    assert quoted_references(text) == set()


def test_no_wrong_character_or_swap_makes_another_reference():
    typos = {PAYOUT[:n] + c + PAYOUT[n + 1 :] for n in range(10) for c in digits + ascii_uppercase}
    for a, b in combinations(range(10), 2):
        typos.add(PAYOUT[:a] + PAYOUT[b] + PAYOUT[a + 1 : b] + PAYOUT[a] + PAYOUT[b + 1 :])
    assert quoted_references(" ".join(typos - {PAYOUT})) == set()


def test_a_new_database_repeats_no_reference_that_was_sent_just_after_a_large_draft(postgres_world):
    world, office = postgres_world, Office(postgres_world)
    office.open(a_seller())
    world.settle(a_sale())
    world.do(lambda uow: uow.payouts.next_numbers(200))
    (run,) = office.draft().runs
    office.approve(run.run_id, "bob")
    (sent,) = office.send(run.run_id, "sheet").payouts
    world.do(lambda uow: uow.tx.execute("select setval('payout_reference_numbers', 0)"))
    assert payout_id_of(world.do(lambda uow: uow.payouts.next_numbers(1))[0]) > sent.payout_id


def test_sending_waits_for_a_draft_but_not_for_a_clock_that_was_a_day_ahead():
    now = datetime(2026, 12, 31, 9, tzinfo=UTC)
    waits = [wait_to_pass(NUMBER + taken, now) for taken in (-1, 12_000, 200 * 86_400)]
    assert waits == [timedelta(0), timedelta(minutes=1), timedelta(0)]
