"""Corrections of contracts, and stored ids that look alike."""

from typing import Annotated

from fastapi import APIRouter, Response

from settlement.application.settling.service import SettlingService
from settlement.domain.settling.promotions import as_written
from settlement.entrypoints.api.dependencies import Proposals, Settling
from settlement.entrypoints.api.paging import SerialInPath
from settlement.entrypoints.console.links import url
from settlement.entrypoints.console.paging import FETCH, paged
from settlement.entrypoints.console.visit import Visit, visit_for
from settlement.entrypoints.schemas.fields import Text
from settlement.entrypoints.schemas.settling import correction_fields

router = APIRouter()


@router.get("/look-alikes")
def look_alikes(
    visit: Annotated[Visit, visit_for(SettlingService.look_alikes)], settling: Settling, after: Text = ""
) -> Response:
    found = list(settling.look_alikes(visit.who, after, FETCH))
    return visit.page("look_alikes", found=paged(found, lambda row: url("look-alikes", after=row.likeness)))


@router.get("/corrections/{id}")
def correction(
    visit: Annotated[Visit, visit_for(SettlingService.correction)],
    settling: Settling,
    proposals: Proposals,
    id: SerialInPath,
) -> Response:
    found, differences = settling.correction(visit.who, id)
    shown = proposals.latest_about(visit.who, f"correction/{id}")
    return visit.page(
        "correction",
        correction=correction_fields(found),
        review=found.review,
        before=as_written(found.replaced),
        after=as_written(found.contracts),
        differences=differences,
        viewed=shown,
    )
