"""API keys, people, their sessions and their forms: the only way in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from settlement.application.access import factors, links, people, sessions
from settlement.application.access.keys import KeyLeases, create_key, digest_of, revoke_key
from settlement.application.access.ports import (
    AccessUnitOfWork,
    ApiKey,
    Authenticator,
    FormOutcome,
    Passwords,
    Person,
    Session,
)
from settlement.application.access.views import Challenge, NewSession, Profile, SellerSecret, SignInSource
from settlement.application.service import Service, requirement_of, requires
from settlement.application.transactions import transact
from settlement.domain.access import Permission, Principal, Role
from settlement.domain.errors import NotFound
from settlement.domain.second_factor import FactorRule


@dataclass(frozen=True)
class AccessService(Service[AccessUnitOfWork]):
    _passwords: Callable[[], Passwords]  # slow to build, and seldom needed
    _authenticator: Authenticator
    _rule: FactorRule
    _leases: KeyLeases = field(default_factory=KeyLeases)

    # These find out who is acting, so anybody may call them.

    def recent_key_holder(self, secret: str) -> Principal | None:
        """It never waits. None means that only `key_holders` can tell."""
        return self._leases.holder_of(secret)

    def key_holders(self, secrets: Sequence[str]) -> list[Principal | None]:
        holders = transact(self._begin, self._leases.renew, set(secrets))
        return [holders[secret] for secret in secrets]

    def session_holder(self, secret: str) -> Principal | None:
        """None also while the session lacks a second factor that the person's role needs."""
        session = self._session(secret)
        if session is None or self._awaits_factor(session):
            return None
        return Principal(session.person.name, session.person.role)

    def open_link(self, secret: str) -> SellerSecret | None:
        """A session on the seller's page, if the link is still good."""
        return transact(self._begin, links.open_link, secret)

    def visiting_seller(self, secret: str) -> Principal | None:
        return transact(self._begin, links.visiting_seller, secret)

    def sign_in(self, name: str, password: str, origin: SignInSource, unsent_form: str = "") -> NewSession:
        new = sessions.sign_in(self._begin, self._passwords(), self._rule, name, password, origin)
        if unsent_form:
            transact(self._begin, lambda uow: uow.sessions.keep_form(digest_of(new.secret), unsent_form))
        return new

    def challenge(self, secret: str) -> Challenge | None:
        """None unless the session waits for a second factor."""
        if (session := self._session(secret)) is None or not self._awaits_factor(session):
            return None
        name = session.person.name
        if session.person.enrolled_at:
            return Challenge(name)
        offered = transact(self._begin, factors.offered_secret, self._authenticator, digest_of(secret))
        return Challenge(name, offered, self._authenticator.link(offered, name))

    def answer_challenge(self, secret: str, code: str) -> list[str]:
        """Completes a sign-in that waits. If that enrols the person, their recovery codes come back."""
        if (challenge := self.challenge(secret)) is None:
            return []
        if challenge.secret:
            return transact(
                self._begin, factors.enrol, self._authenticator, challenge.name, digest_of(secret), code
            )
        factors.spend_code(self._begin, self._authenticator, challenge.name, code)
        transact(self._begin, factors.complete_sign_in, challenge.name, digest_of(secret))
        return []

    def _session(self, secret: str) -> Session | None:
        session: Session | None = transact(self._begin, lambda uow: uow.sessions.get(digest_of(secret)))
        return session

    def _awaits_factor(self, session: Session) -> bool:
        return self._rule.applies_to(session.person.role) and not session.verified

    @requires(Permission.READ)
    def gives_codes(self, who: Principal) -> bool:
        return self._rule.applies_to(who.role)

    @requires(Permission.READ)
    def confirm(self, who: Principal, method: Callable[..., object], code: str) -> None:
        """Before a signed-in person calls the method: spends a code, if the method needs one of them."""
        if requirement_of(method).with_code and self.gives_codes(who):
            factors.spend_code(self._begin, self._authenticator, who.name, code)

    @requires(Permission.READ)
    def unsent_form(self, who: Principal, secret: str) -> str | None:
        form: str | None = transact(self._begin, lambda uow: uow.sessions.take_form(digest_of(secret)))
        return form

    @requires(Permission.READ)
    def profile(self, who: Principal) -> Profile:
        with self._snapshot() as uow:
            spent = uow.factors.spent(who.name) if self.gives_codes(who) else None
            return Profile(
                people.found(uow.people.get(who.name), who.name), len(spent.recovery_left) if spent else None
            )

    @requires(Permission.READ)
    def change_password(self, who: Principal, current: str, new: str, session: str, browser: str) -> int:
        """Ends the person's other sessions, and counts them."""
        return sessions.change_password(
            self._begin, self._passwords(), who.name, current, new, session, browser
        )

    @requires(Permission.READ, with_code=True)
    def renew_recovery_codes(self, who: Principal) -> list[str]:
        return transact(self._begin, factors.renew_recovery_codes, who.name)

    @requires(Permission.READ)
    def sign_out(self, who: Principal, secret: str) -> None:
        transact(self._begin, lambda uow: uow.sessions.end(digest_of(secret)))

    @requires(Permission.READ)
    def submit_once(self, who: Principal, digest: bytes, work: Callable[[], FormOutcome]) -> FormOutcome:
        """If the process dies after the work, a repeat does it again, which every use case can bear."""
        with self._begin() as uow:
            if uow.submissions.claim(digest, who.name):
                uow.submissions.finish(digest, work())
                uow.submissions.forget_before(uow.clock.now() - sessions.SESSION_LIFETIME, digest)
            outcome = uow.submissions.outcome_of(digest, who.name)
            uow.commit()
        return outcome

    @requires(Permission.READ)
    def form_outcome(self, who: Principal, digest: bytes) -> FormOutcome:
        with self._begin() as uow:
            return uow.submissions.outcome_of(digest, who.name)

    @requires(Permission.ACCOUNT)
    def hold_file(self, who: Principal, file: Path) -> str:
        def hold(uow: AccessUnitOfWork) -> str:
            return uow.held_files.add(who.name, file, uow.clock.now() + sessions.SESSION_LIFETIME)

        return transact(self._begin, hold)

    @requires(Permission.ACCOUNT)
    def held_file(self, who: Principal, secret: str, folder: Path) -> Path:
        """A copy of it in that folder."""
        with self._snapshot() as uow:
            if copy := uow.held_files.copy(secret, who.name, folder):
                return copy
        raise NotFound(
            "that preview has been used or has expired, so nothing was done now; choose the file again",
            code="held_file_gone",
        )

    @requires(Permission.ACCOUNT)
    def drop_file(self, who: Principal, secret: str) -> None:
        transact(self._begin, lambda uow: uow.held_files.remove(secret))

    @requires(Permission.RECORD)
    def issue_link(self, who: Principal, seller_id: str) -> SellerSecret:
        return transact(self._begin, links.issue_link, seller_id, who)

    @requires(Permission.ADMINISTER, with_code=True)
    def create_key(self, who: Principal, holder: Principal) -> str:
        return transact(self._begin, create_key, holder, who.name)

    @requires(Permission.ADMINISTER)
    def revoke_key(self, who: Principal, id: int) -> bool:
        revoked = transact(self._begin, revoke_key, id, who.name)
        self._leases.wait_out()
        return revoked

    @requires(Permission.ADMINISTER)
    def keys(self, who: Principal) -> list[ApiKey]:
        with self._snapshot() as uow:
            return uow.keys.all()

    @requires(Permission.ADMINISTER)
    def people(self, who: Principal) -> list[Person]:
        with self._snapshot() as uow:
            return uow.people.all()

    @requires(Permission.ADMINISTER, with_code=True)
    def add_person(self, who: Principal, name: str, role: Role, ask_password: Callable[[], str]) -> None:
        """The password is asked for only once the name and the role are in order."""
        people.check_newcomer(name, role)
        hash = people.hash_new_password(self._passwords(), name, ask_password())
        transact(self._begin, people.add_person, name, role, hash, who.name)

    @requires(Permission.ADMINISTER, with_code=True)
    def set_password(self, who: Principal, name: str, ask_password: Callable[[], str]) -> None:
        hash = people.hash_new_password(self._passwords(), name, ask_password())
        transact(self._begin, people.set_password, name, hash, who.name)

    @requires(Permission.ADMINISTER, with_code=True)
    def set_role(self, who: Principal, name: str, role: Role) -> bool:
        return transact(self._begin, people.set_role, name, role, who.name)

    @requires(Permission.ADMINISTER)
    def disable_person(self, who: Principal, name: str) -> list[int]:
        """The ids of the keys that are revoked with the person."""
        revoked = transact(self._begin, people.disable_person, name, who.name)
        self._leases.wait_out()
        return revoked

    @requires(Permission.ADMINISTER, with_code=True)
    def reset_factor(self, who: Principal, name: str) -> bool:
        return transact(self._begin, people.reset_factor, name, who.name)

    @requires(Permission.ADMINISTER)
    def person(self, who: Principal, name: str) -> Person:
        with self._snapshot() as uow:
            return people.found(uow.people.get(name), name)
