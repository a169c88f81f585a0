"""The workload. Each order is a story: a generator that yields whenever it has to wait."""

import orjson

from settlement.application.checkout.orders.ordering import cancel_order, refund_order, report_delivery
from settlement.application.errors import Unavailable
from settlement.application.ports.event_bus import Message
from settlement.application.ports.gateway import PaymentMethod
from settlement.application.settling.recording import record
from settlement.domain.checkout.orders import Bearer, OrderLine, RefundTerms
from settlement.domain.errors import Conflict
from settlement.domain.events import ORDER_COMPLETED, ORDER_REFUNDED
from settlement.domain.payouts.sellers import BankAccount
from settlement.domain.settling.sales import Refund, Sale
from tests.simulation.faults import Crash
from tests.simulation.gateway import UNKNOWN_BANK, deposit_for, expect_deposit, open_dispute, reverse_deposit
from tests.simulation.market import return_shipping_on, some_items
from tests.simulation.tally import Purchase
from tests.support.one_order import complete_order, place_order, request_payment

SHOP = "shop"
REPORTED_SHARE = 0.25
METHODS = [
    PaymentMethod(token) for token in ["approve"] * 14 + ["decline", "think", "challenge"] + ["deposit"] * 3
]
ACCOUNT = BankAccount("004", "1234567890", "Buyer")
ACCOUNTS = None, ACCOUNT, ACCOUNT, ACCOUNT._replace(bank_code=UNKNOWN_BANK)


class Shoppers:
    def __init__(self, system, tally):
        self.stories = []
        self._system = system
        self._tally = tally
        self._faults, self._random = system.faults, system.faults.random
        self._echoes = []
        self._paying = {}  # the orders whose stories await a payment, as last seen

    def start(self, order_id):
        reported = self._faults.chance(REPORTED_SHARE)
        purchase = Purchase(order_id, some_items(self._random, stocked=not reported))
        self.stories.append(self._report(purchase) if reported else self._check_out(purchase))

    def sell(self, order_id, item):
        self.stories.append(self._report(Purchase(order_id, [item]), most_refunds=0))

    def step(self):
        if self._paying:
            with self._system.world.begin() as uow:
                self._paying.update(uow.orders.read(self._paying))
        if self._echoes and self._faults.chance(0.3):
            self.stories.append(self._echo(self._echoes.pop(0)))
        busy = len(self.stories)
        self.stories = [story for story in self.stories if next(story, "over") != "over"]
        return busy - len(self.stories)

    def _report(self, purchase, most_refunds=2):
        """A team with its own checkout tells of its sales and refunds, in any order and by either door."""
        random, now = self._random, self._system.clock.now()
        purchase.reported_at, self._tally.purchases[purchase.order_id] = now, purchase
        facts = []
        for item in purchase.items:
            shared = {"order_id": purchase.order_id, "seller_id": item.seller_id, "currency": "KRW"}
            shared |= {"completed_at": now, "line_id": item.line_id}
            discounts = {"seller_discount": item.seller_discount, "platform_discount": item.platform_discount}
            tenders = {"prepaid": item.prepaid, "payment_method": item.payment_method}
            facts.append((Sale, ORDER_COMPLETED, shared | discounts | tenders | {"amount": item.amount}))
            while len(purchase.refunds) < most_refunds and random.random() < 0.2:
                id, amount = f"r-{len(purchase.refunds)}", random.randint(1, item.amount // 2)
                purchase.refunds[id] = {item.line_id: amount}
                purchase.return_shipping[id] = shipping = return_shipping_on(amount)
                fields = shared | {"refund_id": id, "amount": amount, "return_shipping": shipping}
                if len(purchase.items) == 1 and random.random() < 0.5:
                    del fields["line_id"]
                facts.append((Refund, ORDER_REFUNDED, fields))
        random.shuffle(facts)
        for kind, topic, fields in facts:
            if random.random() < 0.5:
                self._system.bus.real.publish(
                    [Message(topic, purchase.order_id, orjson.dumps({"data": fields}))]
                )
            elif not (yield from self._ask(_record_outside, kind(**fields))):
                self._faults.problems.append(f"a true report about order {purchase.order_id} was refused")
            if len(facts) > 1:
                yield from self._linger(5)

    def _check_out(self, purchase):
        id, chance, deps = purchase.order_id, self._faults.chance, self._system.orders
        self._tally.purchases[id] = purchase
        lines = [OrderLine(**item._asdict()) for item in purchase.items]
        purchase.placed = yield from self._ask(place_order, deps, id, "KRW", lines)
        if not purchase.placed or chance(0.03):
            return
        order = yield from self._pay(purchase)
        self.stories.append(self._dispute_unwanted(id, order))
        if not order:
            return
        if waiting := [item.line_id for item in purchase.items if item.wait_for_delivery]:
            self.stories.append(self._deliver(purchase, waiting))
        deposit = deposit_for(self._system.gateway, order)
        if deposit and not purchase.cancel_accepted and chance(0.35):
            yield from self._lose_deposit(purchase, deposit)
            return
        if not deposit and chance(0.06):
            if chance(0.5):
                yield from self._complete(purchase)
                yield from self._linger(6)
            open_dispute(self._system.gateway, id, order.payment_attempt_id)
            return
        purchase.platform_bears_refunds = chance(0.15)
        if chance(0.12):
            yield from self._refund(purchase)
            yield from self._linger(4)
        if chance(0.05):
            yield from self._cancel(purchase)
        if len(lines) > 1 and chance(0.3):
            yield from self._complete(purchase, ["1"])
            yield from self._linger(3)
        if chance(0.9):  # or else it completes by itself
            yield from self._complete(purchase)
        while chance(0.15):
            yield from self._linger(12)
            yield from self._refund(purchase)

    def _complete(self, purchase, line_ids=None):
        purchase.completion_asked = True
        yield from self._ask(complete_order, self._system.orders, purchase.order_id, SHOP, line_ids)

    def _dispute_unwanted(self, order_id, paid_order):
        """A buyer who is charged for nothing may go to their bank, before the return or after it."""
        gateway, taken = self._system.gateway, paid_order and paid_order.payment_attempt_id
        for _ in range(10):
            cards = [m for m in gateway.books[order_id] if m.topic == "charge" and not m.account]
            if not (unwanted := [m for m in cards if m.id != taken and m.state != "declined"]):
                return
            if unwanted[0].state == "approved" and self._faults.chance(0.4):
                open_dispute(gateway, order_id, unwanted[0].id)
                return
            yield

    def _deliver(self, purchase, line_ids):
        yield from self._linger(15)
        yield from self._ask(report_delivery, self._system.orders, purchase.order_id, SHOP, line_ids)

    def _lose_deposit(self, purchase, deposit):
        """A quick reversal overtakes the refund, and a quick second deposit hides it. A slow one does neither."""
        id, chance, gateway = purchase.order_id, self._faults.chance, self._system.gateway
        slow, made_again = chance(0.5), chance(0.6)
        if chance(0.6):
            yield from self._complete(purchase)
        if chance(0.6):
            yield from self._refund(purchase)
            yield from self._linger(12)
        yield from self._linger(12)
        if slow:
            yield from self._until(
                lambda uow: not any(r.unresolved for r in uow.payment_refunds.of_orders([id]))
            )
        purchase.deposit_reversed = True
        reverse_deposit(gateway, deposit, made_again=made_again and not slow)
        if made_again and slow:
            yield from self._until(lambda uow: uow.orders.read([id])[id].status == "CANCELLED")
            expect_deposit(gateway, deposit)

    def _until(self, is_so):
        while not self._system.world.do(is_so):
            yield

    def _pay(self, purchase):
        """Gives the order if it was paid."""
        id, deps, attempts = purchase.order_id, self._system.payments, 0

        impatient = self._faults.chance(0.1)

        def attempt():
            nonlocal attempts, impatient
            attempts, method = attempts + 1, self._random.choice(METHODS)
            impatient |= method.token == "decline"
            return self._ask(request_payment, deps, f"{id}-a{attempts}", id, method)

        yield from attempt()
        if self._faults.chance(0.06):
            yield from self._linger(5)
            yield from self._cancel(purchase)
        self._paying[id] = None
        yield
        while self._paying[id].status == "PLACED":
            if impatient and attempts < 4 and self._faults.chance(0.15):
                accepted = yield from attempt()
                self._faults.hits["second attempt " + ("accepted" if accepted else "refused")] += 1
            yield
        order = self._paying.pop(id)
        return order if order.status != "CANCELLED" else None

    def _cancel(self, purchase):
        purchase.cancel_accepted = yield from self._ask(
            cancel_order, self._system.orders, purchase.order_id, SHOP
        )

    def _refund(self, purchase):
        item, id = self._random.choice(purchase.items), f"r-{len(purchase.refunds)}"
        amount = item.amount if self._faults.chance(0.3) else self._random.randint(1, item.amount)
        purchase.refunds[id] = amounts = {item.line_id: amount}
        bearer = Bearer.PLATFORM if purchase.platform_bears_refunds else Bearer.SELLER
        purchase.return_shipping[id] = shipping = return_shipping_on(amount) * (bearer is Bearer.SELLER)
        terms = {item.line_id: RefundTerms(return_shipping=shipping)}
        asked = terms, purchase.order_id, id, amounts, SHOP, bearer, "", self._random.choice(ACCOUNTS)
        if (
            yield from self._ask(
                _refund_on_terms, self._system.orders, *asked, echo=asked[-1] in (None, ACCOUNT)
            )
        ):
            purchase.refunds_accepted.append(id)
        else:
            self._faults.hits["refund refused"] += 1

    def _ask(self, *request, echo=True):
        """Repeat a request until it is answered, and say whether it was accepted."""
        while True:
            try:
                self._system.do(*request)
            except (Crash, Unavailable):
                yield
            except Conflict:
                return False
            else:
                if echo and self._faults.strikes("request repeated later", 0.04):
                    self._echoes.append(request)
                return True

    def _echo(self, request):
        accepted = yield from self._ask(*request, echo=False)
        if not accepted and not self._is_reversed(request):
            self._faults.problems.append(f"{request[0].__name__} was accepted, and refused when repeated")

    def _is_reversed(self, request):
        """Its order is then cancelled, and can no longer be completed or delivered."""
        asks_of_lines = request[0] in (complete_order, report_delivery)
        return asks_of_lines and self._tally.purchases[request[2]].deposit_reversed

    def _linger(self, most_rounds):
        for _ in range(self._random.randint(0, most_rounds)):
            if self._faults.on:
                yield


def _refund_on_terms(uow, deps, terms, *asked):
    refund_order(uow, deps, *asked, terms=terms)


def _record_outside(uow, fact):
    record(uow, [fact], SHOP, from_outside=True)
