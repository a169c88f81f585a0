"""Reading, trying and changing contracts and promotions."""

from collections.abc import Mapping
from typing import Annotated, Literal

from fastapi import APIRouter, Response

from settlement.application.settling.service import SettlingService
from settlement.application.settling.views import PreviewedTerms, TermsDraft
from settlement.domain.access import Principal
from settlement.domain.errors import Invalid, Refusal, joined
from settlement.domain.settling.promotions import Agreement, as_written, written_as
from settlement.entrypoints.api.dependencies import Settling
from settlement.entrypoints.console import terms_forms
from settlement.entrypoints.console.forms import Done, Form, form_for, note
from settlement.entrypoints.console.links import page_of, url
from settlement.entrypoints.console.notices import PROPOSED
from settlement.entrypoints.console.paging import FETCH, PAGE_SIZE, Number, paged
from settlement.entrypoints.console.routes.uploads import saved_file
from settlement.entrypoints.console.terms_names import title_of
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Text

router = APIRouter()

Kind = Literal["contract", "promotion"]
Editor = Annotated[Visit, visit_for(SettlingService.change_terms)]
EditorsForm = Annotated[Form, form_for(SettlingService.change_terms, fields=terms_forms.MAX_TERMS_FIELDS)]
MAX_FEE_ROWS = 10 * PAGE_SIZE


@router.get("/contracts")
def contracts(
    visit: Annotated[Visit, visit_for(SettlingService.contracts)],
    settling: Settling,
    seller: Text = "",
    after: Number = 0,
) -> Response:
    found = [
        each
        for each in as_written(_agreements(settling, visit.who))
        if not (seller and each.sellers) or seller in each.sellers
    ]
    found.sort(key=lambda each: (bool(each.sellers), -each.agreement.effective_from.toordinal()))
    listed = paged(
        found[after : after + FETCH], lambda _: url("contracts", seller=seller, after=after + PAGE_SIZE)
    )
    return visit.page("contracts", listed=listed, seller=seller)


@router.get("/contracts/new")
def new_terms(visit: Editor, settling: Settling, kind: Kind = "contract", based_on: Text = "") -> Response:
    return _editor(visit, kind, based_on, _stored(settling, visit.who, kind, based_on))


@router.post("/contracts/new")
def change_terms(
    form: EditorsForm, settling: Settling, kind: Kind = "contract", based_on: Text = ""
) -> Response:
    """One route takes each step: another row, the preview, and the change that was previewed."""
    typed = terms_forms.renumbered(kind, form.typed)

    def draft() -> TermsDraft:
        table = terms_forms.table_of(kind, typed, _stored(settling, form.who, kind, based_on))
        return TermsDraft(
            kind, table, based_on, form.ticked("with_paid_elsewhere"), form.ticked("confirm_new_ids")
        )

    def editor(change: PreviewedTerms | None = None, wrong: str = "") -> Response:
        return _editor(form.visit, kind, based_on, typed, form.typed, change, wrong)

    def preview() -> Response:
        try:
            return editor(settling.preview_terms(form.who, draft()))
        except Invalid as wrong:
            field = terms_forms.field_at(wrong.field, typed)
            named = Refusal(joined(": ", (title_of(field), wrong.reason)))
            return form.refused(named, lambda: editor(wrong=field))
        except Refusal as refusal:
            return form.refused(refusal, editor)

    def save() -> Done:
        done = settling.change_terms(form.who, draft(), form.text("seen"), form.optional("reason"))
        if isinstance(done, int):
            return Done(page_of("correction", done), [PROPOSED])
        said = note("Contracts changed: {changed}. Waiting rows settled: {settled}.", **done._asdict())
        return Done(url("contracts"), [said])

    if form.ticked("another_row"):
        return editor()
    return form.act(save, preview) if form.ticked("seen") else preview()


@router.get("/contracts/try")
def try_page(visit: Annotated[Visit, visit_for(SettlingService.preview_correction)]) -> Response:
    return visit.page("try_terms", preview=None)


@router.post("/contracts/try")
def try_file(
    form: Annotated[Form, form_for(SettlingService.preview_correction, files=1)], settling: Settling
) -> Response:
    try:
        with saved_file(form) as file:
            preview = settling.preview_correction(form.who, file, form.ticked("with_paid_elsewhere"))
    except Refusal as refusal:
        return form.refused(refusal, lambda: try_page(form.visit))
    return form.visit.page("try_terms", preview=preview, most=MAX_FEE_ROWS)


def _agreements(settling: SettlingService, who: Principal) -> list[Agreement]:
    return [*settling.contracts(who), *settling.promotions(who)]


def _stored(settling: SettlingService, who: Principal, kind: Kind, version: str) -> dict[str, str]:
    if version:
        return terms_forms.fields_of(written_as(version, _agreements(settling, who)))
    return terms_forms.fields_of(None) if kind == "contract" else {"by": "paid_at"}


def _editor(
    visit: Visit,
    kind: Kind,
    based_on: str,
    values: Mapping[str, str],
    sent: Mapping[str, str] = {},
    change: PreviewedTerms | None = None,
    wrong: str = "",
) -> Response:
    groups = [
        (group, len(terms_forms.rows_in(group, values)) if group.is_list else 0)
        for group in terms_forms.GROUPS[kind]
    ]
    return visit.page(
        "edit_terms",
        kind=kind,
        based_on=based_on,
        action=url("contracts/new", kind=kind, based_on=based_on),
        groups=groups,
        values=values,
        sent=sent,
        change=change,
        wrong=wrong,
        as_written=as_written,
        most=MAX_FEE_ROWS,
    )
