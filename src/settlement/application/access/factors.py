"""Enrolling an authenticator app, and checking its codes: at sign-in, and again at each approval."""

import secrets
from base64 import b32encode
from datetime import timedelta
from textwrap import wrap

from settlement.application.access.attempts import WINDOW, Limit, count_attempt, take_back
from settlement.application.access.ports import AccessUnitOfWork, Authenticator, Person
from settlement.application.access.sessions import SESSION_LIFETIME, Begin
from settlement.application.transactions import transact
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.events import key_of
from settlement.domain.second_factor import SpentCodes, code_as_typed, is_from_app, recovery_hash, wrong_code

RECOVERY_CODES = 10
MAX_WRONG_CODES = {WINDOW: 5, timedelta(days=1): 20}


def offered_secret(uow: AccessUnitOfWork, app: Authenticator, session: bytes) -> str:
    """Each session has its own, so whoever else knows the password never sees it."""
    return uow.sessions.offer(session, app.new_secret())


def enrol(uow: AccessUnitOfWork, app: Authenticator, name: str, session: bytes, typed: str) -> list[str]:
    """Completes the sign-in, and returns the recovery codes."""
    person = uow.people.lock(name)
    if person is None or person.enrolled_at or not uow.sessions.get(session):
        raise Conflict("a second factor has been set up already", code="already_enrolled")
    secret = offered_secret(uow, app, session)
    if (step := app.step_of(secret, code_as_typed(typed), uow.clock.now())) is None:
        raise wrong_code()
    codes = _new_recovery_codes()
    uow.factors.enrol(name, secret, SpentCodes(step, list(map(recovery_hash, codes))))
    uow.audit.write(person.name, "person.enrolled", key_of("person", person.name))
    complete_sign_in(uow, person.name, session)
    return codes


def complete_sign_in(uow: AccessUnitOfWork, name: str, session: bytes) -> None:
    uow.sessions.verify(session, uow.clock.now() + SESSION_LIFETIME)
    uow.audit.write(name, "person.signed_in", key_of("person", name))


def spend_code(begin: Begin, app: Authenticator, name: str, typed: str) -> None:
    """Raises unless the code is right and new."""
    if not (code := code_as_typed(typed)):
        raise Invalid("code", "must not be empty", code="code_needed")

    def spend(uow: AccessUnitOfWork) -> Exception | None:
        person, spent = _enrolled(uow, name)
        # A new enrolment starts afresh.
        limits = [
            Limit(f"codes {window} {person.enrolled_at} {person.name}", most, window)
            for window, most in MAX_WRONG_CODES.items()
        ]
        if too_many := count_attempt(uow, limits):
            return too_many
        subject = key_of("person", person.name)
        try:
            if is_from_app(code):
                spent = spent.after_step(app.step_of(uow.factors.secret(name), code, uow.clock.now()))
            else:
                spent = spent.after_recovery(code)
                left = {"left": len(spent.recovery_left)}
                uow.audit.write(person.name, "person.recovery_code_used", subject, details=left)
        except Invalid as wrong:
            uow.audit.write(person.name, "person.code_refused", subject)
            return wrong
        uow.factors.spend(name, spent)
        take_back(uow, limits)
        return None

    if refusal := transact(begin, spend):
        raise refusal


def renew_recovery_codes(uow: AccessUnitOfWork, name: str) -> list[str]:
    person, spent = _enrolled(uow, name)
    codes = _new_recovery_codes()
    uow.factors.spend(name, spent._replace(recovery_left=list(map(recovery_hash, codes))))
    uow.audit.write(person.name, "person.recovery_codes_renewed", key_of("person", person.name))
    return codes


def _enrolled(uow: AccessUnitOfWork, name: str) -> tuple[Person, SpentCodes]:
    if (person := uow.people.lock(name)) and (spent := uow.factors.spent(name)):
        return person, spent
    raise Conflict("you have no second factor yet; sign in again to set one up", code="not_enrolled")


def _new_recovery_codes() -> list[str]:
    return [
        "-".join(wrap(b32encode(secrets.token_bytes(10)).decode().lower(), 4)) for _ in range(RECOVERY_CODES)
    ]
