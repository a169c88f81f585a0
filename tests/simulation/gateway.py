"""A gateway with books of its own. Only an idempotency key keeps it from charging twice."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from settlement.application.ports.gateway import Answer, Dispute, DisputeState, GatewayOutcome, Notice, Topic
from settlement.domain.checkout.payments import MethodType, NextAction, NextActionType, VirtualAccount
from settlement.domain.money import Money

NO_ANSWER = Answer(GatewayOutcome.UNKNOWN, "timed out")
ANSWERS = {outcome.value: Answer(outcome) for outcome in GatewayOutcome}
STATES = {"approve": "approved", "decline": "declined", "think": "pending"}  # other tokens wait for the buyer
CHALLENGE = NextAction(NextActionType.AUTHENTICATE, "secret")
UNKNOWN_BANK = "000"


@dataclass
class Movement:
    topic: str  # charge, refund or dispute
    id: str
    reference: str
    amount: int
    state: str  # pending, approved or declined; a charge may be waiting; a dispute is open, won or lost
    account: VirtualAccount | None = None
    reversed: bool = False
    late: bool = False  # the deposit came after its account was closed, or after a reversal


class Gateway:
    name = "simulated"
    longest_call = timedelta(seconds=4)

    def __init__(self, remote, clock, faults):
        self.resend_window = timedelta(hours=0 if remote.keys == "none" else 23)
        self.prepares_remotely = remote.keys != "none"
        self.books = defaultdict(list)  # by order
        self.webhooks = []
        self.undecided = []
        self._remote = remote
        self._clock = clock
        self._faults = faults
        self._prepared = 0

    def check(self, charge, method):
        """Any token will do."""

    def prepare(self, charge, method):
        self._prepared += 1  # a new reference each time, as at Stripe
        answer = Answer(GatewayOutcome.PREPARED, reference=f"ref-{self._prepared}")
        return (self._remote.call(lambda: answer) or NO_ANSWER) if self.prepares_remotely else answer

    def charge(self, charge, method):
        def act():
            state, account = STATES.get(method.token, "waiting"), None
            if method.token == "deposit":
                lifetime = timedelta(hours=self._faults.random.choice((1, 72)))
                account = VirtualAccount("088", charge.reference, self._clock.now() + lifetime)
            if self._faults.chance(0.05):  # a charge's webhook is not relied on
                self.webhooks.append(Notice(Topic.CHARGE, charge.reference))
            return self._add(charge, "charge", charge.attempt_id, charge.amount.amount, state, account)

        return self._send((charge.attempt_id, charge.attempt_id), act)

    def refund(self, refund):
        charge, faults = refund.charge, self._faults

        def act():
            usable = refund.account and refund.account.bank_code != UNKNOWN_BANK
            if not usable and any(m.account for m in self._under(charge)):
                faults.hits["refund account turned down"] += 1
                return ANSWERS["needs_account"]
            if self._remote.keys == "kept" and faults.strikes("gateway spends a refund's key", 0.1):
                return ANSWERS["key_spent"]
            if refund.amount.amount > self._left(charge) or faults.strikes("gateway declines a refund", 0.05):
                state = "declined"
            else:
                state = "pending" if faults.strikes("gateway leaves a refund pending", 0.15) else "approved"
            return self._add(charge, "refund", refund.refund_id, refund.amount.amount, state)

        return self._send(
            (charge.attempt_id, refund.refund_id, *[refund.spent_keys] * bool(refund.spent_keys)), act
        )

    def cancel(self, charge):
        def act():
            for movement in self._under(charge):
                if movement.state == "waiting":
                    movement.state = "declined"
                    self._faults.hits[f"unpaid {'account' if movement.account else 'challenge'} closed"] += 1
                    if movement.account and not movement.reversed and self._faults.chance(0.3):
                        expect_deposit(self, movement)
            return self._find(charge, "charge", charge.attempt_id)

        return self._remote.call(act) or NO_ANSWER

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

        def act_or_store_an_error():
            if self._remote.keys != "kept" or not self._faults.strikes("gateway stores an error", 0.02):
                return act()
            if self._faults.chance(0.5):
                act()
            return ANSWERS["stored_error"]

        return (
            self._remote.call(lambda: self._remote.once(key, act_or_store_an_error), moves_money=True)
            or NO_ANSWER
        )

    def _add(self, charge, topic, id, amount, state, account=None):
        movement = Movement(topic, id, charge.reference, amount, state, account)
        self.books[charge.order_id].append(movement)
        fails_later = (
            topic == "refund" and state == "approved" and self._faults.on and self._faults.chance(0.15)
        )
        if state == "pending" or fails_later or (state == "waiting" and self._faults.chance(0.7)):
            self.undecided.append(movement)
        return _answer(movement)

    def _under(self, charge):
        return [m for m in self.books.get(charge.order_id, ()) if m.reference == charge.reference]

    def _find(self, charge, topic, id):
        self._remote.looked_up((charge.attempt_id, id))
        found = [m for m in self._under(charge) if m.topic == topic and m.id == id]
        # Of several, "approved" sorts first.
        return _answer(min(found, key=lambda m: m.state)) if found else ANSWERS["not_found"]

    def _left(self, charge):
        return sum(
            m.amount * (m.state == "approved") if m.topic == "charge" else -m.amount
            for m in self._under(charge)
            if m.state not in ("declined", "won")
        )


def _answer(movement):
    waiting, account = movement.state == "waiting", movement.account
    if movement.topic != "charge" or movement.state == "declined":
        return ANSWERS[movement.state]
    return Answer(
        GatewayOutcome.PENDING if waiting else GatewayOutcome(movement.state),
        method=MethodType.VIRTUAL_ACCOUNT if account else MethodType.CARD,
        next_action=CHALLENGE if waiting and not account else None,
        virtual_account=account,
    )


def deposit_for(gateway, order):
    """The deposit that paid the order, if one did."""
    books = gateway.books[order.order_id]
    return next((m for m in books if m.id == order.payment_attempt_id and m.account), None)


def reverse_deposit(gateway, deposit, *, made_again):
    deposit.state, deposit.reversed = "waiting", True
    gateway.webhooks.append(Notice(Topic.CHARGE, deposit.id))  # as at Toss, it names only the attempt
    if made_again:
        expect_deposit(gateway, deposit)


def expect_deposit(gateway, movement):
    """Not a method: the gateway's public methods are places for the product to crash."""
    movement.late = True
    if not any(each is movement for each in gateway.undecided):
        gateway.undecided.append(movement)


def open_dispute(gateway, order_id, attempt_id):
    """The buyer's bank takes the whole charge back."""
    books = gateway.books[order_id]
    charge = next(m for m in books if m.id == attempt_id and m.state == "approved")
    dispute = Movement("dispute", f"d-{attempt_id}", charge.reference, charge.amount, "open")
    books.append(dispute)
    gateway.undecided.append(dispute)
    gateway.webhooks.append(Notice(Topic.DISPUTE, dispute.reference))


def decide_some(gateway, faults):
    for movement in list(gateway.undecided):
        if faults.on and faults.chance(0.8):
            continue
        gateway.undecided.remove(movement)
        was = movement.state
        if was == "waiting" or movement.late:
            movement.state = "approved"
        elif was == "declined":  # closed before its buyer came back
            continue
        elif was == "approved":
            movement.state = "declined"
        else:
            movement.state = faults.random.choice(
                ("won", "lost") if was == "open" else ("approved", "declined")
            )
        faults.hits[f"{was} {movement.topic} is {movement.state}"] += 1
        awaited = was in ("pending", "waiting") and not movement.late
        if not awaited or faults.chance(0.5):  # what is awaited must be found out unprompted
            refund_id = faults.random.choice(("", movement.id)) if movement.topic == "refund" else ""
            gateway.webhooks.append(Notice(Topic(movement.topic), movement.reference, refund_id))
