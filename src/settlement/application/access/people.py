"""A person is whoever bears the name: an API key of that name is the same identity."""

from settlement.application.access.keys import revoke_key
from settlement.application.access.ports import AccessUnitOfWork, Passwords, Person
from settlement.domain.access import PEOPLES_ROLES, SCHEDULER, Role
from settlement.domain.errors import Conflict, Forbidden, Invalid, NotFound
from settlement.domain.events import key_of
from settlement.domain.fields import check_id, check_text

MIN_PASSWORD_LENGTH = 12
MIN_DISTINCT_CHARACTERS = 5


def hash_new_password(passwords: Passwords, name: str, password: str) -> str:
    check_text("password", password)
    if len(password) < MIN_PASSWORD_LENGTH:
        raise Invalid("password", "must have at least {count} characters", count=MIN_PASSWORD_LENGTH)
    if len(set(password)) < MIN_DISTINCT_CHARACTERS or password.casefold() == name.casefold():
        raise Invalid("password", "is too easy to guess")
    return passwords.hash(password)


def check_newcomer(name: str, role: Role) -> None:
    check_id("name", name)
    if ":" in name or name.casefold() == SCHEDULER.name:
        raise Invalid("name", "`scheduler` and names with a colon stand for the service in the audit log")
    _check_role(role)


def add_person(uow: AccessUnitOfWork, name: str, role: Role, password_hash: str, actor: str) -> None:
    check_newcomer(name, role)
    person = uow.people.add(Person(name, role, uow.clock.now()), password_hash)
    if person is None:
        raise Conflict("there is a person named {name} already", code="person_exists", name=name)
    uow.factors.remove(name)  # of one who comes back
    uow.audit.write(actor, "person.added", key_of("person", person.name), details={"role": role})


def set_password(uow: AccessUnitOfWork, name: str, password_hash: str, actor: str) -> None:
    """Ends the person's sessions, and lifts a lock-out."""
    person = _enabled(uow, name)
    uow.people.update(person, password_hash)
    uow.sessions.end_all_of(name)
    uow.audit.write(actor, "person.password_set", key_of("person", person.name))


def set_role(uow: AccessUnitOfWork, name: str, role: Role, actor: str) -> bool:
    """False if the person had it already."""
    _check_role(role)
    person = _enabled(uow, name)
    if person.role is not role:
        _check_not_oneself(person, actor)
        uow.people.update(person._replace(role=role))
        details = {"was": person.role, "now": role}
        uow.audit.write(actor, "person.role_set", key_of("person", person.name), details=details)
    return person.role is not role


def reset_factor(uow: AccessUnitOfWork, name: str, actor: str) -> bool:
    """The person is signed out, and enrols at the next sign-in. False if there was no factor."""
    person = _enabled(uow, name)
    if person.enrolled_at:
        uow.factors.remove(name)
        uow.sessions.end_all_of(name)
        uow.audit.write(actor, "person.factor_reset", key_of("person", person.name))
    return person.enrolled_at is not None


def disable_person(uow: AccessUnitOfWork, name: str, actor: str) -> list[int]:
    """Shut every door: the person's sessions end, and the keys of that name, whose ids come back."""
    person = _locked(uow, name)
    _check_not_oneself(person, actor)
    if not person.disabled_at:
        uow.people.update(person._replace(disabled_at=uow.clock.now()))
        uow.sessions.end_all_of(name)
        uow.audit.write(actor, "person.disabled", key_of("person", person.name))
    keys = [k.id for k in uow.keys.all() if k.holder.name.casefold() == name.casefold() and not k.revoked_at]
    for id in keys:
        revoke_key(uow, id, actor)
    return keys


def _check_role(role: Role) -> None:
    if role not in PEOPLES_ROLES:
        raise Invalid("role", "service and shop are for programs, which use keys")


def _check_not_oneself(person: Person, actor: str) -> None:
    """Or the last admin could shut everybody out."""
    if person.name.casefold() == actor.casefold():
        raise Forbidden("only another admin can disable you, or change your role", code="own_access")


def _locked(uow: AccessUnitOfWork, name: str) -> Person:
    check_id("name", name)
    return found(uow.people.lock(name), name)


def found(person: Person | None, name: str) -> Person:
    if person:
        return person
    raise NotFound("there is no person named {name}", code="person_not_found", name=name)


def _enabled(uow: AccessUnitOfWork, name: str) -> Person:
    person = _locked(uow, name)
    if person.disabled_at:
        raise Conflict("{name} is disabled", code="person_disabled", name=person.name)
    return person
