"""The sandbox behind the gateway port, and the levers that play the outside world."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta

from settlement.adapters.gateways.sandbox import reports, rules, webhooks
from settlement.adapters.gateways.sandbox.rules import Awaiting, History, SandboxDecision
from settlement.application.checkout.views import SandboxCharge
from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock
from settlement.application.ports.gateway import (
    Answer,
    Charge,
    Dispute,
    DisputeState,
    GatewayOutcome,
    Notice,
    PaymentMethod,
    RefundCall,
    Topic,
    idempotency_key,
)
from settlement.application.ports.sandbox_books import SandboxBooks, SandboxEntry
from settlement.domain.errors import Invalid, NotFound
from settlement.domain.reconciliation.gateway_lines import GatewayLine

APPROVE, DECLINE, SLOWLY, TIME_OUT = "approve", "decline", "approve_slowly", "approve_then_time_out"
_AWAITING = {"authenticate": Awaiting.AUTHENTICATION, "virtual_account": Awaiting.DEPOSIT}
TOKENS = APPROVE, DECLINE, SLOWLY, TIME_OUT, *_AWAITING
SLOW_SECONDS = 3
_NO_ANSWER = Answer(GatewayOutcome.UNKNOWN, "the sandbox did not answer")


class SandboxGateway:
    """With no `sleep`, nothing takes time. With no `key_lifetime`, idempotency keys are ignored."""

    name = "sandbox"
    prepares_remotely = False

    def __init__(
        self,
        books: SandboxBooks,
        clock: Clock,
        *,
        sleep: Callable[[float], None] | None = None,
        latency: float = 0,
        key_lifetime: timedelta | None = timedelta(days=1),
        pending_refunds: bool = False,
        webhook_secret: str | None = None,
    ) -> None:
        self._books = books
        self._clock = clock
        self._sleep = sleep
        self._latency = latency
        self._key_lifetime = key_lifetime
        self._webhook_secret = webhook_secret
        self.pending_refunds = pending_refunds
        # The margin is for a resend that is decided in time and arrives late.
        self.resend_window = (key_lifetime or timedelta(0)) * 23 / 24
        self.longest_call = timedelta(seconds=latency + SLOW_SECONDS + 1)

    def check(self, charge: Charge, method: PaymentMethod) -> None:
        if method.token not in TOKENS:
            raise Invalid("method.token", "the sandbox gateway takes only {tokens}", tokens=", ".join(TOKENS))

    def prepare(self, charge: Charge, method: PaymentMethod) -> Answer:
        return Answer(GatewayOutcome.PREPARED, reference=charge.attempt_id)

    def charge(self, charge: Charge, method: PaymentMethod) -> Answer:
        decision = rules.on_charge(charge, approved=method.token in (APPROVE, SLOWLY, TIME_OUT))
        if method.token in _AWAITING:
            decision = decision._replace(state=_AWAITING[method.token])
        key = idempotency_key(charge.attempt_id, "charge")
        try:
            entry = self._record(charge.attempt_id, charge.order_id, key, lambda _: decision, ())
        except Unavailable:
            return _NO_ANSWER
        # The money moves first, which leaves a crash the most time to do harm.
        self._wait(SLOW_SECONDS if method.token == SLOWLY else 0)
        if method.token == TIME_OUT:
            return _NO_ANSWER
        return rules.charge_answer(entry, [entry], charge)

    def find_charge(self, charge: Charge) -> Answer:
        if (history := self._look_up(charge)) is None:
            return _NO_ANSWER
        return rules.charge_answer(rules.standing(history, Topic.CHARGE), history, charge)

    def cancel(self, charge: Charge) -> Answer:
        try:
            history = self._books.history(charge.attempt_id)
            if (entry := rules.standing(history, Topic.CHARGE)) and rules.awaits_buyer(entry):
                self._record(charge.attempt_id, charge.order_id, "", rules.on_cancel, history)
        except Unavailable:
            return _NO_ANSWER
        return self.find_charge(charge)

    def refund(self, refund: RefundCall) -> Answer:
        attempt_id, order_id, *_ = refund.charge
        try:
            history = self._books.history(attempt_id)
            usable = refund.account and refund.account.bank_code != rules.UNKNOWN_BANK_CODE
            if (
                rules.account_of(history)
                and not usable
                and not rules.standing(history, Topic.REFUND, refund.refund_id)
            ):
                return Answer(GatewayOutcome.NEEDS_ACCOUNT, "the sandbox knows no such account")
            entry = self._record(
                attempt_id,
                order_id,
                refund.idempotency_key,
                lambda history: rules.on_refund(history, refund, pending=self.pending_refunds),
                history,
            )
        except Unavailable:
            return _NO_ANSWER
        if entry.state == GatewayOutcome.DECLINED:
            return self.find_refund(refund)  # an earlier send may be why nothing is left
        self._wait()
        return rules.answer_from(entry, order_id, refund.amount)

    def find_refund(self, refund: RefundCall) -> Answer:
        if (history := self._look_up(refund.charge)) is None:
            return _NO_ANSWER
        entry = rules.standing(history, Topic.REFUND, refund.refund_id)
        return rules.answer_from(entry, refund.charge.order_id, refund.amount)

    def find_disputes(self, charge: Charge) -> Sequence[Dispute] | None:
        if (history := self._look_up(charge)) is None:
            return None
        entries = rules.latest(history, Topic.DISPUTE).values()
        return [Dispute(e.subject, rules.money_of(e), DisputeState(e.state)) for e in entries]

    def notices(self, body: bytes, headers: Mapping[str, str]) -> Sequence[Notice]:
        return [webhooks.verified(body, headers, self._webhook_secret)]

    def lines(self, first: date, last: date) -> Iterator[GatewayLine]:
        start, end = self._clock.start_of(first), self._clock.start_of(last + timedelta(days=1))
        return reports.lines_in(self._books.between(start, end))

    def charges(self) -> list[SandboxCharge]:
        always = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
        return reports.charges_in(self._books.between(*always))

    def pay_as_buyer(self, attempt_id: str, *, late: bool = False) -> None:
        """Authenticate, or make the deposit. A `late` one gets in although the account is closed."""
        self._intervene(
            attempt_id, lambda history: rules.on_buyer_paying(history, self._clock.now(), late=late)
        )

    def reverse_deposit(self, attempt_id: str) -> None:
        self._intervene(attempt_id, rules.on_deposit_reversed)

    def decide_refund(self, attempt_id: str, refund_id: str, outcome: GatewayOutcome) -> None:
        """Settle a pending refund, or fail one that had succeeded."""
        self._intervene(attempt_id, lambda history: rules.on_refund_decided(history, refund_id, outcome))

    def decide_dispute(self, attempt_id: str, dispute: Dispute) -> None:
        """Open a dispute, or close it."""
        self._intervene(attempt_id, lambda history: rules.on_dispute(history, dispute))

    def webhook(self, notice: Notice) -> tuple[bytes, dict[str, str]]:
        """The body and the headers that would carry this notice."""
        return webhooks.signed(notice, self._webhook_secret)

    def _intervene(self, attempt_id: str, decide: Callable[[History], SandboxDecision]) -> None:
        history = self._books.history(attempt_id)
        if not any(entry.moved or rules.awaits_buyer(entry) for entry in history):
            raise NotFound(
                "the sandbox has no charge for attempt {id!r}", code="sandbox_no_charge", id=attempt_id
            )
        self._record(attempt_id, history[0].order_id, "", decide, history)

    def _record(
        self,
        attempt_id: str,
        order_id: str,
        key: str,
        decide: Callable[[History], SandboxDecision],
        history: History,
    ) -> SandboxEntry:
        """`history` is a guess. If it is out of date, the position is taken and we decide again."""
        while True:
            now = self._clock.now()
            if key and self._key_lifetime:
                for entry in history:
                    if entry.key == key and now - entry.at < self._key_lifetime:
                        return entry
            topic, subject, state, money, moved = decide(history)
            entry = SandboxEntry(
                attempt_id,
                len(history),
                order_id,
                topic.value,
                subject,
                state.value,
                money.amount,
                money.currency,
                moved,
                key,
                now,
            )
            if self._books.add(entry):
                return entry
            history = self._books.history(attempt_id)

    def _look_up(self, charge: Charge) -> History | None:
        self._wait()
        try:
            return self._books.history(charge.attempt_id)
        except Unavailable:
            return None

    def _wait(self, extra: float = 0) -> None:
        if self._sleep and self._latency + extra:
            self._sleep(self._latency + extra)
