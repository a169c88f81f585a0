"""Chargebacks on orders whose sales were only reported: a refund of each sale, and a write-off of the rest."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from settlement.application.checkout.orders.ports import SalesBook
from settlement.application.checkout.steps import SagaUnitOfWork, announce
from settlement.domain.checkout.chargebacks import Chargeback, check_chargeback, spread_over
from settlement.domain.checkout.events import ChargebackNews
from settlement.domain.checkout.orders import (
    Bearer,
    RepaymentKind,
    RepaymentStatus,
    no_such_order,
    no_such_repayment,
)
from settlement.domain.errors import Conflict
from settlement.domain.events import key_of, new_event
from settlement.domain.fields import check_text
from settlement.domain.ledger import Account, Entry, Posting
from settlement.domain.settling.history import SaleHistory
from settlement.domain.settling.sales import Refund, SaleKey


class SaleChargebacks(Protocol):
    def sales_of(self, order_id: str) -> dict[SaleKey, str]:
        """Those that are not void, each with its currency."""

    def lock(self, order_id: str, chargeback_id: str) -> Chargeback | None:
        """Keep others from the order's chargebacks until the transaction ends, and then look for this one."""

    def add(self, chargeback: Chargeback, written_off: int) -> None: ...

    def close(self, chargeback: Chargeback) -> int:
        """Store its outcome, and return what was written off when it opened."""


class ChargebackUnitOfWork(SagaUnitOfWork, Protocol):
    @property
    def sale_chargebacks(self) -> SaleChargebacks: ...


def currency_of(uow: ChargebackUnitOfWork, order_id: str) -> str:
    currencies = set(uow.sale_chargebacks.sales_of(order_id).values())
    if not currencies:
        raise no_such_order(order_id)
    if len(currencies) > 1:
        raise Conflict(
            "order {order} has sales in several currencies; report a refund of the sale instead",
            code="chargeback_currency_unclear",
            order=order_id,
        )
    return currencies.pop()


def open_chargeback(
    uow: ChargebackUnitOfWork,
    book: SalesBook,
    order_id: str,
    id: str,
    amount: int,
    actor: str,
    borne_by: Bearer | None,
    usual_bearer: Bearer,
    reason: str,
) -> Chargeback:
    check_text("reason", reason)
    check_chargeback(id, amount)
    if earlier := uow.sale_chargebacks.lock(order_id, id):
        earlier.check_repeat(amount, borne_by)
        return earlier
    currency, sales = currency_of(uow, order_id), _settled(uow, book, order_id, actor)
    if waiting := next((each.sale for each in sales if not each.rows), None):
        raise Conflict(
            "the sale ({sale}) is not settled yet, so it can have no chargeback",
            code="chargeback_of_waiting_sale",
            sale=waiting.key,
        )
    now, lines = uow.clock.now(), spread_over(sales, amount)
    opened = Chargeback(
        order_id, id, RepaymentStatus.OPEN, amount, currency, borne_by or usual_bearer, lines, reason, now
    )
    if opened.borne_by is Bearer.SELLER and lines:
        refund = partial(
            Refund, order_id=order_id, refund_id=opened.refund_id, currency=currency, completed_at=now
        )
        # The gateway took it, so none of it is points.
        prepaid = {each.sale.key[1:]: 0 for each in sales if each.sale.prepaid}
        book.record([refund(**line._asdict(), prepaid=prepaid.get(line[:2])) for line in lines], actor)
        sales = _settled(uow, book, order_id, actor)
    written_off = amount - opened.taken_from(sales)
    uow.sale_chargebacks.add(opened, written_off)
    _write_off(uow, opened, "chargeback", written_off)
    _tell(uow, opened, "chargeback.opened", actor, reason, amount=amount, borne_by=opened.borne_by)
    return opened


def close_chargeback(
    uow: ChargebackUnitOfWork, book: SalesBook, order_id: str, id: str, won: bool, actor: str, reason: str
) -> Chargeback:
    check_text("reason", reason)
    if not (found := uow.sale_chargebacks.lock(order_id, id)):
        raise no_such_repayment(order_id, RepaymentKind.CHARGEBACK, id)
    status = RepaymentStatus.WON if won else RepaymentStatus.LOST
    if not found.changes_to(status):
        return found
    closed = found._replace(status=status, won_at=uow.clock.now() if won else None)
    written_off = uow.sale_chargebacks.close(closed)
    if won:
        sales = _settled(uow, book, order_id, actor)
        if refunds := [r for sale in sales for r, _ in sale.refunds if r.refund_id == closed.refund_id]:
            book.void_refunds(refunds, actor, "the buyer did not keep the money")
        # A refund made meanwhile can leave a unit of rounding in the rows.
        left_in_rows = closed.taken_from(_settled(uow, book, order_id, actor))
        _write_off(uow, closed, "chargeback_reversal", -written_off - left_in_rows)
    _tell(uow, closed, f"chargeback.{status.lower()}", actor, reason)
    return closed


def _settled(uow: ChargebackUnitOfWork, book: SalesBook, order_id: str, actor: str) -> Sequence[SaleHistory]:
    return book.settled(uow.sale_chargebacks.sales_of(order_id), actor)


def _write_off(uow: ChargebackUnitOfWork, it: Chargeback, kind: str, amount: int) -> None:
    if amount:
        key = key_of("order", it.order_id, kind, it.chargeback_id)
        postings = Posting(Account.WRITE_OFFS, amount), Posting(Account.GATEWAY_RECEIVABLE, -amount)
        uow.ledger.append([Entry(key, kind, it.currency, uow.clock.now(), postings)])


def _tell(
    uow: ChargebackUnitOfWork, it: Chargeback, step: str, actor: str, reason: str, **more: object
) -> None:
    order_id, id = it.order_id, it.chargeback_id
    news = ChargebackNews(order_id, "", id, it.amount, it.currency, it.status)
    announce(uow, [new_event(step, order_id, key_of(order_id, id), uow.clock.now(), news)])
    uow.audit.write(actor, step, key_of("order", order_id), reason, {"chargeback_id": id} | more)
