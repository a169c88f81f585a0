from types import SimpleNamespace

from sqlalchemy import Engine, create_engine
from sqlalchemy.ext.automap import automap_base

from settlement.adapters.postgres.database import Database

TABLES = "sales outbox processed_events contracts terms settlements ledger_entries postings audit_records"


def connect(url: str) -> tuple[Engine, SimpleNamespace]:
    """An engine, and a mapped class for each table."""
    database = Database(url)
    engine = create_engine("postgresql+psycopg://", creator=lambda: _prepared(database), pool_size=20)
    # The database wants an entry's postings in one statement, and that is quicker for the ORM too.
    engine.dialect.use_insertmanyvalues_wo_returning = True
    base = automap_base()
    base.prepare(
        engine, reflection_options={"only": TABLES.split()}, generate_relationship=lambda *_, **__: None
    )
    return engine, SimpleNamespace(**{name: base.classes[name] for name in TABLES.split()})


def _prepared(database: Database):
    connection = database.connect()
    connection.prepare_threshold = 5  # psycopg's default
    return connection
