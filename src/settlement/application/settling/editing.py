"""Changing one contract or promotion: a load where it leaves what is settled alone, and else a correction."""

from collections.abc import Sequence

from settlement.application.settling.contracts import admit_contracts, load_contracts, resolve_contracts
from settlement.application.settling.correcting import (
    holding_slots_of,
    preview_correction,
    propose_correction,
)
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.application.settling.views import PreviewedTerms, TermsDraft
from settlement.domain.settling.promotions import Agreement, stale_terms, written_as


def preview_terms(
    uow: SettlingUnitOfWork, agreements: Sequence[Agreement], draft: TermsDraft
) -> PreviewedTerms:
    began_from = written_as(draft.based_on, uow.contracts.all()).parts if draft.based_on else ()
    slots = {each.slot for each in resolve_contracts(uow, agreements)}
    preview = preview_correction(uow, agreements, draft.with_paid_elsewhere)
    return PreviewedTerms(preview, tuple(each for each in began_from if each.slot not in slots))


def change_terms(
    uow: SettlingUnitOfWork, change: PreviewedTerms, draft: TermsDraft, seen: str, actor: str, reason: str
) -> int:
    """Returns the correction's id, or else how many were loaded."""
    preview = change.preview
    admit_contracts(uow, preview.contracts, actor, draft.confirm_new_ids)
    uow.proposals.lock()
    uow.contracts.lock()
    if (
        seen != change.fingerprint
        or holding_slots_of(preview.contracts, uow.contracts.all()) != preview.replaced
    ):
        raise stale_terms()
    if change.is_correction:
        return propose_correction(uow, preview, actor, reason)
    return load_contracts(uow, preview.contracts, actor)
