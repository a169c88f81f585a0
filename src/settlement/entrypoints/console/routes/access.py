"""Who has a way in: people and API keys, and one's own account."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.access.service import AccessService
from settlement.domain.access import PEOPLES_ROLES, Principal, Role
from settlement.domain.errors import Invalid
from settlement.entrypoints.api.dependencies import Access
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import Done, Form, Note, form_for, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import Number, paged
from settlement.entrypoints.console.visit import BROWSER_COOKIE, Visit, visit_for
from settlement.entrypoints.schemas.fields import Id

router = APIRouter()


@router.get("/access")
def people_and_keys(
    visit: Annotated[Visit, visit_for(AccessService.people)],
    access: Access,
    after_person: str = "",
    before_key: Number = 0,
) -> Response:
    people = [each for each in access.people(visit.who) if each.name.casefold() > after_person.casefold()]
    keys = [key for key in reversed(access.keys(visit.who)) if not before_key or key.id < before_key]
    return visit.page(
        "access",
        people=paged(people, lambda last: url("access", after_person=last.name)),
        keys=paged(keys, lambda last: url("access", before_key=last.id)),
        peoples_roles=PEOPLES_ROLES,
        roles=list(Role),
    )


@router.post("/keys")
def create_key(form: Annotated[Form, form_for(AccessService.create_key)], access: Access) -> Response:
    made: list[str] = []  # never part of the form's outcome, which is stored

    def work() -> Done:
        holder = Principal(form.text("name"), form.choice("role", Role), form.optional("seller_id") or None)
        made.append(access.create_key(form.who, holder))
        return Done(url("access"), [])

    def show() -> Response:
        return form.visit.page("new_key", secret=next(iter(made), None), holder=form.text("name"))

    return form.act(work, lambda: people_and_keys(form.visit, access), show)


@router.post("/keys/{id}/revoke")
def revoke(
    form: Annotated[Form, form_for(AccessService.revoke_key)], access: Access, id: SerialInPath
) -> Response:
    def work() -> Done:
        if access.revoke_key(form.who, id):
            return Done(url("access"), [note("Key {id} is revoked.", id=str(id))])
        return Done(url("access"), [note("Key {id} was revoked already.", id=str(id))], worrying=True)

    return form.act(work, lambda: people_and_keys(form.visit, access))


@router.post("/people")
def add_person(form: Annotated[Form, form_for(AccessService.add_person)], access: Access) -> Response:
    def work() -> Done:
        name = form.text("name")
        access.add_person(form.who, name, form.choice("role", PEOPLES_ROLES), lambda: _new_password(form))
        said = note("{name} can sign in. Give them the password, and ask them to change it.", name=name)
        return Done(url("access"), [said])

    return form.act(work, lambda: people_and_keys(form.visit, access))


@router.get("/person")
def person(visit: Annotated[Visit, visit_for(AccessService.person)], access: Access, name: Id) -> Response:
    return visit.page("person", person=access.person(visit.who, name), peoples_roles=PEOPLES_ROLES)


@router.post("/people/role")
def set_role(form: Annotated[Form, form_for(AccessService.set_role)], access: Access, name: Id) -> Response:
    def work() -> Done:
        if access.set_role(form.who, name, form.choice("role", PEOPLES_ROLES)):
            return _done(name, note("{name} has the new role. Their keys keep their own roles.", name=name))
        return _done(name, note("{name} had that role already.", name=name), worrying=True)

    return form.act(work, lambda: person(form.visit, access, name))


@router.post("/people/password")
def set_password(
    form: Annotated[Form, form_for(AccessService.set_password)], access: Access, name: Id
) -> Response:
    def work() -> Done:
        access.set_password(form.who, name, lambda: _new_password(form))
        return _done(name, note("{name} has a new password, and is signed out everywhere.", name=name))

    return form.act(work, lambda: person(form.visit, access, name))


@router.post("/people/reset-factor")
def reset_factor(
    form: Annotated[Form, form_for(AccessService.reset_factor)], access: Access, name: Id
) -> Response:
    def work() -> Done:
        if access.reset_factor(form.who, name):
            return _done(name, note("{name} is signed out, and sets up a new second factor next.", name=name))
        return _done(name, note("{name} has no second factor to reset.", name=name), worrying=True)

    return form.act(work, lambda: person(form.visit, access, name))


@router.post("/people/disable")
def disable(
    form: Annotated[Form, form_for(AccessService.disable_person)], access: Access, name: Id
) -> Response:
    def work() -> Done:
        count = len(access.disable_person(form.who, name))
        return Done(
            url("access"), [note("{name} is disabled. Keys revoked: {count}.", name=name, count=count)]
        )

    return form.act(work, lambda: people_and_keys(form.visit, access))


@router.get("/account")
def own_account(visit: Annotated[Visit, visit_for(AccessService.profile)], access: Access) -> Response:
    return visit.page("account", profile=access.profile(visit.who))


@router.post("/account/password")
def change_password(
    form: Annotated[Form, form_for(AccessService.change_password)], access: Access
) -> Response:
    def work() -> Done:
        current = form.typed.get("current_password", "")
        browser = form.visit.request.cookies.get(BROWSER_COOKIE, "")
        ended = access.change_password(form.who, current, _new_password(form), form.visit.secret, browser)
        said = note("Your password is changed. Other sessions ended: {count}.", count=ended)
        return Done(url("account"), [said])

    return form.act(work, lambda: own_account(form.visit, access))


@router.post("/account/recovery-codes")
def renew_recovery_codes(
    form: Annotated[Form, form_for(AccessService.renew_recovery_codes)], access: Access
) -> Response:
    codes: list[str] = []

    def work() -> Done:
        codes.extend(access.renew_recovery_codes(form.who))
        return Done(url("account"), [])

    def show() -> Response:
        return form.visit.page("recovery_codes", codes=codes, next=url("account"))

    return form.act(work, lambda: own_account(form.visit, access), show)


def _done(name: str, said: Note, worrying: bool = False) -> Done:
    return Done(url("person", name=name), [said], worrying)


def _new_password(form: Form) -> str:
    if (password := form.typed.get("password", "")) != form.typed.get("password_again", ""):
        raise Invalid("password_again", "differs from the password above")
    return password
