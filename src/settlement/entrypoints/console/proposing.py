"""For a form whose change needs a second person: it leads to a preview, from which the change is proposed."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Response

from settlement.application.proposals.service import ProposalService
from settlement.domain.errors import Refusal
from settlement.entrypoints.console.forms import Done, Form, form_for
from settlement.entrypoints.console.links import page_of
from settlement.entrypoints.console.notices import PROPOSED
from settlement.entrypoints.console.paging import PAGE_SIZE

ProposersForm = Annotated[Form, form_for(ProposalService.propose)]


def carried_over(form: Form) -> dict[str, str]:
    """What a preview's own form sends again."""
    return {name: value for name, value in form.typed.items() if name not in ("token", "once", "action")}


def preview_or_propose(
    form: Form, proposals: ProposalService, change: Callable[[], object], again: Callable[[], Response]
) -> Response:
    """Both steps post to one route. `change` reads the form, and `again` draws the page that it was on."""

    def preview() -> Response:
        try:
            shown = proposals.preview(form.who, change())
        except Refusal as refusal:
            return form.refused(refusal, again)
        return form.visit.page(
            "preview",
            preview=shown,
            page_size=PAGE_SIZE,
            action=form.sent_to,
            kept={
                name: value for name, value in carried_over(form).items() if name not in ("seen", "reason")
            },
            reason=form.typed.get("reason", ""),
        )

    def propose() -> Done:
        proposal = proposals.propose(form.who, change(), form.text("reason"), form.text("seen"))
        return Done(page_of("proposal", proposal.id), [PROPOSED])

    return form.act(propose, preview) if "seen" in form.typed else preview()
