from settlement.adapters.postgres.adjustments.adjustments import PostgresAdjustments
from settlement.adapters.postgres.adjustments.corrections import PostgresCorrections
from settlement.adapters.postgres.adjustments.openings import PostgresOpenings
from settlement.adapters.postgres.shared_stores import SharedStores, store


class AdjustmentsStores(SharedStores):
    adjustments = store(PostgresAdjustments)
    openings = store(PostgresOpenings)
    corrections = store(PostgresCorrections)
