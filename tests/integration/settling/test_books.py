"""The database's own guards, the sealer, and `settlement verify`."""

from fractions import Fraction

import pytest
from psycopg import IntegrityError

from settlement.adapters.postgres.ledger.invariants import LEDGER_INVARIANTS
from settlement.adapters.postgres.ledger.sealer import seal
from settlement.application.ports.invariants import verify
from settlement.application.settling.settle import settle
from tests.support.damage import tamper
from tests.support.samples import a_contract, a_refund, a_sale
from tests.support.world import registrations_of_settling

ENTRY = "insert into ledger_entries values (%(batch)s, 99, now(), '2026-03-10', '2026-03-01', 'by hand', 'x')"


def postings(*amounts, entry=99):
    rows = (
        f"(%(batch)s, {entry}, {n + 50}, {a}, null, 'bank', '{c}', '')" for n, (a, c) in enumerate(amounts)
    )
    return f"insert into postings values {', '.join(rows)}"


BALANCED = (5, "KRW"), (-5, "KRW")


@pytest.fixture
def world(postgres_world):
    postgres_world.agree(a_contract(reserve_rate=Fraction(1, 10)))
    postgres_world.settle(a_sale(), a_refund(4000), a_sale(order="a/b%c"))
    seal(postgres_world.database)
    return postgres_world


def invariants(world):
    return [*LEDGER_INVARIANTS, *registrations_of_settling(world.begin, world.clock).invariants]


def broken(world):
    with world.begin() as uow:
        return [name for name, violations in verify(uow, invariants(world)) if violations]


def by_hand(uow, *statements, batch=None):
    for statement in statements:
        uow.tx.execute(statement, batch=batch or uow.batch.id)


@pytest.mark.parametrize(
    ("statements", "refusal"),
    [
        ([ENTRY, postings((5, "KRW"), (-4, "KRW"))], "does not balance"),
        ([ENTRY, postings((5, "KRW"), (-5, "USD"))], "does not balance"),
        ([ENTRY], "no postings"),
        ([postings(*BALANCED)], "no entry"),
        (["insert into closed_periods values ('2026-03-01', now(), 'kim')", ENTRY], "period is closed"),
    ],
)
def test_the_database_refuses_a_faulty_entry(world, statements, refusal):
    with pytest.raises(IntegrityError, match=refusal):
        world.do(by_hand, *statements)
    world.do(by_hand, ENTRY, postings(*BALANCED))


def test_the_database_refuses_any_change_to_what_is_posted(world):
    for table, column in {
        "postings": "amount",
        "ledger_entries": "kind",
        "settlements": "tax",
        "audit_records": "actor",
        "seals": "hash",
        "batches": "recorded_at",
        "sales": "amount",
        "refunds": "amount",
    }.items():
        for change in (
            f"update {table} set {column} = {column}",
            f"delete from {table}",
            f"truncate {table} cascade",
        ):
            with pytest.raises(IntegrityError, match="append-only"):
                world.do(by_hand, change, batch=1)
    posted = world.do(lambda uow: uow.tx.value("select max(batch_id) from postings"))
    with pytest.raises(IntegrityError, match="same transaction"):
        world.do(by_hand, postings(*BALANCED, entry=0), batch=posted)


def test_a_batch_that_commits_late_is_sealed_later_and_balances_are_exact_throughout(world):
    slow_sale, quick_sale = a_sale(order="slow", seller="s-2"), a_sale(order="quick", seller="s-2")
    world.record(slow_sale, quick_sale)
    with world.begin() as slow:
        settle(slow, [slow_sale.key], "tester")
        late_batch = slow.batch.id
        world.do(settle, [quick_sale.key], "tester")
        seal(world.database)
        assert world.owed("s-2") == 8100
        slow.commit()
    assert (world.owed("s-2"), broken(world)) == (16_200, [])
    seal(world.database)
    assert (world.owed("s-2"), broken(world)) == (16_200, [])
    seals = world.do(lambda uow: uow.tx.rows("select number, batch_id from seals order by 1"))
    assert seals[-2:] == [(len(seals) - 1, late_batch + 1), (len(seals), late_batch)]


# Each kind of damage, and words from the name of an invariant that must catch it.
DAMAGE = {
    "update postings set amount = amount + 1 where account = 'fee_revenue'": "they balance",
    "delete from postings where entry_no = 0": "has postings",
    "delete from ledger_entries where entry_no = 0": "has postings",
    "update postings set account = 'pocket' where account = 'fee_revenue'": "known account",
    "update postings set due_on = null": "its seller and date",
    "update balance_checkpoints set amount = amount + 1": "Balances equal",
    "update seller_checkpoints set amount = amount + 1": "Sellers' monthly totals",
    "update seller_checkpoints set last_batch = 0": "Sellers' monthly totals",
    "update day_checkpoints set amount = amount + 1": "Day totals",
    "delete from seals where number = 2": "Every batch is sealed",
    "delete from seals where number = 1": "hash chain",
    "update audit_records set actor = 'somebody else'": "hash chain",
    "delete from audit_records where id = 1": "hash chain",
    "update postings set due_on = due_on - 1": "hash chain",
    "update postings set seller_id = 's-2' where account = 'seller_payable'": "what its terms give",
    "alter table postings disable trigger balanced": "guards",
    "update outbox set status = 'DEAD_LETTER'": "relay gave up",
    "delete from refunds": "recorded sale or refund",
    "delete from sales": "recorded sale or refund",
    "delete from settlements where kind = 'sale'": "one settlement",
    "delete from settlements": "has a settled sale",
    "delete from reserves": "release date",
    "update reserves set released = true": "what its terms give",
    "update settlements set tax = tax + 1, seller_amount = seller_amount - 1": "what its terms give",
    "update settlements set settlement_date = settlement_date + 1": "falls due",
    "update reserves set release_on = release_on + 1": "falls due",
    "update sales set amount = amount + 1": "what its terms give",
    "update sales set voided_at = now()": "what its terms give",
    "update refunds set amount = amount + 1": "what its terms give",
    "insert into amendments (amended_at, order_id, seller_id, line_id, refund_id, kind, amended_by, reason, becomes)"
    " select now(), order_id, seller_id, line_id, '', '', '', '', '{\"amount\": 1}' from sales": "last amendment",
    "update settlements set kind = 'sale_reversal' where kind = 'refund'": "reversed only by",
    "update sales set moved_to = 's-9'": "was moved",
    "insert into month_end_fees (source_key, seller_id, currency, name, month, turn, amount, tax, net_sales, due,"
    " vat_rate, vat_rounding) values ('month_end/x', 's-1', 'KRW', 'x', '2026-03-01', 1, 5, 0, 0, '{}', '0', 'down')": "has its ledger entry",
}


def test_verify_catches_each_kind_of_damage(world):
    assert broken(world) == []
    missed = []
    for damage, words in DAMAGE.items():
        with world.begin() as uow:  # rolled back
            uow.tx.execute("set local session_replication_role = replica")
            uow.tx.execute(damage)
            if not any(
                words in name and found and "could not be checked" not in found[0]
                for name, found in verify(uow, invariants(world))
            ):
                missed.append(damage)
    assert missed == []
    assert all(any(words in name for words in DAMAGE.values()) for name, _ in invariants(world))


def test_verify_exits_with_one_and_names_the_place(world, command):
    assert all(row["holds"] for row in command("verify", "--format", "json").rows)
    tamper(world.database, "update sales set amount = 20000 where order_id = 'o-1'")
    rows = command("verify", "--format", "json", expect=1).rows
    assert any("order o-1, seller s-1" in row["violation"] for row in rows if not row["holds"])


def test_an_anchor_shows_a_chain_that_was_cut_short(world, command):
    world.do(lambda uow: uow.audit.write("kim", "something.regretted", "subject"))
    seal(world.database)
    head = world.do(lambda uow: uow.verifications.chain_head())
    command("verify", "--anchor", head)
    for mistyped in head[:-1], "":
        assert "whole head" in command("verify", "--anchor", mistyped, expect=2).err
    assert world.do(lambda uow: uow.verifications.latest_failures()) == []
    last = "(select max(id) from batches)"
    tamper(
        world.database,
        f"delete from seals where batch_id = {last}",
        f"delete from audit_records where batch_id = {last}",
        f"delete from batches where id = {last}",
    )
    assert broken(world) == []
    command("verify", "--anchor", head, expect=1)
