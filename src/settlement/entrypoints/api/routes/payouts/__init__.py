from fastapi import APIRouter

from settlement.entrypoints.api.routes.payouts import payouts, runs, sellers

router = APIRouter()
for module in (sellers, runs, payouts):
    router.include_router(module.router)
