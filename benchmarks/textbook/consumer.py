from datetime import UTC, datetime
from functools import cache

from pydantic import TypeAdapter
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from benchmarks.textbook.models import CODEC, SEOUL, add_entry, connect
from settlement.adapters.clock import holidays_of
from settlement.application.ports.event_bus import Message
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.events import SETTLEMENT_REQUESTED
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.split import PARTS


class TextbookConsumer:
    def __init__(self, url: str) -> None:
        self.engine, self.db = connect(url)
        self._terms = cache(self._load_terms)

    def handle(self, value: bytes) -> None:
        with Session(self.engine, autoflush=False) as session, session.begin():
            self.handle_in(session, value)

    def handle_in(self, session: Session, value: bytes) -> None:
        db, now = self.db, datetime.now(UTC)
        event = CODEC.decode(Message(SETTLEMENT_REQUESTED, "", value))
        if session.get(db.processed_events, (event.id, "settling")):
            return
        session.add(db.processed_events(event_id=event.id, consumer="settling", processed_at=now))

        sale = event.data
        day = sale.completed_at.astimezone(SEOUL).date()
        terms_id = session.scalar(
            select(db.contracts.terms_id)
            .where(db.contracts.seller_id.in_([sale.seller_id, ""]), db.contracts.currency == sale.currency)
            .where(db.contracts.effective_from <= day)
            .order_by(db.contracts.seller_id.desc(), db.contracts.effective_from.desc())
            .limit(1)
        )
        terms, history = self._terms(terms_id), SaleHistory(sale)
        calendar = BusinessCalendar(holidays_of(terms.schedule.calendar))
        row = history.settle(terms, terms.schedule.steps(day, calendar).due)
        entry = history.entry_for(row)

        batch_id = session.scalar(select(func.open_batch(now)))
        stamps = {"batch_id": batch_id, "occurred_at": row.occurred_at, "business_day": day, "kind": "sale"}
        figures = {
            **row.key._asdict(),
            **dict(zip(PARTS, row.split.parts, strict=True)),
            "settlement_date": row.settlement_date,
        }
        session.add(
            db.settlements(
                **figures,
                **stamps,
                reference="",
                step=0,
                currency=sale.currency,
                terms_id=terms_id,
                recorded_at=now,
            )
        )
        add_entry(session, db, batch_id, entry)
        what = {"action": "sales.settled", "subject": f"order/{sale.order_id}", "reason": "", "details": {}}
        session.add(db.audit_records(batch_id=batch_id, recorded_at=now, actor="textbook", **what))

    def _load_terms(self, id: int) -> Terms:
        with Session(self.engine) as session:
            return TypeAdapter(Terms).validate_python(session.get(self.db.terms, id).body)
