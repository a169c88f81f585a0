"""API keys, people, their sessions, and the forms that have acted."""

from datetime import datetime

from sqlalchemy import JSON, bindparam, case, cast, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import (
    api_keys,
    known_browsers,
    people,
    sessions,
    sign_in_attempts,
    submissions,
)
from settlement.application.access.ports import ApiKey, FormOutcome, Person, Session
from settlement.domain.access import Principal
from settlement.domain.second_factor import SpentCodes

_KEYS = select(api_keys, api_keys.c.id.label("key_id"))
_ENABLED = people.c.disabled_at.is_(None)

# Built once, since every request asks.
_VALID_KEY = _KEYS.where(api_keys.c.digest == bindparam("digest"), api_keys.c.revoked_at.is_(None))


class PostgresKeys(PostgresStore):
    def add(self, holder: Principal, digest: bytes) -> int:
        named = {"name": holder.name, "role": holder.role, "seller_id": holder.seller_id}
        key = api_keys.insert().values(**named, digest=digest, created_at=self.clock.now())
        return int(self.tx.value(key.returning(api_keys.c.id)))

    def holder_of(self, digest: bytes) -> Principal | None:
        return self.tx.record(Principal, _VALID_KEY, digest=digest)

    def revoke(self, id: int) -> bool | None:
        if self.tx.execute(
            api_keys.update().filter_by(id=id, revoked_at=None).values(revoked_at=self.clock.now())
        ):
            return True
        return False if self.tx.row(api_keys.select().filter_by(id=id)) else None

    def all(self) -> list[ApiKey]:
        rows = [row._asdict() for row in self.tx.rows(_KEYS.order_by(api_keys.c.id))]
        return [record_of(ApiKey, row, holder=record_of(Principal, row)) for row in rows]


class PostgresPeople(PostgresStore):
    def add(self, person: Person, password_hash: str) -> Person | None:
        new = insert(people).values(
            **values_of(person), folded=person.name.casefold(), password_hash=password_hash
        )
        back = {"role": person.role, "password_hash": password_hash, "disabled_at": None}
        either = new.on_conflict_do_update(index_elements=["folded"], set_=back, where=~_ENABLED)
        return self.tx.record(Person, either.returning(people))

    def get(self, name: str) -> Person | None:
        return self.tx.record(Person, people.select().filter_by(folded=name.casefold()))

    def lock(self, name: str) -> Person | None:
        return self.tx.record(Person, people.select().filter_by(folded=name.casefold()).with_for_update())

    def update(self, person: Person, password_hash: str | None = None) -> None:
        changed = people.update().filter_by(folded=person.name.casefold()).values(values_of(person))
        self.tx.execute(changed.values(password_hash=password_hash or people.c.password_hash))

    def password_hash(self, name: str) -> str | None:
        query = select(people.c.password_hash).where(people.c.folded == name.casefold(), _ENABLED)
        hash: str | None = self.tx.value(query)
        return hash

    def all(self) -> list[Person]:
        return self.tx.records(Person, people.select().order_by(people.c.folded))


class PostgresFactors(PostgresStore):
    def enrol(self, name: str, secret: str, spent: SpentCodes) -> None:
        self._set(
            name,
            enrolled_at=self.clock.now(),
            factor_secret=self.tx.cipher.encrypt(secret),
            **_columns(spent),
        )

    def secret(self, name: str) -> str:
        return self.tx.cipher.decrypt(
            self.tx.value(select(people.c.factor_secret).filter_by(folded=name.casefold()))
        )

    def spent(self, name: str) -> SpentCodes | None:
        row = self.tx.row(people.select().filter_by(folded=name.casefold()))
        return SpentCodes(row.factor_step, row.recovery_codes) if row and row.enrolled_at else None

    def spend(self, name: str, spent: SpentCodes) -> None:
        self._set(name, **_columns(spent))

    def remove(self, name: str) -> None:
        self._set(name, enrolled_at=None, factor_secret=None, factor_step=None, recovery_codes=None)

    def _set(self, name: str, **values: object) -> None:
        self.tx.execute(people.update().filter_by(folded=name.casefold()).values(values))


def _columns(spent: SpentCodes) -> dict[str, object]:
    return {"factor_step": spent.last_step, "recovery_codes": list(spent.recovery_left)}


class PostgresSessions(PostgresStore):
    def start(self, digest: bytes, name: str, expires_at: datetime, verified: bool) -> None:
        new = sessions.insert().values(digest=digest, person=name.casefold())
        self.tx.execute(new.values(expires_at=expires_at, verified=verified))

    def get(self, digest: bytes) -> Session | None:
        row = self.tx.row(
            select(people, sessions.c.verified)
            .join(sessions, sessions.c.person == people.c.folded)
            .where(sessions.c.digest == digest, sessions.c.expires_at > self.clock.now(), _ENABLED)
        )
        return Session(record_of(Person, row._mapping), row.verified) if row else None

    def verify(self, digest: bytes, expires_at: datetime) -> None:
        self._set(digest, verified=True, expires_at=expires_at, offered_secret=None)

    def offer(self, digest: bytes, secret: str) -> str:
        first = func.coalesce(sessions.c.offered_secret, self.tx.cipher.encrypt(secret))
        offering = sessions.update().filter_by(digest=digest).values(offered_secret=first)
        return self.tx.cipher.decrypt(self.tx.value(offering.returning(sessions.c.offered_secret)))

    def keep_form(self, digest: bytes, form: str) -> None:
        self._set(digest, kept_form=self.tx.cipher.encrypt_without_key(form.encode(errors="replace")))

    def take_form(self, digest: bytes) -> str | None:
        if (stored := self.tx.value(select(sessions.c.kept_form).filter_by(digest=digest))) is None:
            return None
        self._set(digest, kept_form=None)
        return self.tx.cipher.decrypt_or_blank(stored).decode()

    def end(self, digest: bytes) -> None:
        self.tx.execute(sessions.delete().filter_by(digest=digest))

    def end_all_of(self, name: str, but: bytes = b"") -> int:
        theirs = sessions.delete().filter_by(person=name.casefold()).where(sessions.c.digest != but)
        return sum(self.tx.column(theirs.returning(sessions.c.expires_at > self.clock.now())))

    def forget_expired(self) -> None:
        for table in sessions, known_browsers:
            self.tx.execute(table.delete().where(table.c.expires_at <= self.clock.now()))

    def _set(self, digest: bytes, **values: object) -> None:
        self.tx.execute(sessions.update().filter_by(digest=digest).values(values))


class PostgresKnownBrowsers(PostgresStore):
    def add(self, digest: bytes, expires_at: datetime) -> None:
        new = insert(known_browsers).values(digest=digest, expires_at=expires_at)
        self.tx.execute(new.on_conflict_do_update(index_elements=["digest"], set_={"expires_at": expires_at}))

    def include(self, digest: bytes) -> bool:
        known = known_browsers.select().filter_by(digest=digest)
        return bool(self.tx.row(known.where(known_browsers.c.expires_at > self.clock.now())))


class PostgresSignInAttempts(PostgresStore):
    def count(self, counted: bytes, expires_at: datetime) -> tuple[int, datetime]:
        kept = sign_in_attempts.c
        running = kept.expires_at > self.clock.now()
        again = {
            "attempts": case((running, kept.attempts + 1), else_=1),
            "expires_at": case((running, kept.expires_at), else_=expires_at),
        }
        first = insert(sign_in_attempts).values(counted=counted, attempts=1, expires_at=expires_at)
        either = first.on_conflict_do_update(index_elements=["counted"], set_=again)
        counted_so_far = self.tx.row(either.returning(kept.attempts, kept.expires_at))
        return counted_so_far.attempts, counted_so_far.expires_at

    def take_back(self, counted: bytes) -> None:
        one_less = sign_in_attempts.update().values(attempts=sign_in_attempts.c.attempts - 1)
        self.tx.execute(one_less.filter_by(counted=counted))

    def forget_expired(self) -> None:
        self.tx.execute(sign_in_attempts.delete().where(sign_in_attempts.c.expires_at <= self.clock.now()))


class PostgresSubmissions(PostgresStore):
    def claim(self, digest: bytes, actor: str) -> bool:
        new = insert(submissions).values(digest=digest, submitted_by=actor, submitted_at=self.clock.now())
        return bool(self.tx.row(new.on_conflict_do_nothing().returning(submissions.c.digest)))

    def finish(self, digest: bytes, outcome: FormOutcome) -> None:
        kept = cast(literal(as_json(outcome)), JSON)
        self.tx.execute(submissions.update().filter_by(digest=digest).values(outcome=kept))

    def forget_before(self, instant: datetime, spared: bytes) -> None:
        old = submissions.c.submitted_at < instant, submissions.c.digest != spared
        self.tx.execute(submissions.delete().where(*old))

    def outcome_of(self, digest: bytes, actor: str) -> FormOutcome:
        return self.tx.value(select(submissions.c.outcome).filter_by(digest=digest, submitted_by=actor)) or {}
