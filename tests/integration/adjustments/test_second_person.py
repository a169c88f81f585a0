"""One person under two names is one person, and a decision covers what its maker saw."""

import io
import unicodedata
from datetime import timedelta

import pytest

from settlement.application.adjustments.opening import awaiting_approval
from settlement.application.transactions import transact
from settlement.domain.approval import ApprovalRule, Grant, same_person
from settlement.domain.ledger import Account
from tests.integration.adjustments.test_doors import ADJUSTMENTS, CONTRACT, ORDERS, SELLERS, saved
from tests.integration.adjustments.test_opening import BANK, RESERVE, load, owed
from tests.support.samples import a_contract, a_refund, a_sale

PAIR = ADJUSTMENTS.splitlines()[0] + "\nc,s-1,compensation,9000,KRW,none,x\np,s-1,penalty,9000,KRW,none,y\n"
FORTUNE = "account,seller_id,amount,currency,due_on\npayable,s-1,500000000,KRW,2026-03-03\n"


@pytest.fixture
def trading(command, tmp_path):
    contracts = saved(tmp_path, "c.toml", CONTRACT.format("10%"))
    command("sellers", "load", saved(tmp_path, "sellers.csv", SELLERS))
    command("settle", saved(tmp_path, "orders.csv", ORDERS), "--contracts", contracts)


def flagged(app):
    sql = "select distinct actor from audit_records where details ? 'approver_let_in_by_proposer'"
    return transact(app.core.begin, lambda uow: uow.tx.column(sql))


def payable(client):
    return client.get("/v1/sellers/s-1/balance").json()["data"][0]["payable"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ann Kim", "ann.kim"),
        ("os:ann", "ANN"),
        ("ann", "\uff41\uff4e\uff4e"),
        ("ann", "a\u200bnn\u3164"),
        ("하나", unicodedata.normalize("NFD", "하나")),
        ("os:ann", "os:root"),
    ],
)
def test_one_person_has_many_spellings(first, second):
    assert same_person(first, second)
    assert same_person(second, first)


@pytest.mark.parametrize(
    "names", [("ann", "anne"), ("os:ann", "os:bob"), ("os:root", "bob"), ("하나", "한아")]
)
def test_two_people_are_two(names):
    assert not same_person(*names)


def test_a_name_that_the_proposer_has_made_since_is_noted():
    grants = [Grant("bob", "cfo"), Grant("os:ann", "spare"), Grant("Spare", "auditor")]
    details = [ApprovalRule().check("it", "ann", name, grants) for name in ("spare", "auditor", "cfo")]
    assert ["approver_let_in_by_proposer" in each for each in details] == [True, True, False]


def test_the_audit_log_lists_what_was_granted_after_an_instant(world):
    def write(*record, **details):
        world.do(lambda uow: uow.audit.write(*record, details=details))

    write("ann", "key.created", "key/1", name="early")
    instant = world.clock.now()
    world.clock.advance(timedelta(seconds=1))
    write("ann", "key.created", "key/2", name="cfo")
    write("ann", "key.revoked", "key/1")
    write("bob", "person.password_set", "person/a%2Fb")
    assert world.do(lambda uow: uow.audit.grants_since(instant)) == [("ann", "cfo"), ("bob", "a/b")]


def test_the_environment_is_no_identity(trading, command, environment):
    (payout,) = command("payouts", "draft", "--format", "json").rows
    for variable in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        environment.setenv(variable, "cfo")
    assert "second person" in command("payouts", "approve", payout["run_id"], expect=2).err


@pytest.mark.parametrize("what", ["run", "adjustments", "correction"])
def test_a_key_that_the_proposer_made_afterwards_is_on_record(
    trading, app, command, environment, tmp_path, what
):
    if what == "run":
        approve = "payouts", "approve", command("payouts", "draft", "--format", "json").rows[0]["run_id"]
    elif what == "adjustments":
        command("adjustments", "load", saved(tmp_path, "a.csv", ADJUSTMENTS))
        approve = "adjustments", "approve", "--load", 1
    else:
        command(
            "contracts",
            "correct",
            saved(tmp_path, "r.toml", CONTRACT.format("8%")),
            "--propose",
            "--reason",
            "x",
        )
        approve = "contracts", "corrections", "approve", 1
    key = command("keys", "create", "--name", "cfo", "--role", "finance").out.strip()
    environment.setenv("SETTLEMENT_API_KEY", key)
    command(*approve)
    assert flagged(app) == ["cfo"]


def test_so_is_a_password(trading, app, command, environment, key_for, tmp_path):
    secret = key_for("finance", "cfo")
    command("adjustments", "load", saved(tmp_path, "a.csv", ADJUSTMENTS))
    environment.setattr("sys.stdin", io.StringIO("a long enough password\n"))
    command("people", "add", "CFO", "--role", "finance")
    environment.setenv("SETTLEMENT_API_KEY", secret)
    command("adjustments", "approve", "--load", 1)
    assert flagged(app) == ["cfo"]


def test_a_load_that_has_lost_a_row_is_approved_only_by_its_new_count(trading, client, key_for):
    bob = {"Authorization": f"Bearer {key_for('finance')}"}
    client.post("/v1/adjustments/file", content=PAIR)
    client.post("/v1/adjustments/reject", json={"adjustment_ids": ["p"], "reason": "withdrawn"})
    replies = [
        client.post("/v1/adjustments/approve", json={"load": 1, "count": count}, headers=bob)
        for count in (None, 2, 1, 1)
    ]
    assert ([reply.status_code for reply in replies], payable(client)) == ([409, 409, 200, 200], 98_000)


def test_an_opening_balance_for_a_seller_who_trades_waits_for_approval(trading, command, client, tmp_path):
    opening = "opening", "load", saved(tmp_path, "opening.csv", FORTUNE), "--as-of", "2026-03-01"
    assert "adjustments approve --load 1" in command(*opening).err
    command("adjustments", "approve", "--load", 1, expect=2)
    again = client.post("/v1/opening-balances/file?as_of=2026-03-01", content=FORTUNE).json()
    assert (again["new"], len(again["awaiting_approval"]), payable(client)) == (0, 1, 89_000)

    client.post("/v1/adjustments/approve", json={"load": 1})
    assert "0 booked, 1 known already" in command(*opening).err
    moved = FORTUNE.replace("03-03", "03-04")
    assert client.post("/v1/opening-balances/file?as_of=2026-03-01", content=moved).status_code == 422
    assert payable(client) == 500_089_000
    command("verify")


def test_a_seller_trades_from_the_first_sale_whatever_is_left_of_it(world):
    world.agree(a_contract(fee_percent=0))
    load(world, owed(100), owed(100, seller="quiet"))
    world.settle(a_sale(), a_sale(seller="refunded"), a_refund(seller="refunded"))
    rows = RESERVE, owed(5, seller="refunded"), owed(7, 20, Account.SELLER_RESERVE, "quiet"), BANK
    assert load(world, *rows) == 2
    waiting = world.do(awaiting_approval, dict(enumerate(rows)))
    assert sorted(proposed.adjustment.seller_id for proposed in waiting) == ["refunded", "s-1"]
