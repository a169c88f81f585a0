"""The outbox, the inbox and dead letters behave alike in memory and on Postgres."""

from datetime import timedelta

import pytest

from settlement.application.ports.event_bus import Message
from settlement.application.ports.inbox import RELAY, Parked
from settlement.application.ports.outbox import PublishFailure
from settlement.application.settling.recording import settlement_request
from tests.support.messages import request_for
from tests.support.samples import NOON, a_sale

SALES = [a_sale(order=f"o-{n}", product='한글 "quoted"\n\\ 100%') for n in (3, 1, 2)]
EVENTS = [settlement_request(sale) for sale in SALES]
IDS = [event.id for event in EVENTS]
MINUTE = timedelta(minutes=1)
BROKEN = Message("order.completed", "o-1", b"\0\xff{")


@pytest.fixture
def uow(world):
    with world.begin() as uow:
        yield uow


def pending_ids(uow):
    return [row.id for row in uow.outbox.pending(100)]


def test_the_outbox_gives_events_back_in_order_and_byte_for_byte(uow):
    assert uow.outbox.add(EVENTS) == 3
    assert [row.message for row in uow.outbox.pending(2)] == [request_for(sale) for sale in SALES[:2]]


def test_the_outbox_keeps_an_event_id_once_even_after_publishing(uow):
    assert uow.outbox.add([EVENTS[0], EVENTS[0]]) == 1
    uow.outbox.mark_published(pending_ids(uow))
    assert uow.outbox.add(EVENTS[:2]) == 1
    assert [row.message.key for row in uow.outbox.pending(100)] == ["o-1"]


def test_only_a_pending_event_can_be_taken_back(uow):
    uow.outbox.add(EVENTS)
    uow.outbox.mark_published(pending_ids(uow)[:1])
    uow.outbox.take_back(IDS[:2])
    assert uow.outbox.under_way(IDS, NOON) == {IDS[0], IDS[2]}


def test_a_rollback_takes_back_events_claims_and_letters(world):
    with world.begin() as uow:
        uow.outbox.add(EVENTS)
        uow.processed.claim("a", IDS)
        uow.dead_letters.park([Parked("a", BROKEN, "why")])
    assert world.do(pending_ids) == []
    assert world.do(lambda uow: uow.processed.claim("a", IDS)) == set(IDS)
    assert world.letters() == []


def test_a_failed_event_rests_until_its_time_and_holds_back_no_other(world, uow):
    uow.outbox.add(EVENTS)
    first, *others = pending_ids(uow)
    uow.outbox.mark_failed([PublishFailure(first, "too big", NOON + MINUTE)])
    assert pending_ids(uow) == others
    world.clock.advance(MINUTE)
    assert [row.failures for row in uow.outbox.pending(100)] == [1, 0, 0]


def test_a_dead_event_can_be_revived_until_it_is_discarded(uow):
    uow.outbox.add(EVENTS[:2])
    revived, discarded = pending_ids(uow)
    uow.outbox.mark_failed([PublishFailure(revived, "no", None), PublishFailure(discarded, "no", None)])
    assert pending_ids(uow) == []
    uow.outbox.discard(discarded)
    uow.outbox.revive(discarded)
    uow.outbox.revive(revived)
    assert [(row.id, row.failures) for row in uow.outbox.pending(100)] == [(revived, 0)]


def test_young_events_can_be_left_to_another_publisher(world, uow):
    uow.outbox.add(EVENTS[:1])
    world.clock.advance(MINUTE)
    uow.outbox.add(EVENTS[1:])
    assert [row.message.key for row in uow.outbox.pending(100, added_before=NOON + MINUTE)] == ["o-3"]


def test_events_are_under_way_while_pending_or_lately_published(world, uow):
    uow.outbox.add(EVENTS)
    old, recent, _ = pending_ids(uow)
    uow.outbox.mark_published([old])
    world.clock.advance(MINUTE)
    uow.outbox.mark_published([recent])
    assert uow.outbox.under_way(IDS, NOON + MINUTE) == set(IDS[1:])


def test_pruning_takes_only_old_published_events_and_no_more_than_asked(uow):
    uow.outbox.add(EVENTS)
    uow.outbox.mark_published(pending_ids(uow)[:2])
    assert uow.outbox.prune(NOON, 10) == 0
    assert [uow.outbox.prune(NOON + MINUTE, 1) for _ in range(3)] == [1, 1, 0]
    assert len(pending_ids(uow)) == 1


def test_one_relay_has_the_turn_until_its_transaction_ends(world):
    with world.begin() as active, world.begin() as standby:
        assert active.outbox.take_turn()
        assert not standby.outbox.take_turn()
    assert world.do(lambda uow: uow.outbox.take_turn())


def test_each_consumer_claims_an_event_once(uow):
    assert uow.processed.claim("a", IDS[:2]) == set(IDS[:2])
    assert uow.processed.claim("a", IDS) == {IDS[2]}
    assert uow.processed.claim("b", IDS) == set(IDS)
    assert uow.processed.claim("a", []) == set()


def test_only_old_claims_are_forgotten(world, uow):
    uow.processed.claim("a", IDS[:1])
    world.clock.advance(MINUTE)
    uow.processed.claim("a", IDS[1:])
    assert uow.processed.prune(NOON + MINUTE, 10) == 1
    assert uow.processed.claim("a", IDS) == {IDS[0]}


def test_a_letter_is_kept_whole_and_once_for_each_source(uow):
    uow.dead_letters.park([Parked("a", BROKEN, "why"), Parked("a", BROKEN, "why")])
    uow.dead_letters.park([Parked("a", BROKEN, "again"), Parked("b", BROKEN, "why")])
    first, second = uow.dead_letters.open_letters(0, 10)
    assert (first.parked, second.parked) == (Parked("a", BROKEN, "again"), Parked("b", BROKEN, "why"))
    assert uow.dead_letters.open_letters(first.id, 10) == [second]
    assert uow.dead_letters.open_letters(0, 1) == [first]
    assert uow.dead_letters.open_for(["o-1"]) == [first, second]
    assert uow.dead_letters.open_for(["o-2"]) == []
    assert uow.dead_letters.lock(second.id + 100) is None


@pytest.mark.parametrize(("status", "afterwards"), [("retried", "open"), ("discarded", "discarded")])
def test_failing_again_reopens_a_retried_letter_but_not_a_discarded_one(uow, status, afterwards):
    uow.dead_letters.park([Parked("a", BROKEN, "why")])
    [letter] = uow.dead_letters.open_letters(0, 10)
    uow.dead_letters.close(letter.id, status)
    assert uow.dead_letters.without_parked("a", [BROKEN]) == [BROKEN] * (status == "retried")
    uow.dead_letters.park([letter.parked])
    assert uow.dead_letters.lock(letter.id).status == afterwards


def test_a_consumer_is_spared_its_own_letters_and_the_relays(uow):
    own, relays, others = map(request_for, SALES)
    uow.dead_letters.park([Parked("a", own, "x"), Parked(RELAY, relays, "x"), Parked("b", others, "x")])
    assert uow.dead_letters.without_parked("a", [own, relays, others]) == [others]
