"""Who has a way in: people, and API keys."""

from fastapi import APIRouter, Response

from settlement.application.console.people import disable_person
from settlement.application.keys import revoke_key
from settlement.application.transactions import transact
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.forms import AdministratorsForm, Done, note
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.visit import Administrator
from settlement.entrypoints.wire.fields import Id

router = APIRouter()


@router.get("/access")
def access(visit: Administrator) -> Response:
    with visit.app.snapshot() as uow:
        return visit.page("access", keys=uow.keys.all(), people=uow.people.all())


@router.post("/keys/{id}/revoke")
def revoke(form: AdministratorsForm, id: SerialInPath) -> Response:
    def work() -> Done:
        transact(form.app.begin, lambda uow: revoke_key(uow, id, form.actor))
        return Done(url("access"), [note("Key {id} is revoked.", id=str(id))])

    return form.act(work, lambda: access(form.visit))


@router.post("/people/disable")
def disable(form: AdministratorsForm, name: Id) -> Response:
    def work() -> Done:
        keys = transact(form.app.begin, lambda uow: disable_person(uow, name, form.actor))
        return Done(
            url("access"), [note("{name} is disabled. Keys revoked: {count}.", name=name, count=len(keys))]
        )

    return form.act(work, lambda: access(form.visit))
