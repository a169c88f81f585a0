"""The feed and the webhook pages, on the example month."""

import json
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta

import pytest
from dependency_injector import providers
from standardwebhooks import Webhook

from settlement.adapters.postgres.feed import events as stored_feed
from settlement.application.accounting.closing import issue_invoices
from settlement.application.feed.delivering import deliver_round
from settlement.application.payouts.holds import place_hold, release_hold
from settlement.application.settling.recording import record
from settlement.application.settling.settle import settle
from settlement.application.transactions import transact
from settlement.domain.access import Principal, Role
from settlement.domain.approval import Review
from settlement.domain.errors import Phrase
from settlement.domain.feed.events import EVENT_TYPES, EventFilter
from settlement.domain.payouts.payouts import Unmarking
from settlement.domain.payouts.sellers import HoldTarget
from settlement.domain.proposals import Description, Effect, Proposal
from settlement.domain.settling.amendments import Amendment, AmendmentRow
from settlement.entrypoints.api.paging import cursor_for
from tests.e2e.console.support import NOW, Page, sell, value
from tests.support.receivers import Receiver, sender_to
from tests.support.samples import a_refund, a_sale

SELLER, NOTE = "hanok-tea", "suspected of fraud"


@pytest.fixture
def read(app, client):
    def read(types, key=None, cursor=None, limit=1000):
        """Every event, and how many pages they took."""
        while app.ledger.seal_batches():
            pass
        events, pages, page = [], 0, {"has_more": True, "next_cursor": cursor}
        while page["has_more"]:
            query = {"cursor": page["next_cursor"], "limit": limit} | ({"types": types} if types else {})
            page = client.get("/v1/events", params=query, headers=key).json()
            events, pages = events + page["data"], pages + 1
        return events, pages

    return read


def test_the_feed_tells_all_that_the_books_hold_and_a_seller_only_its_own(app, client, read, key_for):
    for path in "/v1/holds", "/v1/holds/release":
        assert client.post(path, json={"seller_id": SELLER, "reason": NOTE}).is_success
    proposals, payout_id = (
        app.proposals.service(),
        value(app, "select min(payout_id) from payouts where status = 'paid'"),
    )
    assert client.post(f"/v1/payouts/{payout_id}/returned", json={"reason": NOTE}).is_success
    unmarking = proposals.propose(Principal("finance-1", Role.FINANCE), Unmarking(payout_id), NOTE).id
    sell(app, a_sale(order="moved", seller=SELLER, at=NOW))
    moved = AmendmentRow(2, a_sale(order="moved", seller="seoul-shoes", at=NOW), was_seller_id=SELLER)
    proposals.propose(Principal("finance-1", Role.FINANCE), Amendment((moved,)), NOTE)
    for id in value(app, "select array_agg(id) from proposals where status = 'proposed'"):
        assert client.post(f"/v1/proposals/{id}/approve").is_success
    assert client.post(f"/v1/payouts/{payout_id}/paid").is_success
    app.core.clock().advance(timedelta(days=20))
    transact(app.core.begin, issue_invoices, date(2026, 3, 1), "finance-1")
    transact(app.core.begin, lambda uow: uow.audit.write("finance-1", "period.closed", "period/2026-03"))
    events, _ = read("*")

    types = Counter(event["type"] for event in events)
    assert set(types) <= set(EVENT_TYPES)
    assert len({event["id"] for event in events}) == len(events)
    for type, rows in {
        "settlement.sale": "settlements where kind = 'sale'",
        "payout.sent": "payouts where sent_at is not null",
        "payout.paid": "(select from payouts where paid_at is not null union all select) and_the_undone",
        "adjustment.booked": "ledger_entries where kind = 'adjustment'",
        "hold.placed": "holds",
        "invoice.issued": "invoices",
        "order.placed": "orders",
    }.items():
        assert types[type] == value(app, f"select count(*) from {rows}") > 0, type
    assert [event["data"] for event in events[-1:]] == [{"month": "2026-03"}]
    story = [event["type"] for event in events if event["data"].get("payout_id") == payout_id]
    assert story == [f"payout.{step}" for step in ("sent", "paid", "returned", "unmarked", "paid")]
    assert unmarking in [
        event["data"]["proposal_id"] for event in events if event["type"] == "proposal.approved"
    ]
    rows = [e for e in events if e["order_id"] == "moved"]
    assert [(e["type"], e["data"]["seller_id"]) for e in rows] == [
        ("settlement.sale", SELLER),
        ("settlement.sale_reversal", SELLER),
        ("settlement.sale", "seoul-shoes"),
    ]
    sale = next(event["data"] for event in events if event["type"] == "settlement.sale")
    assert sum(fee["amount"] for fee in sale["fees"]) == sale["platform_fee"] > 0
    owed = Counter()
    for event in events:
        data, sign = (
            event["data"],
            {"payout.sent": -1, "payout.returned": 1, "payout.unmarked": -1}.get(event["type"], 0),
        )
        owed[data.get("seller_id")] += (
            data.get("seller_amount", 0) + data.get("reserve", 0) + sign * data.get("gross", 0)
        )
    balances = """select json_object_agg(seller_id, owed) from (select seller_id, -sum(amount) as owed from balances
        where account in ('seller_payable', 'seller_reserve') group by 1) b"""
    assert owed == Counter(value(app, balances))
    for private in NOTE, "finance-1", "account_number", "account_holder":
        assert private not in json.dumps(events)

    steps = [
        event for event in events if event["type"].startswith(("order", "payment", "stock", "chargeback"))
    ]
    assert read(None)[0] == steps
    assert read("payout.paid, hold.*")[0] == [
        e for e in events if e["type"].startswith(("payout.paid", "hold"))
    ]

    key = {"Authorization": f"Bearer {key_for('viewer', seller=SELLER)}"}
    assert read("*", key)[0] == [event for event in events if event["data"].get("seller_id") == SELLER]
    for asked in "order.*", "payout.*,period.closed":
        assert client.get("/v1/events", params={"types": asked}, headers=key).status_code == 403
    for asked in "payouts.*", "payout", "pay*", "":
        assert client.get("/v1/events", params={"types": asked}).status_code == 422


def told_of(uow, *types):
    """The types of this transaction's events, by id. It is then rolled back, as a restore does."""
    feed, sealed = uow.feed, uow.feed.end()
    seal = "insert into seals (number, batch_id, hash) values (%(n)s, %(batch)s, '')"
    feed.tx.execute(seal, n=sealed.seal, batch=feed.batch.id)
    return {event.id: event.type for event in feed.read(EventFilter(types), sealed, 1000).events}


def test_what_is_booked_again_after_a_restore_has_the_ids_that_it_had(app):
    sell(app, a_sale(order="again", seller=SELLER, at=NOW))
    refunds = [a_refund(1000, order="again", seller=SELLER, at=NOW, line_id="1")]
    refunds.append(replace(refunds[0], refund_id="r-2"))
    app.core.clock().advance(timedelta(days=20))

    def lost_ids(refunds):
        with app.core.begin() as uow:
            for refund in refunds:
                record(uow, [refund], "shop")
                settle(uow, [refund.key], "shop")
            issue_invoices(uow, date(2026, 3, 1), "finance-1")
            uow.audit.write("finance-1", "period.closed", "period/2026-03")
            return told_of(uow, "settlement.*", "invoice.*", "period.*")

    first = lost_ids(refunds)
    app.core.clock().advance(timedelta(hours=1))
    assert lost_ids(refunds[::-1]) == first
    types = Counter(first.values())
    assert types.pop("invoice.issued")
    assert types == {"settlement.refund": 2, "period.closed": 1}


def test_a_hold_after_a_restore_never_has_the_id_of_a_lost_one(app):
    def lost_ids():
        with app.core.begin() as uow:
            # A restore sets the numbers back too, which a rollback does not.
            uow.tx.execute("select setval(pg_get_serial_sequence('audit_records', 'id'), 1000000)")
            for _ in range(2):
                place_hold(uow, HoldTarget(SELLER), NOTE, "finance-1")
                release_hold(uow, HoldTarget(SELLER), NOTE, "finance-1")
            return told_of(uow, "hold.*")

    lost = lost_ids()
    app.core.clock().advance(timedelta(hours=1))
    new = lost_ids()
    assert Counter(lost.values()) == Counter(new.values()) == {"hold.placed": 2, "hold.released": 2}
    assert not lost.keys() & new.keys()


def test_another_change_under_a_lost_proposals_number_is_another_event(app):
    def approved_id(change):
        with app.core.begin() as uow:
            said, review = Description(Phrase("the same words"), since=NOW.date()), Review("finance-1", NOW)
            proposal = Proposal(uow.proposals.next_id(), "payout_unmark", said, NOTE, review)
            uow.proposals.add(proposal, change, Effect())
            uow.audit.write("finance-2", "proposal.approved", f"proposal/{proposal.id}")
            (id,) = told_of(uow, "proposal.*")
            return id

    assert approved_id(Unmarking("one")) == approved_id(Unmarking("one")) != approved_id(Unmarking("other"))


def test_short_pages_and_short_looks_give_the_same_feed_and_a_foreign_cursor_is_refused(
    app, client, read, monkeypatch
):
    events, _ = read("*")
    assert read("*", limit=17)[0] == events
    payouts = [event for event in events if event["type"].startswith("payout")]
    for bound, most in ("MAX_ROWS", 13), ("MAX_SEALS", 9):
        with monkeypatch.context() as patch:
            patch.setattr(stored_feed, bound, most)
            found, pages = read("payout.*,settlement.refund")
            assert [event for event in found if event["type"] != "settlement.refund"] == payouts
            assert pages > 3

    steps, _ = read(None)
    first = (
        "select json_build_array(number, id) from saga_steps join seals using (batch_id) order by number, id"
    )
    assert read(None, cursor=cursor_for(value(app, first)))[0] == steps[1:]  # as the first release wrote them
    for cursor in [10**6, 0], [2, 0, "0" * 12]:
        assert client.get("/v1/events", params={"cursor": cursor_for(cursor)}).status_code == 409


def test_an_admin_adds_an_endpoint_and_an_operator_sends_a_delivery_again(app, visitor):
    with Receiver() as receiver:
        app.feed.sender.override(providers.Object(sender := sender_to(receiver)[0]))
        admin, operator = visitor("admin"), visitor("operator")
        assert (
            "must start with https"
            in admin.open("webhooks").submit("/webhooks", url="http://a.test").text.lower()
        )
        app.ledger.seal_batches()
        add = admin.open("webhooks").filled("/webhooks", url=receiver.url, types="settlement.*")
        secret, again = (Page(admin, add()).said("//pre") for _ in range(2))
        assert again == ""
        assert secret not in value(app, "select json_agg(outcome)::text from submissions")
        assert [operator.open("webhooks").form(end) for end in ("/webhooks", "/rotate", "/remove")] == [
            None
        ] * 3

        sell(app, a_sale(order="<b>new", seller=SELLER, at=NOW))
        app.ledger.seal_batches()
        receiver.answer = lambda call: 500
        deliver_round(app.core.begin, sender, None, 1)
        assert "Failing" in operator.open("webhooks").text
        assert "Pending HTTP 500" in operator.open("webhook-deliveries", status="pending").text
        page = operator.open("webhook-deliveries/1").submit("/retry")
        assert page.notice == "Delivery 1 will be sent again."
        assert "<b>new" in page.text
        receiver.answer = lambda call: 200
        deliver_round(app.core.begin, sender, None, 1)
        assert "Delivered HTTP 200" in operator.open("webhook-deliveries", endpoint=1).text
        call = receiver.calls[-1]
        assert Webhook(secret).verify(call.body, dict(call.headers))["type"] == "settlement.sale"
        assert admin.open("webhooks").submit("/rotate").said("//pre") not in ("", secret)
        assert admin.open("webhooks").submit("/remove").notice == "Endpoint 1 was removed."
