import json
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest
from dependency_injector import providers
from standardwebhooks import Webhook, WebhookVerificationError

from settlement.adapters.memory.operations import ManualClock
from settlement.application.feed.delivering import deliver_round, prune_deliveries
from settlement.application.transactions import transact
from settlement.domain.access import SCHEDULER
from settlement.entrypoints.workers.catalogue import workers_named
from settlement.entrypoints.workers.runner import running
from tests.e2e.console.support import value
from tests.support.one_order import place_order
from tests.support.patience import eventually
from tests.support.receivers import LOOPBACK, Receiver, sender_to
from tests.support.samples import SEOUL
from tests.support.shop import a_line


class Hooks:
    def __init__(self, app, receiver):
        self.app, self.receiver, self.clock = app, receiver, app.core.clock()
        self.service = app.feed.service()

    def add(self, path=""):
        return self.service.add_endpoint(SCHEDULER, self.receiver.url + path, ["order.placed"])

    def place(self, *order_ids):
        with self.app.core.begin() as uow:
            for id in order_ids:
                place_order(uow, self.app.checkout.orders(), id, "KRW", [a_line()])
            uow.commit()
        self.app.ledger.seal_batches()

    def round(self, **wait):
        """The orders that the receiver is told of."""
        self.clock.advance(timedelta(**wait))
        self.receiver.calls.clear()
        deliver_round(self.app.core.begin, self.app.feed.sender(), self.app.core.alarms(), 1)
        return sorted(call.event["data"]["order_id"] for call in self.receiver.calls)

    def statuses(self):
        return [each.status for each in reversed(self.service.deliveries(SCHEDULER, None, None, None, 100))]

    @property
    def endpoint(self):
        return self.service.endpoints(SCHEDULER)[0]

    def gauge(self, name):
        return next(gauge for gauge in self.app.registrations().gauges if gauge.name == name).read()


@pytest.fixture
def hooks(app):
    with Receiver() as receiver:
        app.core.clock.override(providers.Object(ManualClock(datetime.now(UTC) - timedelta(10), SEOUL)))
        app.feed.sender.override(providers.Object(sender_to(receiver)[0]))
        yield Hooks(app, receiver)


def verifies(secret, call):
    try:
        return bool(Webhook(secret).verify(call.body, dict(call.headers)))
    except WebhookVerificationError:
        return False


def test_an_endpoints_life_by_its_commands(hooks, client, command, environment):
    url = hooks.receiver.url
    assert "SETTLEMENT_WEBHOOK_PRIVATE_HOSTS" in command("webhooks", "add", url, expect=2).err
    environment.setenv("SETTLEMENT_WEBHOOK_PRIVATE_HOSTS", f"shop.internal, {LOOPBACK}")
    assert "payout.paid" in command("webhooks", "add", url, "--types", "payout.payed", expect=2).err
    hooks.place("before")
    (old,) = command("webhooks", "add", url, "--types", "order.placed").out.split()
    assert "has this URL already" in command("webhooks", "add", url, expect=2).err

    hooks.place("o-1")
    assert (hooks.round(), hooks.round(hours=1)) == (["o-1"], [])
    new = client.post("/v1/webhook-endpoints/1/rotate").json()["secret"]
    told = client.get("/v1/events").json()["data"][-1]
    for hours, signed in (23, [True, True]), (2, [False, True]):
        assert client.post("/v1/webhook-deliveries/1/retry").json()["status"] == "pending"
        hooks.round(hours=hours)
        (call,) = hooks.receiver.calls
        assert [verifies(old, call), verifies(new, call)] == signed
        assert (call.headers["webhook-id"], call.event["data"]) == (told["id"], told["data"])

    (row,) = json.loads(command("webhooks", "deliveries", "--format=json").out)
    assert (row["status"], row["attempts"], row["answer"]) == ("delivered", 3, "HTTP 200")
    stored = value(
        hooks.app,
        "select concat(array(select e from webhook_endpoints e), array(select a from audit_records a))",
    )
    shown = stored + command("webhooks", "list").out + client.get("/v1/webhook-endpoints").text
    assert url in shown
    assert old[6:] not in shown
    assert new[6:] not in shown
    command("webhooks", "remove", 1)
    assert client.get("/v1/webhook-deliveries").json()["data"] == []
    assert "no webhook endpoint 1" in command("webhooks", "retry", "--endpoint", 1, expect=2).err


def test_a_refused_event_is_retried_for_three_days_and_holds_up_no_other(hooks):
    hooks.add()
    hooks.receiver.answer = lambda call: 500 if call.event["data"]["order_id"] == "bad" else 204
    hooks.place("bad", "good")
    rounds = [hooks.round(seconds=seconds) for seconds in (0, 0.9, 0.4, 1.9, 0.7)]
    assert rounds == [["bad", "good"], [], ["bad"], [], ["bad"]]
    hooks.place("later")
    assert hooks.round(hours=69) == ["bad", "later"]
    assert hooks.statuses() == ["pending", "delivered", "delivered"]
    assert (hooks.round(hours=3), hooks.round(hours=3)) == (["bad"], [])
    assert (hooks.statuses()[0], hooks.gauge("webhook_failed_deliveries")) == ("failed", 1)

    for days, left in (5, ["failed", "delivered"]), (24, ["failed"]), (2, []):
        hooks.clock.advance(timedelta(days))
        transact(hooks.app.core.begin, prune_deliveries, timedelta(7))
        assert hooks.statuses() == left


def test_a_dead_endpoint_is_only_probed_and_loses_nothing(hooks, client):
    hooks.add()
    hooks.receiver.answer = lambda call: 503
    hooks.place("first")
    hooks.round()
    waiting = [f"o-{n}" for n in range(10)]
    hooks.place(*waiting)
    assert (hooks.round(), hooks.round(minutes=1)) == ([], ["first", "o-0"])
    assert (hooks.endpoint.status, hooks.endpoint.last_error, len(hooks.statuses())) == (
        "failing",
        "HTTP 503",
        2,
    )
    assert hooks.gauge("webhook_backlog_age_seconds") > 1800

    assert (len(hooks.round(days=3)), hooks.round(days=1), hooks.endpoint.status) == (2, [], "disabled")
    assert hooks.gauge("webhook_failing_endpoints") == 1
    assert 'settlement_alarms_total{name="webhook_disabled"} 1' in client.get("/metrics").text

    hooks.receiver.answer = lambda call: 200
    assert client.post("/v1/webhook-endpoints/1/retry").json() == {"deliveries": 3}
    assert hooks.round() == ["first", *waiting]
    assert (hooks.endpoint.status, hooks.gauge("webhook_backlog_age_seconds")) == ("active", 0)

    hooks.receiver.answer = lambda call: 410
    hooks.place("gone")
    assert (hooks.round(), hooks.endpoint.status) == (["gone"], "disabled")


def test_what_a_worker_took_before_it_died_is_sent_once_its_lease_runs_out(hooks):
    hooks.add()
    hooks.place("o-1")
    sender = sender_to(hooks.receiver)[0]
    sender.send = lambda *_: 1 / 0
    with pytest.raises(ZeroDivisionError):
        deliver_round(hooks.app.core.begin, sender, None, 1)
    assert (hooks.round(seconds=29), hooks.round(seconds=1)) == ([], ["o-1"])


def test_a_hanging_endpoint_holds_up_no_other(hooks):
    hooks.app.feed.sender().timeout = 3600
    hooks.add("/hangs"), hooks.add("/answers")
    hooks.receiver.answer = lambda call: (
        200 if call.path == "/answers" else hooks.receiver.closing.wait() and None
    )
    hooks.place("o-1")
    with running(workers_named(hooks.app, ["webhooks"]), Event()):
        eventually(lambda: len(hooks.receiver.calls) == 2)
        hooks.place("o-2")
        eventually(lambda: hooks.statuses().count("delivered") == 2)
    assert sorted(call.path for call in hooks.receiver.calls) == ["/answers", "/answers", "/hangs"]
