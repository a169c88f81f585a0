"""A checkout whose every step is a transaction. It knows only orders of one line that are paid at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from benchmarks.textbook.consumer import TextbookConsumer
from benchmarks.textbook.models import add_entry, add_message, add_sale
from settlement.domain.checkout import events as topics
from settlement.domain.checkout.events import LinesNews, OrderNews, PaymentNews, StockNews
from settlement.domain.events import SETTLEMENT_REQUESTED, Event, key_of, new_event
from settlement.domain.ids import ids_of_line
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.settling.sales import Origin, Sale

LINE = "1"


class Step:
    """One transaction, and the batch that its steps and entries belong to."""

    def __init__(self, session: Session, db) -> None:
        self.session, self.db, self.now = session, db, datetime.now(UTC)
        self.batch_id = session.scalar(select(func.open_batch(self.now)))

    def lock(self, model, key):
        return self.session.get_one(model, key, with_for_update=True)

    def tell(self, type: str, news) -> Event:
        event = new_event(type, news.order_id, news.order_id, self.now, news)
        what = {"event_id": event.id, "order_id": news.order_id, "type": type, "data": vars(news)}
        self.session.add(self.db.saga_steps(batch_id=self.batch_id, occurred_at=self.now, **what))
        if type in topics.SAGA_EVENTS:
            add_message(self.session, self.db, event)
        return event

    def mark_processed(self, event_id, consumer: str) -> None:
        self.session.add(
            self.db.processed_events(event_id=event_id, consumer=consumer, processed_at=self.now)
        )

    def move_stock(self, source_key: str, sku: str, on_hand: int, reserved: int) -> None:
        level = self.lock(self.db.stock, sku)
        level.on_hand, level.reserved = level.on_hand + on_hand, level.reserved + reserved
        level.moves += 1
        if level.reserved > level.on_hand:
            raise ValueError(f"{sku} is out of stock")
        move = {"sku": sku, "on_hand": on_hand, "reserved": reserved}
        self.session.add(self.db.stock_movements(source_key=source_key, moved_at=self.now, **move))


class TextbookCheckout:
    def __init__(self, url: str) -> None:
        self._settling = TextbookConsumer(url)
        self.engine, self.db = self._settling.engine, self._settling.db

    def list_stock(self, sku: str, on_hand: int) -> None:
        with self._step() as step:
            step.session.add(self.db.stock(sku=sku))
            step.session.flush()
            step.move_stock(key_of("stock", sku, "0"), sku, on_hand, 0)

    def place(self, id: str, currency: str, seller_id: str, amount: int, sku: str) -> None:
        db = self.db
        with self._step() as step:
            ids = [
                {"likeness": each.likeness, "spelling": each.id, "turn": 0}
                for each in ids_of_line(id, seller_id, LINE)
            ]
            step.session.execute(insert(db.known_ids).on_conflict_do_nothing(), ids)
            times = {"placed_at": step.now, "due_at": step.now + timedelta(minutes=30)}
            figures = {"currency": currency, "total": amount, "held": 0, "owed_back": 0}
            step.session.add(
                db.orders(order_id=id, status="PLACED", origin=Origin.CHECKOUT, **figures, **times)
            )
            step.session.flush()
            line = {"order_id": id, "line_id": LINE, "seller_id": seller_id, "amount": amount, "sku": sku}
            zeros = dict.fromkeys(
                ["position", "seller_discount", "platform_discount", "tax_free_amount", "sold"], 0
            )
            step.session.add(db.order_lines(**line, **zeros, quantity=1, confirmed=False))
            step.tell(topics.ORDER_PLACED, OrderNews(id, amount, currency))
            step.move_stock(key_of("order", id, "reserved", sku), sku, 0, 1)
            step.session.add(db.reservations(order_id=id, quantities={sku: 1}, state="reserved"))
            step.tell("stock.reserved", StockNews(id, {sku: 1}))

    def pay(self, attempt_id: str, order_id: str, token: str) -> None:
        """All within the request, so that it waits for no worker."""
        requested = self._request_payment(attempt_id, order_id, token)
        self._mark_sent(requested)
        self._charge(requested.data)
        self._mark_paid(self._approve(requested.data))

    def complete(self, id: str) -> None:
        with self._step() as step:
            order, line = step.lock(self.db.orders, id), step.session.get_one(self.db.order_lines, (id, LINE))
            if order.status != "PAID":
                raise ValueError(f"order {id} is {order.status}")
            order.status, order.due_at, order.held = "COMPLETED", None, 0
            line.confirmed, line.completed_at, line.sold = True, step.now, line.amount
            sold = {"order_id": id, "seller_id": line.seller_id, "line_id": LINE, "amount": line.amount}
            paid = {
                "paid_at": order.paid_at,
                "payment_method": order.payment_method,
                "origin": Origin.SANDBOX,
            }
            add_sale(
                step.session, self.db, Sale(**sold, **paid, currency=order.currency, completed_at=step.now)
            )
            step.tell("order.lines.completed", LinesNews(id, (LINE,)))

    def follow_outbox(self, limit: int) -> int:
        """Handles each of the oldest messages in a transaction, and returns how many there were."""
        outbox = self.db.outbox
        with Session(self.engine, autoflush=False, expire_on_commit=False) as session:
            oldest = select(outbox).where(outbox.status == "PENDING").order_by(outbox.id).limit(limit)
            messages = session.scalars(oldest).all()
            for message in messages:
                if message.topic == SETTLEMENT_REQUESTED:
                    self._settling.handle_in(session, message.payload.encode())
                elif message.topic == topics.ORDER_PAID:
                    self._commit_stock(Step(session, self.db), message.event_id, message.aggregate_id)
                message.status, message.published_at = "PUBLISHED", datetime.now(UTC)
                session.commit()
        return len(messages)

    def _request_payment(self, attempt_id: str, order_id: str, token: str) -> Event:
        with self._step() as step:
            order = step.lock(self.db.orders, order_id)
            step.session.add(
                self.db.payments(
                    attempt_id=attempt_id,
                    order_id=order_id,
                    amount=order.total,
                    currency=order.currency,
                    gateway="sandbox",
                    requested_at=step.now,
                    status="PENDING",
                    action="send",
                    token=token,
                    method_digest=sha256(token.encode()).hexdigest(),
                    is_last=True,
                    **dict.fromkeys(["reference", "customer"], ""),
                    **dict.fromkeys(["needs_person", "recovering", "disputed"], False),
                    **dict.fromkeys(["claim", "sends", "setbacks"], 0),
                )
            )
            return step.tell(
                topics.APPROVAL_REQUESTED, PaymentNews(order_id, attempt_id, order.total, order.currency)
            )

    def _mark_sent(self, requested: Event) -> None:
        with self._step() as step:
            payment = step.lock(self.db.payments, requested.data.payment_attempt_id)
            payment.status, payment.action = "PROCESSING", "look_up"
            payment.sends, payment.first_sent_at = 1, step.now
            step.mark_processed(requested.id, "payments")
            step.tell("payment.sent", requested.data)

    def _charge(self, news: PaymentNews) -> None:
        """The gateway's own books, as the sandbox keeps them."""
        id = news.payment_attempt_id
        call = {
            "attempt_id": id,
            "position": 0,
            "order_id": news.order_id,
            "key": id,
            "at": datetime.now(UTC),
        }
        money = {"amount": news.amount, "moved": news.amount, "currency": news.currency}
        with Session(self.engine) as session, session.begin():
            session.add(
                self.db.sandbox_entries(**call, **money, topic="charge", subject="", state="approved")
            )

    def _approve(self, news: PaymentNews) -> Event:
        with self._step() as step:
            payment = step.lock(self.db.payments, news.payment_attempt_id)
            payment.status, payment.approved_at, payment.method, payment.token = (
                "APPROVED",
                step.now,
                "card",
                "",
            )
            postings = (
                Posting(Account.BUYER_FUNDS, -news.amount),
                Posting(Account.GATEWAY_RECEIVABLE, news.amount),
            )
            source = key_of("order", news.order_id, "payment", news.payment_attempt_id)
            add_entry(
                step.session,
                self.db,
                step.batch_id,
                Entry(source, "payment", news.currency, step.now, postings),
            )
            return step.tell(topics.PAYMENT_APPROVED, news)

    def _mark_paid(self, approved: Event) -> None:
        with self._step() as step:
            order = step.lock(self.db.orders, approved.aggregate_id)
            order.status, order.held, order.origin = "PAID", order.total, Origin.SANDBOX
            order.paid_at, order.due_at = approved.occurred_at, approved.occurred_at + timedelta(days=14)
            order.payment_attempt_id, order.payment_method = approved.data.payment_attempt_id, "card"
            step.mark_processed(approved.id, "orders")
            step.tell(topics.ORDER_PAID, OrderNews(order.order_id, order.total, order.currency))

    def _commit_stock(self, step: Step, event_id, order_id: str) -> None:
        reservation = step.lock(self.db.reservations, order_id)
        reservation.state = "committed"
        for sku, units in reservation.quantities.items():
            step.move_stock(key_of("order", order_id, "committed", sku), sku, -units, -units)
        step.mark_processed(event_id, "inventory")
        step.tell("stock.committed", StockNews(order_id, reservation.quantities))

    @contextmanager
    def _step(self) -> Iterator[Step]:
        with Session(self.engine, autoflush=False) as session, session.begin():
            yield Step(session, self.db)
