"""Nothing goes out against what a gateway or a bank has told us."""

import pytest

from settlement.domain.payouts.references import payout_id_of
from tests.integration.payouts.marketplace import SELLERS

SALE = "o-1", "s1", 1_000_000
CANCELLED = ("o-1", "charge", 1_000_000), ("o-1", "refund", 1_000_000)


@pytest.fixture(params=["0", "100000000"])
def any_threshold(request, environment):
    environment.setenv("SETTLEMENT_PAYOUT_DISCREPANCY_THRESHOLD", request.param)


@pytest.mark.usefixtures("any_threshold")
def test_a_sale_that_an_earlier_report_shows_as_cancelled_is_not_drafted(marketplace):
    marketplace.gateway_reports(*CANCELLED)
    marketplace.sell(SALE)
    assert marketplace.draft() == []
    assert [row["due"] for row in marketplace.rows("payouts", "left-out")] == [890_000]


@pytest.mark.usefixtures("any_threshold")
def test_an_approved_payout_is_void_once_a_report_shows_its_sale_as_cancelled(marketplace):
    marketplace.sell(SALE)
    run_id = marketplace.approved()
    marketplace.gateway_reports(*CANCELLED)
    assert [row["status"] for row in marketplace.send(run_id, expect=1).rows] == ["void"]


@pytest.mark.usefixtures("any_threshold")
def test_a_cancelled_sale_is_not_paid_as_what_a_lost_payout_left_over(marketplace):
    marketplace.gateway_reports(*CANCELLED, ("o-2", "charge", 100_000))
    marketplace.sell(SALE, ("o-2", "s1", 100_000))
    marketplace.bank_debits({"payout_id": payout_id_of(5), "amount": 89_000})
    (debit,) = marketplace.rows("discrepancies", "list", expect=None)
    marketplace.command("discrepancies", "record-payout", debit["id"], "--seller", "s1")
    assert marketplace.draft() == []
    assert [row["due"] for row in marketplace.rows("payouts", "left-out")] == [890_000]


@pytest.mark.usefixtures("any_threshold")
def test_the_replacement_of_a_transfer_that_did_not_come_back_is_void(marketplace):
    marketplace.sell(SALE)
    (payout,) = marketplace.send(marketplace.approved()).rows
    marketplace.command("payouts", "returned", payout["payout_id"], "--reason", "a slip")
    replacement = marketplace.approved()
    marketplace.bank_debits(payout)

    (void,) = marketplace.send(replacement, expect=1).rows
    assert (void["status"], payout["payout_id"] in void["reason"]) == ("void", True)
    assert marketplace.draft() == []


def test_the_file_is_not_given_out_again_once_the_bank_has_answered(marketplace, tmp_path):
    marketplace.sell(SALE, ("o-2", "s2", 10_000))
    run_id = marketplace.approved()
    paid, _ = marketplace.send(run_id).rows
    (file,) = tmp_path.glob(f"*{run_id}*")
    file.unlink()
    marketplace.command("payouts", "paid", paid["payout_id"])
    assert "not given out again" in marketplace.send(run_id).err
    assert not file.exists()


def test_a_changed_run_is_approved_only_by_its_version(marketplace, client):
    marketplace.sell(SALE)
    run_id = marketplace.draft()[0]["run_id"]
    marketplace.command(
        "sellers", "load", marketplace.file("new.csv", SELLERS, "s1,하나,020,99887766,김하나,false")
    )
    assert "has changed" in marketplace.approve(run_id, expect=2).err
    assert client.post(f"/v1/payout-runs/{run_id}/approve").status_code == 409
    assert client.post(f"/v1/payout-runs/{run_id}/approve", json={"version": 1}).status_code == 409

    listed = marketplace.command("payouts", "list", "--run", run_id)
    assert ("7766" in listed.out, "version 2" in listed.err) == (True, True)
    assert "Approved 1 payout" in marketplace.approve(run_id, "--version", 2).err


def test_the_approver_and_the_sender_see_cover_which_does_not_stop_them(marketplace, client):
    marketplace.sell(SALE)
    run_id = marketplace.draft()[0]["run_id"]
    assert "Cover in KRW: not proved" in marketplace.approve(run_id).err
    assert client.get(f"/v1/payout-runs/{run_id}").json()["cover"]["verdict"] == "not_proved"
    sent = marketplace.send(run_id)
    assert ("Cover in KRW: not proved" in sent.err, sent.rows[0]["status"]) == (True, "sent")


def test_marking_a_debited_payout_returned_opens_a_discrepancy_at_once(marketplace):
    marketplace.sell(SALE)
    (payout,) = marketplace.send(marketplace.approved()).rows
    marketplace.bank_debits(payout)
    marketplace.command("payouts", "returned", payout["payout_id"], "--reason", "a slip")
    (found,) = marketplace.rows("discrepancies", "list", expect=None)
    assert (abs(found["difference"]), marketplace.draft()) == (890_000, [])
