"""A gateway with books of its own. Only an idempotency key keeps it from charging twice."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from settlement.application.ports.gateway import Answer, Dispute, DisputeState, Notice, Outcome, Topic
from settlement.domain.money import Money

NO_ANSWER = Answer(Outcome.UNKNOWN, "timed out")
ANSWERS = {outcome.value: Answer(outcome) for outcome in Outcome}


@dataclass
class Movement:
    topic: str  # charge, refund or dispute
    id: str
    reference: str
    amount: int
    state: str  # pending, approved or declined; a dispute is open, won or lost


class Gateway:
    name = "simulated"
    longest_call = timedelta(seconds=4)

    def __init__(self, remote, faults):
        self.resend_window = timedelta(hours=0 if remote.keys == "none" else 23)
        self.books = defaultdict(list)  # by order
        self.webhooks = []
        self.undecided = []
        self._remote = remote
        self._faults = faults
        self._prepared = 0

    def check(self, charge, method):
        """Any token will do."""

    def prepare(self, charge, method):
        self._prepared += 1  # a new reference each time, as at Stripe
        answer = Answer(Outcome.PREPARED, reference=f"ref-{self._prepared}")
        return self._remote.call(lambda: answer) or NO_ANSWER

    def charge(self, charge, method):
        def act():
            state = {"approve": "approved", "decline": "declined", "think": "pending"}[method.token]
            if self._faults.chance(0.05):  # a charge's webhook is not relied on
                self.webhooks.append(Notice(Topic.CHARGE, charge.reference))
            return self._add(charge, "charge", charge.attempt_id, charge.amount.amount, state)

        return self._send((charge.attempt_id, charge.attempt_id), act)

    def refund(self, refund):
        charge, faults = refund.charge, self._faults

        def act():
            if refund.amount.amount > self._left(charge) or faults.strikes("gateway declines a refund", 0.05):
                state = "declined"
            else:
                state = "pending" if faults.strikes("gateway leaves a refund pending", 0.15) else "approved"
            return self._add(charge, "refund", refund.refund_id, refund.amount.amount, state)

        return self._send((charge.attempt_id, refund.refund_id), act)

    def find_charge(self, charge):
        return self._remote.call(lambda: self._find(charge, "charge", charge.attempt_id)) or NO_ANSWER

    def find_refund(self, refund):
        return self._remote.call(lambda: self._find(refund.charge, "refund", refund.refund_id)) or NO_ANSWER

    def find_disputes(self, charge):
        return self._remote.call(
            lambda: [
                Dispute(m.id, Money(m.amount, "KRW"), DisputeState(m.state))
                for m in self._under(charge)
                if m.topic == "dispute"
            ]
        )

    def _send(self, key, act):
        if self._faults.strikes("gateway refuses a send", 0.015):
            return ANSWERS["refused"]
        return self._remote.call(lambda: self._remote.once(key, act), moves_money=True) or NO_ANSWER

    def _add(self, charge, topic, id, amount, state):
        movement = Movement(topic, id, charge.reference, amount, state)
        self.books[charge.order_id].append(movement)
        fails_later = (
            topic == "refund" and state == "approved" and self._faults.on and self._faults.chance(0.15)
        )
        if state == "pending" or fails_later:
            self.undecided.append(movement)
        return ANSWERS[state]

    def _under(self, charge):
        return [m for m in self.books.get(charge.order_id, ()) if m.reference == charge.reference]

    def _find(self, charge, topic, id):
        self._remote.looked_up((charge.attempt_id, id))
        states = [m.state for m in self._under(charge) if m.topic == topic and m.id == id]
        return ANSWERS[min(states, default="not_found")]  # of several, "approved" sorts first

    def _left(self, charge):
        return sum(
            m.amount * (m.state == "approved") if m.topic == "charge" else -m.amount
            for m in self._under(charge)
            if m.state not in ("declined", "won")
        )


def open_dispute(gateway, order_id):
    """The buyer's bank takes the whole charge back."""
    charge = next(m for m in gateway.books[order_id] if m.topic == "charge" and m.state == "approved")
    dispute = Movement("dispute", "d-1", charge.reference, charge.amount, "open")
    gateway.books[order_id].append(dispute)
    gateway.undecided.append(dispute)
    gateway.webhooks.append(Notice(Topic.DISPUTE, dispute.reference))


def decide_some(gateway, faults):
    for movement in list(gateway.undecided):
        if faults.on and faults.chance(0.8):
            continue
        gateway.undecided.remove(movement)
        was = movement.state
        if was == "approved":
            movement.state = "declined"
        else:
            movement.state = faults.random.choice(
                ("won", "lost") if was == "open" else ("approved", "declined")
            )
        faults.hits[f"{was} {movement.topic} is {movement.state}"] += 1
        if was != "pending" or faults.chance(0.5):  # what is pending must be found out unprompted
            refund_id = faults.random.choice(("", movement.id)) if movement.topic == "refund" else ""
            gateway.webhooks.append(Notice(Topic(movement.topic), movement.reference, refund_id))
