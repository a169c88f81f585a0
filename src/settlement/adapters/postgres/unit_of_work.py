"""Every context's stores, in one Postgres transaction."""

from settlement.adapters.postgres.settling.stores import SettlingStores


class PostgresUnitOfWork(SettlingStores):
    pass
