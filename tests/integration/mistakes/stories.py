"""Mistakes, each with its undoing and with the right input. To add a kind, write a function and mark it.

A story is given a seeded `Random` and an id of its own, for its orders or files. Its steps take an `Office`.
The mistake is made on 20 March, and undone in April.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from settlement.domain.ledger import Account
from settlement.domain.payouts.payouts import Unmarking
from settlement.domain.reconciliation.bank_bookings import BookingKind, BookLines
from settlement.domain.reconciliation.discrepancies import Reopening
from tests.integration.mistakes.support import KIM, at, moved, void
from tests.support.samples import a_refund, a_sale

SELLERS = ["s-1", "s-2", "s-3"]
STORIES = []


class Story(NamedTuple):
    right: Callable  # all that is done in books where nobody slips
    mistake: Callable
    undoing: Callable  # with whatever right input is still missing


def story(tell):
    STORIES.append(tell)
    return tell


def some_sale(random, order):
    amount = random.randint(10_000, 200_000)
    return a_sale(
        amount,
        order,
        random.choice(SELLERS),
        at(3, random.randint(2, 9)),
        category=random.choice([None, "books"]),
        seller_discount=random.choice([0, 777]),
        platform_discount=random.choice([0, 1001]),
        tax_free_amount=random.choice([0, amount // 3, amount]),
        payment_method=random.choice(["card", "transfer"]),
    )


def refund_of(random, sale, id="r-1"):
    day = at(3, random.randint(10, 19))
    return a_refund(random.randint(1, 3000), sale.order_id, sale.seller_id, id, day)


def with_seller(item, random, *but):
    return replace(item, seller_id=random.choice([id for id in SELLERS if id not in (item.seller_id, *but)]))


def reporting(*items):
    return lambda office: office.report(*items)


def amending(*files):
    return lambda office: [office.amend(*rows) for rows in files]


def misread(random, sale):
    """The same sale, with every figure drawn again."""
    return replace(some_sale(random, sale.order_id), seller_id=sale.seller_id)


@story
def wrongly_marked_returned(random, id):
    """It comes first, so that its run pays no other story's sales."""
    sale = some_sale(random, id)

    def right(office):
        office.report(sale)
        office.deliver()
        office.pay()

    def first_payout(office):
        return office.value("select min(payout_id) from payouts")

    def mistake(office):
        right(office)
        office.payouts.mark_returned(KIM, [first_payout(office)], "the wrong row")

    def undoing(office):
        office.decide(Unmarking(first_payout(office)))
        office.payouts.mark_paid(KIM, [first_payout(office)])

    return Story(right, mistake, undoing)


@story
def wrong_figures(random, id):
    refund = refund_of(random, sale := some_sale(random, id))
    return Story(reporting(sale, refund), reporting(misread(random, sale), refund), amending([sale]))


@story
def amended_wrongly_and_back(random, id):
    refund = refund_of(random, sale := some_sale(random, id))
    wrong = amending([misread(random, sale)], [misread(random, sale), replace(refund, amount=3001)])
    right = reporting(sale, refund)
    return Story(right, lambda office: (right(office), wrong(office)), amending([sale, refund]))


@story
def wrong_refund(random, id):
    sale = some_sale(random, id)
    first, second, wrong = refund_of(random, sale), refund_of(random, sale, "r-2"), refund_of(random, sale)
    return Story(reporting(sale, first, second), reporting(sale, wrong, second), amending([first]))


@story
def wrong_seller_twice_and_a_late_refund(random, id):
    sale = some_sale(random, id)
    early, late = refund_of(random, sale), refund_of(random, sale, "r-2")
    first = with_seller(sale, random)
    second = with_seller(sale, random, first.seller_id)

    def undoing(office):
        amending([moved(second, first.seller_id)], [moved(sale, second.seller_id)])(office)
        office.report(replace(late, seller_id=first.seller_id))

    return Story(
        reporting(sale, early, late), reporting(first, replace(early, seller_id=first.seller_id)), undoing
    )


@story
def moved_wrongly_and_back(random, id):
    refund = refund_of(random, sale := some_sale(random, id))
    wrong, right = with_seller(sale, random), reporting(sale, refund)
    return Story(
        right,
        lambda office: (right(office), office.amend(moved(wrong, sale.seller_id))),
        amending([moved(sale, wrong.seller_id)]),
    )


@story
def sent_to_both_sellers(random, id):
    refund = refund_of(random, sale := some_sale(random, id))
    wrong = with_seller(sale, random)
    mistake = reporting(wrong, replace(refund, seller_id=wrong.seller_id), sale)
    return Story(reporting(sale, refund), mistake, amending([moved(sale, wrong.seller_id)]))


@story
def never_happened(random, id):
    real, invented = some_sale(random, id), some_sale(random, f"{id}-b")
    wrong = refund_of(random, real), invented, refund_of(random, invented)
    return Story(reporting(real), reporting(real, *wrong), amending(map(void, wrong)))


@story
def voided_wrongly(random, id):
    refund = refund_of(random, sale := some_sale(random, id))
    right = reporting(sale, refund)
    return Story(
        right,
        lambda office: (right(office), office.amend(void(sale), void(refund))),
        amending([sale, refund]),
    )


@story
def wrong_orders_file(random, id):
    shared, sale, foreign = (some_sale(random, f"{id}-{n}") for n in "abc")
    refund, by_api = refund_of(random, sale), refund_of(random, sale, "r-2")
    wrong = shared, misread(random, sale), refund_of(random, sale), foreign, refund_of(random, foreign)
    loaded = []

    def mistake(office):
        loaded.append(office.load(*wrong))
        office.load(shared)
        office.report(by_api)

    def undoing(office):
        office.withdraw(*loaded)
        office.load(sale, refund)

    return Story(lambda office: (office.load(shared, sale, refund), office.report(by_api)), mistake, undoing)


@story
def wrong_report(random, id):
    """Its charge is written off, so that the month can be closed. It shares a line with the right report."""
    shared, own, foreign = (f",fee,-{random.randint(1, 999)},0,KRW,2026-01-0{day} 12:00" for day in (5, 6, 7))
    charge, loaded = f"{id},charge,{random.randint(10_000, 90_000)},330,KRW,2026-01-05 13:00", []

    def mistake(office):
        loaded.append(office.import_report(shared, foreign, charge))
        assert office.resolve_all(Account.GATEWAY_RECEIVABLE, Account.WRITE_OFFS)

    def right(office):
        office.import_report(shared, own)

    return Story(right, mistake, lambda office: (right(office), office.withdraw(*loaded)))


@story
def wrong_statement(random, id):
    rent, interest, loaded = random.randint(1000, 9000), random.randint(1, 999), []

    def book(office, kind):
        office.decide(BookLines.alike([office.value("select min(id) from bank_lines")], kind))

    def mistake(office):
        lines = f"2026.03.03,월세,0,{rent},50000", "2026.03.04,토스페이먼츠,7000,0,57000"
        loaded.append(office.import_statement(*lines))
        book(office, BookingKind.OTHER)
        assert office.resolve_all(Account.BANK, Account.GATEWAY_RECEIVABLE)

    def right(office):
        office.import_statement(f"2026.03.03,이자,{interest},0,{interest}")
        book(office, BookingKind.INTEREST)

    return Story(right, mistake, lambda office: (office.withdraw(*loaded), right(office)))


@story
def wrongly_resolved(random, id):
    line, resolved = f",adjustment,-{random.randint(1, 9000)},0,KRW,2026-03-01 12:00", []
    write_off = Account.WRITE_OFFS, Account.GATEWAY_RECEIVABLE

    def mistake(office):
        office.import_report(line)
        resolved.extend(office.resolve_all(Account.GATEWAY_FEE_EXPENSE, Account.BANK))

    def undoing(office):
        office.decide(Reopening(*resolved))
        office.resolve_all(*write_off)

    return Story(
        lambda office: (office.import_report(line), office.resolve_all(*write_off)), mistake, undoing
    )
