"""People, who do only what the manual tells them to. They keep no notes, so a crash costs them nothing."""

from contextlib import suppress
from functools import partial

from settlement.application.checkout.orders.ordering import refund_order
from settlement.application.checkout.payments.requesting import give_refund_account
from settlement.application.checkout.payments.resolving import refund_again, resolve_payment, resolve_refund
from settlement.application.messaging.consumer import Discarding
from settlement.application.payouts.holds import place_hold, release_hold
from settlement.application.payouts.outcomes import mark_returned
from settlement.domain.checkout.buyer_money import all_that_is_left, owed_back, spoken_for
from settlement.domain.checkout.orders import Bearer
from settlement.domain.errors import Conflict, NotFound
from settlement.domain.payouts.sellers import HoldTarget
from tests.simulation.bus import GARBAGE, REFUSED
from tests.simulation.shoppers import ACCOUNT
from tests.support.payouts import finance

HOLD_REASON = "under review"


class Operator:
    """Acts only on what the product puts before a person."""

    def __init__(self, system, tally):
        self._system = system
        self._tally = tally
        self._hits = system.faults.hits

    def step(self, patience):
        ids = self._tally.purchases
        with self._system.world.begin() as uow:
            letters = uow.dead_letters.open_letters(0, 100)
            payments = [p for p in uow.payments.of_orders(ids) if p.needs_person]
            refunds = uow.payment_refunds.of_orders(ids)
            orders = uow.orders.read({r.order_id for r in refunds if r.status == "FAILED"})
        return sum(
            [
                *map(self._dead_letter, letters),
                *map(self._payment, payments),
                *(self._refund(refund) for refund in refunds if refund.needs_person),
                *(self._repay(order) for order in orders.values() if owed_back(order)),
            ]
        )

    def _dead_letter(self, letter):
        office = self._system.dead_letters
        if letter.parked.message.value == GARBAGE:
            office.discard(letter.id, Discarding("olga", "it is garbage"))
        elif letter.parked.reason == REFUSED:
            office.retry(letter.id, "olga")
            self._hits["dead letter retried"] += 1
        else:
            return False
        return True

    def _at_gateway(self, operation, id):
        return [m.state for m in self._system.gateway.books.get(operation.order_id, ()) if m.id == id]

    def _payment(self, payment):
        """She may give up on a charge that is still on its way."""
        id = payment.attempt_id
        states = self._at_gateway(payment, id)
        if "pending" in states:
            return False
        charged = "approved" in states

        def note(uow):
            if uow.payments.read([id])[id].failed_by:
                self._tally.purchases[payment.order_id].given_up.append(id)
            self._hits["person resolves a payment"] += 1

        self._system.do_and_see(
            note, resolve_payment, id, charged, "olga", "as the gateway shows", payment.version
        )
        return True

    def _refund(self, refund):
        system, states = self._system, self._at_gateway(refund, refund.refund_id)
        if refund.needs_account:
            system.do(give_refund_account, refund.order_id, ACCOUNT, "olga")
            self._hits["person gives a refund account"] += 1
        elif refund.status == "FAILED":
            system.do(refund_again, system.payments, refund.attempt_id, "olga", "the buyer is still charged")
        elif "pending" in states or (not states and system.may_yet_send()):
            return False
        else:
            refunded = "approved" in states
            system.do(
                resolve_refund,
                refund.order_id,
                refund.refund_id,
                refunded,
                "olga",
                "as the gateway shows",
                refund.version,
            )
            self._hits["person resolves a refund"] += 1
        return True

    def _repay(self, order):
        purchase, taken = self._tally.purchases[order.order_id], spoken_for(order)
        terms = {}
        if order.status == "CANCELLED":
            owed, terms = all_that_is_left(order)
        else:
            owed = {
                x.line_id: x.amount - x.sold - taken[x.line_id].unsold for x in order.lines if x.completed_at
            }
        id = f"again-{len(order.repayments)}"
        purchase.refunds[id] = amounts = {line: amount for line, amount in owed.items() if amount}
        self._system.do(
            partial(refund_order, terms=terms),
            self._system.orders,
            order.order_id,
            id,
            amounts,
            "olga",
            Bearer.SELLER,
        )
        self._hits["failed refund is made again"] += 1
        return True


class Clerk:
    """Drafts, approves and sends payouts, and now and then changes their mind."""

    def __init__(self, system, tally):
        self._system = system
        self._tally = tally
        self._faults = system.faults

    def step(self, patience):
        system, faults = self._system, self._faults
        with system.world.begin() as uow:
            runs = sorted({payout.run_id for payout in uow.payouts.unsent_to(self._tally.deals)})
            holds = [hold.target for hold in uow.holds.active().values() if hold.reason == HOLD_REASON]
        for target in holds:
            if not faults.on or faults.chance(0.3):
                system.do(release_hold, target, "cleared", "ann")
        for run_id in runs:
            with suppress(Conflict):  # a colleague got there first
                self._advance(run_id)
        if faults.on:
            self._meddle()
        return len(runs) + len(holds)

    def _advance(self, run_id):
        payouts, faults = self._system.payouts, self._faults
        if faults.strikes("payout run cancelled", 0.08):
            payouts.cancel(finance("ann"), run_id, "a mistake")
            return
        payouts.approve(finance("bob"), run_id)
        if not faults.on or faults.chance(0.7):
            for payout in payouts.send(finance("ann"), run_id, "simulated").payouts:
                faults.hits["payout made void by a later refund"] += "too large" in payout.reason
            if faults.strikes("payout run sent again", 0.2):
                payouts.send(finance("ann"), run_id, "simulated")

    def _meddle(self):
        system, faults, random = self._system, self._faults, self._faults.random
        if faults.chance(0.3):
            system.payouts.draft(finance("ann"), system.clock.today())
        if self._tally.purchases and faults.strikes("hold placed", 0.08):
            purchase = random.choice(list(self._tally.purchases.values()))
            target = HoldTarget(purchase.items[0].seller_id, random.choice(("", purchase.order_id)))
            with suppress(NotFound, Conflict):
                system.do(place_hold, target, HOLD_REASON, "ann")
        if system.bank.books and faults.chance(0.15):
            line = random.choice(system.bank.books)
            with system.world.begin() as uow:
                paid = uow.payouts.get([line.reference])[line.reference].status == "paid"
            if paid:
                self._bounce(line)

    def _bounce(self, line):
        def note(uow):
            if uow.payouts.get([line.reference])[line.reference].status == "returned":
                line.state = "returned"
                self._faults.hits["paid transfer comes back"] += 1

        self._system.do_and_see(note, mark_returned, [line.reference], "ann", "the account is closed")
