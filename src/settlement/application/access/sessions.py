"""Signing in, and changing one's own password. Only a hash of a session's secret is kept."""

import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from settlement.application.access.attempts import Limit, count_attempt, take_back
from settlement.application.access.keys import digest_of
from settlement.application.access.people import hash_new_password
from settlement.application.access.ports import AccessUnitOfWork, Passwords
from settlement.application.transactions import transact
from settlement.domain.errors import Forbidden, Invalid
from settlement.domain.events import key_of
from settlement.domain.fields import check_text
from settlement.domain.second_factor import FactorRule

SESSION_LIFETIME = timedelta(hours=12)
TIME_TO_GIVE_A_CODE = timedelta(minutes=15)
BROWSER_KNOWN_FOR = timedelta(days=365)
MAX_ATTEMPTS_FROM_ONE_PLACE = 5  # on a name
MAX_ATTEMPTS_FROM_NEW_BROWSERS = 50  # on a name, from everywhere together
MAX_ATTEMPTS_FROM_AN_ADDRESS = 100  # on all names: a whole office may share it

Begin = Callable[[], AccessUnitOfWork]


class SignInSource(NamedTuple):
    address: str
    browser: str  # a secret that it keeps


class NewSession(NamedTuple):
    secret: str
    awaits_factor: bool


def sign_in(
    begin: Begin, passwords: Passwords, rule: FactorRule, name: str, password: str, origin: SignInSource
) -> NewSession:
    """A wrong password, an unknown name and a disabled person are refused alike."""
    if not password:
        raise Invalid("password", "must not be empty")
    check_text("password", password)

    def admit(uow: AccessUnitOfWork) -> tuple[str | None, list[Limit], Forbidden | None]:
        hash = uow.people.password_hash(name)
        limits = _limits(uow, name, hash, origin)
        return hash, limits, count_attempt(uow, limits)

    transact(begin, lambda uow: uow.sign_in_attempts.forget_expired())
    hash, limits, refusal = transact(begin, admit)
    if refusal:
        raise refusal

    def start(uow: AccessUnitOfWork) -> NewSession | None:
        person = uow.people.lock(name)
        if person is None or uow.people.password_hash(name) != hash:  # changed or disabled meanwhile
            return None
        new = NewSession(secrets.token_urlsafe(32), rule.applies_to(person.role))
        lifetime = TIME_TO_GIVE_A_CODE if new.awaits_factor else SESSION_LIFETIME
        uow.sessions.forget_expired()
        uow.sessions.start(digest_of(new.secret), name, uow.clock.now() + lifetime, verified=False)
        take_back(uow, limits)
        _remember(uow, hash, origin.browser)
        action = "person.password_accepted" if new.awaits_factor else "person.signed_in"
        uow.audit.write(person.name, action, key_of("person", person.name))
        return new

    if passwords.matches(hash, password) and (new := transact(begin, start)):
        return new
    raise Forbidden("the name or the password is wrong", code="wrong_credentials")


def change_password(
    begin: Begin, passwords: Passwords, name: str, current: str, new: str, session: str, browser: str
) -> int:
    """Returns how many other sessions it ended."""
    check_text("current_password", current)
    new_hash = hash_new_password(passwords, name, new)
    if new == current:
        raise Invalid("password", "must differ from the current one")
    hash = transact(begin, lambda uow: uow.people.password_hash(name))
    limits = [Limit(f"change {hash}", MAX_ATTEMPTS_FROM_ONE_PLACE)]
    if refusal := transact(begin, count_attempt, limits):
        raise refusal

    def change(uow: AccessUnitOfWork) -> int | None:
        person = uow.people.lock(name)
        if person is None or uow.people.password_hash(name) != hash:
            return None
        uow.people.update(person, new_hash)
        _remember(uow, new_hash, browser)
        uow.audit.write(person.name, "person.password_changed", key_of("person", person.name))
        return uow.sessions.end_all_of(name, but=digest_of(session))

    if passwords.matches(hash, current) and (ended := transact(begin, change)) is not None:
        return ended
    raise Invalid("current_password", "is not your password")


def _limits(uow: AccessUnitOfWork, name: str, hash: str | None, origin: SignInSource) -> list[Limit]:
    """A stranger uses up only the attempts of strangers. With the hash in them, a new password starts afresh."""
    if uow.known_browsers.include(digest_of(known := _browser(hash, origin.browser))):
        return [Limit(known, MAX_ATTEMPTS_FROM_ONE_PLACE)]
    return [
        Limit(f"address {origin.address}", MAX_ATTEMPTS_FROM_AN_ADDRESS),
        Limit(f"place {origin.address} {hash} {name.casefold()}", MAX_ATTEMPTS_FROM_ONE_PLACE),
        Limit(f"name {hash} {name.casefold()}", MAX_ATTEMPTS_FROM_NEW_BROWSERS),
    ]


def _browser(hash: str | None, browser: str) -> str:
    return f"browser {hash} {browser}"


def _remember(uow: AccessUnitOfWork, hash: str | None, browser: str) -> None:
    if browser:
        uow.known_browsers.add(digest_of(_browser(hash, browser)), uow.clock.now() + BROWSER_KNOWN_FOR)
