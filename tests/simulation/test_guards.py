"""Each guard is removed from outside. The simulation finds a wrong result, or another layer holds."""

from collections import Counter
from dataclasses import replace
from itertools import islice

from settlement.adapters.memory.ledger import MemoryLedger
from settlement.adapters.memory.messaging import MemoryOutbox, MemoryProcessedEvents, MemorySubscription
from settlement.adapters.memory.payouts import MemoryTransferQueue
from settlement.adapters.memory.settling import MemorySales, MemorySettlements
from settlement.application.checkout.payments import answers, requesting, worker
from settlement.application.checkout.payments.claiming import GatewayReply
from settlement.application.payouts.sending import TransferPoller
from settlement.application.ports.gateway import Answer, GatewayOutcome
from settlement.domain.checkout.payments import Action
from tests.simulation.coverage import STOPPED_BY
from tests.simulation.simulation import Simulation, simulate

# All of these pass with every guard in place. A search stops at the first that does not.
SEEDS = range(500)
FEW = range(15)


def found(words, seeds=SEEDS):
    return any(words in problem for seed in seeds for problem in simulate(seed).problems)


def passing(seeds=FEW):
    hits = Counter()
    for seed in seeds:
        outcome = simulate(seed)
        assert not outcome.problems, outcome
        hits.update(outcome.hits)
    return hits


def where_keys_are(keys, remote):
    return (seed for seed in SEEDS if getattr(Simulation(seed).system, remote).keys == keys)


def around(monkeypatch, owner, name):
    """Decorates a function that replaces this one, and gets it as its first argument."""
    real = getattr(owner, name)
    return lambda instead: monkeypatch.setattr(owner, name, lambda *arguments: instead(real, *arguments))


def test_without_outbox_uniqueness_events_go_out_twice_and_no_money_moves_twice(monkeypatch):
    doubled = []

    @around(monkeypatch, MemoryOutbox, "add")
    def add(real, outbox, events):
        for event in events:
            if event.id in outbox.tables["outbox_ids"]:
                doubled.append(event)
                outbox.tx.delete("outbox_ids", event.id)
        return real(outbox, events)

    passing()
    assert doubled


def test_without_the_inbox_natural_keys_stop_the_duplicates(monkeypatch):
    before = passing()
    monkeypatch.setattr(MemoryProcessedEvents, "claim", lambda self, consumer, ids: set(ids))
    after, layer = passing(), STOPPED_BY["natural_key"]
    assert after[layer] > 1.5 * before[layer]


def test_without_natural_keys_a_duplicate_that_outlives_the_inbox_pays_a_seller_twice(monkeypatch):
    @around(monkeypatch, MemorySales, "lock")
    def lock(real, sales, keys):
        return {key: h if h.refunds else replace(h, rows=[]) for key, h in real(sales, keys).items()}

    @around(monkeypatch, MemorySettlements, "add")
    def add(real, settlements, rows):
        for row in rows:
            settlements.tx.append("settlements", row.key, row)

    @around(monkeypatch, MemoryLedger, "append")
    def append(real, ledger, entries):
        taken = ledger.tables["entries"]
        return real(
            ledger,
            [
                replace(e, source_key=f"{e.source_key}{len(taken)}") if e.source_key in taken else e
                for e in entries
            ],
        )

    assert found("what seller")


def test_without_compare_and_set_a_stale_answer_charges_a_buyer_twice(monkeypatch):
    @around(monkeypatch, answers, "_apply")
    def apply(real, outcomes, policy, gateway, stored, reply):
        as_if_current = replace(reply.call.operation, fencing_token=stored.fencing_token)
        return real(
            outcomes,
            policy,
            gateway,
            stored,
            reply._replace(call=reply.call._replace(operation=as_if_current)),
        )

    assert found("charged twice", [88, *SEEDS])  # few seeds show it, so one that has is tried first


def test_without_one_live_attempt_an_impatient_buyer_is_charged_twice(monkeypatch):
    @around(monkeypatch, requesting, "_check_payable")
    def check(real, order, attempts):
        real(order, [])

    assert found("charged twice")


def skip_gateway_look_ups(monkeypatch):
    """Returns a list of what was sent again although a look-up would have found it."""
    missed, resent = set(), []

    @around(monkeypatch, worker, "make_call")
    def make_call(real, gateway, call, now):
        action, operation = call
        if (
            action is Action.LOOK_UP
            and operation.unresolved
            and operation.sends == 1
            and not operation.needs_person
        ):
            if real(gateway, call, now).answer.outcome is GatewayOutcome.APPROVED:
                missed.add((gateway, operation.key))
            return GatewayReply(call, Answer(GatewayOutcome.NOT_FOUND))
        if action is Action.SEND and (gateway, operation.key) in missed:
            resent.append(operation)
        return real(gateway, call, now)

    return resent


def test_without_a_look_up_a_gateway_that_forgets_keys_charges_twice(monkeypatch):
    skip_gateway_look_ups(monkeypatch)
    assert found("charged twice", where_keys_are("forgotten", "to_gateway"))


def test_without_a_look_up_a_gateway_that_keeps_keys_absorbs_the_resends(monkeypatch):
    resent = skip_gateway_look_ups(monkeypatch)
    passing(islice(where_keys_are("kept", "to_gateway"), len(FEW)))
    assert resent


def test_without_a_look_up_a_bank_that_forgets_keys_pays_twice(monkeypatch):
    @around(monkeypatch, MemoryTransferQueue, "claim")
    def claim(real, *arguments):
        return [pending._replace(tried=pending.accepted) for pending in real(*arguments)]

    monkeypatch.setattr(TransferPoller, "_has_lain", lambda *_: False)
    assert found("transferred twice", where_keys_are("forgotten", "to_bank"))


def test_with_the_offset_committed_first_a_crash_loses_a_sale(monkeypatch):
    @around(monkeypatch, MemorySubscription, "poll")
    def poll(real, subscription, *arguments):
        messages = real(subscription, *arguments)
        subscription.acknowledge()
        return messages

    assert found("((), []), but should be")


def test_a_payment_worker_that_ignores_how_long_it_was_paused_charges_twice(monkeypatch):
    @around(monkeypatch, worker, "make_call")
    def make_call(real, gateway, call, now):
        return real(gateway, call, call.operation.first_sent_at or now)

    assert found("charged twice")
