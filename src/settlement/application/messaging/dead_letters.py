"""What a person can do with a dead letter. Each action may be repeated, and acts once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from settlement.application.ids import admit_ids
from settlement.application.messaging.consumer import Consumer, Discarding, U
from settlement.application.ports.event_bus import EventCodec
from settlement.application.ports.inbox import RELAY, DeadLetter, Status
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.application.transactions import transact
from settlement.domain.approval import ApprovalRule
from settlement.domain.errors import Conflict, Invalid, NotFound, Refusal
from settlement.domain.events import Event
from settlement.domain.fields import check_reason
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.ledger import Account, Entry, LetterCorrection


@dataclass(frozen=True)
class DeadLetterQueue(Generic[U]):
    _begin: Callable[[], U]
    _codec: EventCodec
    _consumers: Sequence[Consumer[U]]
    _approval: ApprovalRule

    def retry(self, id: int, actor: str, *, confirm_new_ids: bool = False) -> bool:
        """False if it was retried before. If it fails again, the letter stays open and the error is raised."""

        def work(uow: U) -> bool:
            if letter := _close(uow, id, "retried", actor, ""):
                if letter.parked.outbox_id is not None:
                    uow.outbox.revive(letter.parked.outbox_id)
                    return True
                # Past the inbox, which may hold this id for a twin with other figures.
                (consumer,) = (each for each in self._consumers if each.name == letter.parked.source)
                event = self._codec.decode(letter.parked.message)
                if confirm_new_ids and consumer.handle_as_new:
                    consumer.handle_as_new(uow, event, actor)
                else:
                    consumer.handle(uow, [event])
            return letter is not None

        return transact(self._begin, work)

    def discard(self, id: int, discarding: Discarding, correction: LetterCorrection | None = None) -> bool:
        """False if it was discarded before."""
        check_reason(discarding.reason)
        touched = (correction.debit, correction.credit) if correction else ()
        if Account.SELLER_PAYABLE in touched and not self._approval.one_person_allowed:
            raise Invalid("account", "changing a seller's balance takes a second person: use an adjustment")

        def work(uow: U) -> bool:
            if letter := _close(uow, id, "discarded", discarding.actor, discarding.reason):
                if letter.parked.outbox_id is not None:
                    uow.outbox.discard(letter.parked.outbox_id)
                if event := self._readable(letter):
                    for consumer in self._meant_for(letter):
                        if consumer.give_up:
                            consumer.give_up(uow, event, discarding)
                if correction:
                    uow.ledger.append([_entry_for(uow, id, correction, discarding.actor)])
            elif correction and uow.ledger.append([_entry_for(uow, id, correction, discarding.actor)]):
                raise Conflict(
                    "dead letter {id} was already discarded, with no correction",
                    code="discarded_uncorrected",
                    id=id,
                )
            return letter is not None

        return transact(self._begin, work)

    def discarding_voids(self, letter: DeadLetter) -> bool:
        """Otherwise only the message is dropped."""
        return bool(self._readable(letter)) and any(each.give_up for each in self._meant_for(letter))

    def _readable(self, letter: DeadLetter) -> Event | None:
        try:
            return self._codec.decode(letter.parked.message)
        except Refusal:
            return None

    def _meant_for(self, letter: DeadLetter) -> list[Consumer[U]]:
        return [
            consumer
            for consumer in self._consumers
            if letter.parked.message.topic in consumer.topics
            and letter.parked.source in (consumer.name, RELAY)
        ]


def no_such_letter(id: int) -> NotFound:
    return NotFound("there is no dead letter {id}", code="dead_letter_not_found", id=id)


def _close(uow: UnitOfWork, id: int, status: Status, actor: str, reason: str) -> DeadLetter | None:
    """None if this very thing was done before."""
    letter = uow.dead_letters.lock(id)
    if letter is None:
        raise no_such_letter(id)
    if letter.status == status:
        return None
    if letter.status != "open":
        raise Conflict(
            "dead letter {id} was already {status}", code="dead_letter_closed", id=id, status=letter.status
        )
    uow.dead_letters.close(id, status)
    parked, message = letter.parked, letter.parked.message
    details = {"source": parked.source, "topic": message.topic, "key": message.key, "failure": parked.reason}
    uow.audit.write(actor, f"dead_letter.{status}", f"dead_letter/{id}", reason, details)
    return letter


def _entry_for(uow: UnitOfWork, id: int, correction: LetterCorrection, actor: str) -> Entry:
    correction.check()
    if correction.seller_id:
        seller = ScopedId(IdKind.SELLER, correction.seller_id)
        correction = correction._replace(seller_id=admit_ids(uow, [seller], actor).spelling(seller))
    postings = correction.postings(uow.clock.today())
    return Entry(
        f"dead_letter/{id}", "manual_correction", correction.money.currency, uow.clock.now(), postings
    )
