from settlement.adapters.postgres.settling.calendars import PostgresCalendars
from settlement.adapters.postgres.settling.contracts import PostgresContracts
from settlement.adapters.postgres.settling.refunds import PostgresRefunds
from settlement.adapters.postgres.settling.reports import PostgresSettlementReports
from settlement.adapters.postgres.settling.reserves import PostgresReserves
from settlement.adapters.postgres.settling.sales import PostgresSales
from settlement.adapters.postgres.settling.settlements import PostgresSettlements
from settlement.adapters.postgres.settling.waiting import PostgresWaitingRoom
from settlement.adapters.postgres.shared_stores import SharedStores, store


class SettlingStores(SharedStores):
    sales = store(PostgresSales)
    refunds = store(PostgresRefunds)
    settlements = store(PostgresSettlements)
    reserves = store(PostgresReserves)
    waiting = store(PostgresWaitingRoom)
    contracts = store(PostgresContracts)
    settlement_reports = store(PostgresSettlementReports)

    @property
    def calendars(self) -> PostgresCalendars:
        return PostgresCalendars(self.tx, self.surroundings.holidays_of)
