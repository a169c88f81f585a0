"""The ends that an attempt or a refund can come to, with their entries and events."""

from datetime import timedelta
from typing import TypeVar

from settlement.application.payments.ports import PaymentsUnitOfWork
from settlement.application.steps import announce
from settlement.domain import saga_events as topics
from settlement.domain.copying import replace
from settlement.domain.events import Event, new_event
from settlement.domain.keys import key_of
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.payments import Action, Errand, GatewayRefund, Payment, Status

E = TypeVar("E", bound=Errand)

# After a person has declared a failure, a paused worker may yet send. So the look-ups go on a while.
WATCH_EVERY = timedelta(minutes=10)
WATCH_FOR = timedelta(days=3)


class Outcomes:
    """Collects what happens to a batch of locked errands. Each method puts what it changes."""

    def __init__(self, uow: PaymentsUnitOfWork) -> None:
        self.uow = uow
        self.now = uow.clock.now()
        self.alarms: list[str] = []
        self._payments: dict[str, Payment] = {}
        self._refunds: dict[str, GatewayRefund] = {}
        self._entries: list[Entry] = []
        self.steps: list[Event] = []

    def put(self, errand: E) -> E:
        if isinstance(errand, Payment):
            self._payments[errand.key] = errand
        elif isinstance(errand, GatewayRefund):
            self._refunds[errand.key] = errand
        return errand

    def tell(self, what: str, it: Errand, reason: str | None = None, *occurrence: str) -> None:
        news: object
        if isinstance(it, GatewayRefund):
            type, key = f"payment.refund.{what}", key_of(it.order_id, it.refund_id, *occurrence)
            news = topics.RefundNews(it.order_id, it.refund_id, it.amount, it.currency, reason)
        else:
            type, key = f"payment.{what}", key_of(it.attempt_id, *occurrence)
            news = topics.PaymentNews(it.order_id, it.attempt_id, it.amount, it.currency, reason)
        self.steps.append(new_event(type, it.order_id, key, self.now, news))

    def succeed(self, errand: Errand) -> Errand:
        if isinstance(errand, Payment) and errand.approved_at is None:
            return self._approve(errand)
        undecided = errand.unresolved or errand.failed_by  # the gateway's own refusal is the last word
        if isinstance(errand, GatewayRefund) and errand.succeeded_at is None and undecided:
            return self._refund(errand)
        return errand

    def fail(self, errand: Errand, reason: str, person: str | None = None) -> Errand:
        can_be_undone = isinstance(errand, GatewayRefund) and errand.status is Status.SUCCEEDED
        if not (errand.unresolved or can_be_undone):
            return errand
        failed = replace(
            self._resolved(errand), status=Status.FAILED, failure=reason, failed_at=self.now, failed_by=person
        )
        if person and errand.sends and not can_be_undone:
            failed = replace(failed, due_at=self.now + WATCH_EVERY)
        self.tell("failed", failed, reason)
        if isinstance(failed, GatewayRefund):
            if can_be_undone:
                self._book_refund(failed, "buyer_refund_reversal", -failed.amount)
            if failed.unwanted:
                return self.ask_person(failed, f"the buyer is still charged: {reason}")
        return self.put(failed)

    def ask_person(self, errand: E, why: str) -> E:
        if not errand.needs_person:
            self.tell("unresolved", errand, why)
            self.alarms.append(f"order {errand.order_id}: {why}")
        return self.put(replace(errand, needs_person=True, failure=why))

    def save(self) -> None:
        if self._payments:
            self.uow.payments.save(list(self._payments.values()))
        if self._refunds:
            self.uow.payment_refunds.save(list(self._refunds.values()))
        self.uow.ledger.append(self._entries)
        announce(self.uow, self.steps)

    def _approve(self, payment: Payment) -> Payment:
        approved = replace(self._resolved(payment), approved_at=self.now, action=Action.FIND_DISPUTES)
        if payment.unresolved:
            approved = replace(approved, status=Status.APPROVED, failure=None)
        if payment.disputed:
            approved = replace(approved, due_at=self.now)
        self._book(payment, "payment", payment.attempt_id, Account.BUYER_FUNDS, -payment.amount)
        self.tell("approved", payment, None if payment.unresolved else "it had failed, and will be refunded")
        return self.put(approved)

    def _refund(self, refund: GatewayRefund) -> GatewayRefund:
        written_off = not refund.unresolved and not refund.unwanted
        done = replace(
            self._resolved(refund),
            status=Status.SUCCEEDED,
            succeeded_at=self.now,
            written_off=written_off,
            failure=None,
            failed_at=None,
            failed_by=None,
        )
        self._book_refund(done, "buyer_refund", refund.amount)
        if written_off:
            self.alarms.append(f"order {refund.order_id}: a refund declared failed went through")
        self.tell("written_off" if written_off else "succeeded", done)
        return self.put(done)

    def _resolved(self, errand: E) -> E:
        if isinstance(errand, Payment):
            errand = replace(errand, token="", customer="")
        return replace(
            errand,
            action=Action.LOOK_UP,
            due_at=None,
            recovering=True,
            needs_person=False,
            claim=errand.claim + 1,
            setbacks=0,
        )

    def _book_refund(self, refund: GatewayRefund, kind: str, amount: int) -> None:
        """The order books every refund that it knows of."""
        if refund.unwanted:
            self._book(refund, kind, refund.refund_id, Account.BUYER_FUNDS, amount)
        elif refund.written_off:
            self._book(refund, kind, f"unwanted:{refund.refund_id}:late", Account.WRITE_OFFS, amount)

    def _book(self, errand: Errand, kind: str, reference: str, account: Account, amount: int) -> None:
        if amount:
            postings = Posting(account, amount), Posting(Account.GATEWAY_RECEIVABLE, -amount)
            source = key_of("order", errand.order_id, kind, reference)
            self._entries.append(Entry(source, kind, errand.currency, self.now, postings))
