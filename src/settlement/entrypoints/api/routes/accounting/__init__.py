from fastapi import APIRouter

from settlement.entrypoints.api.routes.accounting import closing, explanations, reports, statements

router = APIRouter(tags=["accounting"])
for module in (statements, explanations, reports, closing):
    router.include_router(module.router)
