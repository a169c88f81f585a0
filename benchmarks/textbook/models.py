from datetime import UTC, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from sqlalchemy import Engine, create_engine
from sqlalchemy.ext.automap import automap_base
from sqlalchemy.orm import Session

from settlement.adapters.events.codec import SETTLING_EVENTS, JsonCodec
from settlement.adapters.postgres.database import Database
from settlement.application.settling.recording import settlement_request
from settlement.domain.events import Event
from settlement.domain.ledger import Entry
from settlement.domain.settling.sales import Sale
from settlement.entrypoints.schemas.fields import explain

SEOUL = ZoneInfo("Asia/Seoul")
CODEC = JsonCodec(SETTLING_EVENTS, {}, explain)
TABLES = """
sales outbox processed_events contracts terms settlements ledger_entries postings audit_records
known_ids orders order_lines stock stock_movements reservations payments sandbox_entries saga_steps
"""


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


def add_sale(session: Session, db: SimpleNamespace, sale: Sale) -> None:
    columns = {name: value for name, value in vars(sale).items() if name != "kind"}
    session.add(db.sales(**columns, recorded_at=datetime.now(UTC), recorded_by="textbook"))
    add_message(session, db, settlement_request(sale))


def add_message(session: Session, db: SimpleNamespace, event: Event) -> None:
    message = {
        "topic": event.type,
        "aggregate_id": event.aggregate_id,
        "payload": CODEC.encode(event).decode(),
    }
    session.add(db.outbox(**message, event_id=event.id, created_at=datetime.now(UTC)))


def add_entry(session: Session, db: SimpleNamespace, batch_id: int, entry: Entry) -> None:
    place, day = {"batch_id": batch_id, "entry_no": 0}, entry.occurred_at.astimezone(SEOUL).date()
    times = {"occurred_at": entry.occurred_at, "business_day": day, "period": day.replace(day=1)}
    session.add(db.ledger_entries(**place, **times, kind=entry.kind, source_key=entry.source_key))
    session.add_all(
        db.postings(**posting._asdict(), **place, position=n, currency=entry.currency)
        for n, posting in enumerate(entry.postings)
    )


def _prepared(database: Database):
    connection = database.connect()
    connection.prepare_threshold = 5  # psycopg's default
    return connection
