from datetime import date, time

from dependency_injector import providers
from pydantic import Field

from settlement.adapters.pages.statement import PAGE_POLICY, statement_page
from settlement.adapters.postgres.accounting.cover import ANY_SHORT
from settlement.adapters.postgres.accounting.invariants import ACCOUNTING_INVARIANTS
from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.gauges import sql_gauge
from settlement.application.accounting.cover import keep_cover, shortfall_in
from settlement.application.accounting.ports import BeginAccounting
from settlement.application.ports.clock import Clock
from settlement.application.ports.monitor import Alarms
from settlement.application.scheduling import Daily
from settlement.application.transactions import transact
from settlement.domain.ledger import Account
from settlement.entrypoints.container.core import Core
from settlement.entrypoints.container.parts import Parts
from settlement.entrypoints.settings import FromEnvironment, read_settings

__all__ = ["PAGE_POLICY", "Accounting", "parts_of_accounting", "statement_page"]

COVER_AT = time(6)  # after the night's reconciliations


class AccountingSettings(FromEnvironment):
    company_name: str | None = None  # heads each statement
    account_codes: dict[Account, str] = Field(default_factory=dict)  # the accounting package's own


def parts_of_accounting(begin: BeginAccounting, database: Database, clock: Clock, alarms: Alarms) -> Parts:
    def report_cover(_: date | None, __: date) -> None:
        if shortfall := shortfall_in(transact(begin, lambda uow: keep_cover(uow.cover))):
            alarms.sound("cover_short", f"{shortfall} See `settlement cover`.")

    help = "1 while, in any currency, less is held than sellers and buyers are owed."
    return Parts(
        jobs=[Daily("cover", COVER_AT, report_cover, begin, clock, alarms)],
        invariants=ACCOUNTING_INVARIANTS,
        gauges=[sql_gauge(database, "settlement_cover_short", help, ANY_SHORT)],
    )


class Accounting(Core):
    accounting_settings = providers.ThreadSafeSingleton(read_settings, AccountingSettings)
    accounting_parts = providers.Factory(
        parts_of_accounting, Core.begin.provider, Core.database, Core.clock, Core.alarms
    )
