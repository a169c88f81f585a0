from fastapi import APIRouter

from settlement.entrypoints.api.routes.adjustments import adjustments, corrections, opening

router = APIRouter()
for module in (adjustments, corrections, opening):
    router.include_router(module.router)
