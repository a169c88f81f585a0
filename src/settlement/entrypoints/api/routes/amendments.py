"""Putting recorded sales and refunds right."""

from fastapi import APIRouter

from settlement.entrypoints.api.dependencies import ConfirmNewIds, Settling
from settlement.entrypoints.api.proposing import ProposalAnswer, Proposer, Proposing
from settlement.entrypoints.api.uploads import FILE_BODY, Upload, UploadOptions

router = APIRouter(tags=["sales"])


@router.post("/amendments/file", openapi_extra=FILE_BODY)
def amend_sales(
    who: Proposer,
    options: UploadOptions,
    file: Upload,
    settling: Settling,
    proposing: Proposing,
    confirm_new_ids: ConfirmNewIds = False,
) -> ProposalAnswer:
    """An orders file with the right figures, in major units, and with `was_seller_id` to move or `void` to void."""
    return proposing(who, settling.read_amendment(who, file, options, confirm_new_ids))
