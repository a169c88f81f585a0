import hmac
import secrets
from collections.abc import Collection, Sequence
from datetime import datetime
from hashlib import sha256

from sqlalchemy import ARRAY, Text, any_, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres.database import Query, array_of
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import dead_letters
from settlement.application.ports.event_bus import Message
from settlement.application.ports.inbox import RELAY, DeadLetter, Parked, Status
from settlement.application.transactions import batches
from settlement.domain.secrecy import KeyLacking


class PostgresProcessedEvents(PostgresStore):
    def claim(self, consumer: str, event_ids: Collection[str]) -> set[str]:
        # In one order, so that two members with the same events cannot deadlock.
        claimed = self.tx.value(
            """
            with claimed as (
                insert into processed_events (consumer, event_id, processed_at)
                select %(consumer)s, unnest(%(ids)s::uuid[]), %(now)s
                on conflict do nothing returning event_id
            )
            select coalesce(string_agg(event_id::text, ' '), '') from claimed
            """,
            consumer=consumer,
            ids=array_of(sorted(event_ids)),
            now=self.clock.now(),
        )
        return set(claimed.split())

    def prune(self, processed_before: datetime, limit: int) -> int:
        return self.tx.execute(
            """
            delete from processed_events where ctid = any(array(
                select ctid from processed_events where processed_at < %(before)s
                order by processed_at limit %(limit)s for update skip locked
            ))
            """,
            before=processed_before,
            limit=limit,
        )


MAX_KEPT_TEXT = 2000
_LETTER = dead_letters.c
_OPEN = dead_letters.select().filter_by(status="open").order_by(_LETTER.id)
# Anyone could test guesses against a digest that needs no secret. Without the books' key, the process uses its own.
_OWN_SECRET = secrets.token_bytes(32)
_PARKED_WITHOUT_KEY = func.length(_LETTER.digest) == sha256().digest_size


class PostgresDeadLetters(PostgresStore):
    def park(self, letters: Sequence[Parked]) -> None:
        rows = [
            {
                "source": source,
                "digest": digest,
                "topic": letter.message.topic,
                "key": _storable(letter.message.key),
                "value": self.tx.cipher.encrypt_without_key(letter.message.value).encode(),
                "reason": _storable(letter.reason),
                "outbox_id": letter.outbox_id,
                "parked_at": self.clock.now(),
            }
            for (source, digest), letter in {
                (each.source, self._digest(each.message)): each for each in letters
            }.items()
        ]
        kept = _LETTER.status != "discarded"
        for batch in batches(rows):
            new = insert(dead_letters).values(batch)
            again = {"status": "open", "reason": new.excluded.reason}
            self.tx.execute(
                new.on_conflict_do_update(index_elements=["digest", "source"], set_=again, where=kept)
            )

    def get(self, id: int) -> DeadLetter | None:
        return next(iter(self._letters(dead_letters.select().filter_by(id=id))), None)

    def lock(self, id: int) -> DeadLetter | None:
        return next(iter(self._letters(dead_letters.select().filter_by(id=id).with_for_update())), None)

    def close(self, id: int, status: Status) -> None:
        self.tx.execute(dead_letters.update().filter_by(id=id).values(status=status))

    def open_letters(self, after: int, limit: int) -> list[DeadLetter]:
        return self._letters(_OPEN.where(_LETTER.id > after).limit(limit), only_listed=True)

    def open_for(self, keys: Collection[str]) -> list[DeadLetter]:
        return self._letters(_OPEN.where(_LETTER.key == any_(literal(list(keys), ARRAY(Text)))))

    def without_parked(self, source: str, messages: Sequence[Message]) -> list[Message]:
        self.tx.cipher.require_key()  # or a discarded letter would pass for a new message
        digests = [self._digest(message) for message in messages]
        standing = _LETTER.source.in_([source, RELAY]) & (_LETTER.status != "retried")
        left_out = set(self.tx.column(select(_LETTER.digest).where(standing, _LETTER.digest.in_(digests))))
        unkeyed = self._letters(dead_letters.select().where(standing, _PARKED_WITHOUT_KEY))
        left_out |= {self._digest(letter.parked.message) for letter in unkeyed}
        return [message for message, digest in zip(messages, digests, strict=True) if digest not in left_out]

    def _digest(self, message: Message) -> bytes:
        plain = sha256(message.topic.encode() + b"\0" + message.value).hexdigest()
        try:
            return self.tx.cipher.keyed_hash(plain).encode()
        except KeyLacking:
            return hmac.digest(_OWN_SECRET, plain.encode(), "sha256")

    def _letters(self, query: Query, only_listed: bool = False) -> list[DeadLetter]:
        decrypt = self.tx.cipher.decrypt_or_blank if only_listed else self.tx.cipher.decrypt_bytes
        return [
            record_of(DeadLetter, row, parked=record_of(Parked, row, message=record_of(Message, row)))
            for row in (row._asdict() | {"value": decrypt(row.value.decode())} for row in self.tx.rows(query))
        ]


def _storable(text: str) -> str:
    """A stranger's key, or a reason that quotes it, may hold what a text column cannot."""
    return text[:MAX_KEPT_TEXT].encode(errors="replace").decode().replace("\0", "\N{REPLACEMENT CHARACTER}")
