from fastapi import APIRouter

from settlement.entrypoints.api.routes.saga import events, orders, payments, stock

router = APIRouter()
for module in orders, payments, stock, events:
    router.include_router(module.router)
