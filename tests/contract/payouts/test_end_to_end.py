"""Each rail behind `settlement payouts send`."""

from datetime import timedelta

import pytest
from dependency_injector import providers

from settlement.adapters.memory.operations import ManualClock
from settlement.domain.payouts.references import payout_id_of
from settlement.entrypoints.container import open_container
from tests.contract.payouts.support import a_transfer, rail_named

SELLERS = """seller_id,name,bank_code,account_number,account_holder
s-1,One,004,001234567001,=1+1
s-2,Two,088,001234567002,이두리
s-3,Three,020,001234567003,박세리
"""
OPENING = "account,seller_id,amount,currency,due_on\n" + "".join(
    f"payable,s-{n},9000,KRW,2026-03-03\n" for n in (1, 2, 3)
)


@pytest.fixture
def run(approved_run):
    return approved_run(SELLERS, OPENING)


def statuses(command):
    return [payout["status"] for payout in command("payouts", "list", "--format", "json").rows]


@pytest.mark.parametrize("rail", ["bank-xlsx", "bank-csv", "pain.001.001.09"])
def test_a_file_is_the_same_when_exported_again_and_its_results_settle_the_run(
    command, run, payer, tmp_path, rail
):
    command("payouts", "send", run, "--rail", rail, "--output", tmp_path / "first")
    payer.setenv("SETTLEMENT_PAYOUT_MEMO", "changed")
    assert "exported before" in command("payouts", "send", run, "--output", tmp_path / "second").err
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()

    results = tmp_path / "results.csv"
    ids = [payout["payout_id"] for payout in command("payouts", "list", "--format", "json").rows]
    results.write_text(
        "내통장표시,이체금액,처리결과\n{},9000,정상\n{},9000,불능\n{},9000,처리중\n".format(*ids)
    )
    command("payouts", "results", results, expect=None)
    assert statuses(command) == ["paid", "returned", "sent"]
    command("verify")


def test_a_toss_run_that_loses_a_reply_pays_each_seller_once(app, command, run, toss):
    for number, bank in enumerate(("004", "088", "020"), 1):
        toss.register(f"s-{number}", bank, f"00123456700{number}")
    toss.lose_reply_to = {2}
    command("payouts", "send", run, "--rail", "toss")
    assert (len(toss.books), statuses(command)) == (2, ["sent"] * 3)

    with open_container() as later:
        clock = ManualClock(app.core.clock().now(), app.core.clock().zone)
        later.core.clock.override(providers.Object(clock))
        for _ in range(2):
            clock.advance(timedelta(hours=1))
            later.payouts.service().follow_transfers()
            for payout in toss.payouts:
                payout["status"] = "COMPLETED"
    assert sorted(toss.books) == [(f"toss-s-{number}", 9000) for number in (1, 2, 3)]
    assert (toss.posts, statuses(command)) == (3, ["paid"] * 3)
    command("verify")


def test_a_transfer_that_toss_made_and_the_books_lost_is_booked_before_anything_is_sent(command, run, toss):
    for number, bank in enumerate(("004", "088", "020"), 1):
        toss.register(f"s-{number}", bank, f"00123456700{number}")
    lost = a_transfer(1, reference=payout_id_of(7), amount=9000)
    rail_named("toss").send([lost])
    assert "has finished" in command("payouts", "send", run, "--rail", "toss", expect=2).err

    toss.payouts[0]["status"] = "COMPLETED"
    assert (
        f"the bank has paid {lost.reference}"
        in command("payouts", "send", run, "--rail", "toss", expect=1).err
    )
    assert toss.books == [(f"toss-s-{number}", 9000) for number in (1, 2, 3)]
    assert command("payouts", "draft", "--format", "json").rows == []
    command("verify")


def test_a_lost_reference_that_toss_paid_twice_is_booked_twice(command, run, toss, tmp_path):
    toss.register("s-1", "004", "001234567001")
    for _ in "12":
        rail_named("toss").send([a_transfer(1, reference=payout_id_of(7), amount=9000)])
        toss.payouts[-1]["status"] = "COMPLETED"
        toss.replies.clear()  # as after 15 days, or under a new secret key
    command("payouts", "send", run, "--rail", "bank-csv", "--output", tmp_path / "file", expect=1)
    assert sorted(statuses(command)) == ["paid", "paid", "sent", "sent", "void"]
    command("verify")


@pytest.mark.parametrize("door", ["command", "call"])
def test_a_lost_toss_transfer_that_kept_no_withholding_stops_sending_until_its_gross_is_given(
    command, client, run, toss, tmp_path, door
):
    for number, bank in enumerate(("004", "088", "020"), 1):
        toss.register(f"s-{number}", bank, f"00123456700{number}")
    heading, first, *_ = SELLERS.splitlines()
    (tmp_path / "sellers.csv").write_text(f"{heading},withholding\n{first},true\n")
    command("sellers", "load", tmp_path / "sellers.csv")
    lost = a_transfer(1, reference=payout_id_of(7), amount=96_700)
    rail_named("toss").send([lost])
    toss.payouts[0] |= {"status": "COMPLETED", "metadata": None}

    refused = command("payouts", "send", run, "--rail", "toss", expect=2)
    assert f"payouts give-gross {lost.reference} GROSS" in refused.err
    assert len(toss.books) == 1
    if door == "command":
        (payout,) = command(
            "payouts", "give-gross", lost.reference, 99_980, "--rail", "toss", "--format", "json"
        ).rows
    else:
        payout = client.post(
            f"/v1/payouts/{lost.reference}/gross", json={"gross": 99_980, "rail": "toss"}
        ).json()
    assert (payout["status"], payout["withheld"]) == ("paid", 3280)

    command("payouts", "send", run, "--rail", "toss", expect=1)  # its payout to s-1 is void
    assert toss.books == [("toss-s-1", 96_700), ("toss-s-2", 9000), ("toss-s-3", 9000)]
    command("verify")
