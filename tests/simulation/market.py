"""A seed's sellers, their terms and their goods."""

from datetime import timedelta
from fractions import Fraction
from random import Random

from settlement.domain.money import Rounding
from settlement.domain.payouts.sellers import BankAccount, Seller
from settlement.domain.settling.contracts import (
    THE_BEGINNING,
    Contract,
    Fee,
    MethodFee,
    MonthlyFee,
    Terms,
    Tier,
)
from settlement.domain.settling.promotions import Promotion
from settlement.domain.settling.schedule import Schedule
from tests.simulation.tally import Deal, Item, Tally

SELLERS = "s-1", "s-2", "s-3"
LATE_SIGNER = SELLERS[-1]  # sells before its contract is loaded
CYCLES = {"daily": {}, "weekly": {"weekday": "fri"}, "monthly": {"days": (15, 31)}}


def new_tally(random, today, orders):
    deals = {
        seller: Deal(
            fee=random.choice((0, 35, 100, 127)),
            later_fee=random.choice((33, 150)),
            later_from=today + timedelta(random.randint(1, 10)),
            fixed_fee=random.choice((0, 0, 300)),
            on_discounted=random.random() < 0.5,
            rounding=random.choice(("down", "nearest", "up")),
            vat=random.choice(("on_top", "included", "none")),
            reserve=random.choice((0, 0, 100, 305)),
            reserve_days=random.choice((0, 2, 30)),
            cycle=random.choice(("daily", "daily", "daily", "weekly", "monthly")),
            lag_days=random.choice((0, 0, 1, 2)),
            withholding=random.random() < 0.3,
            account_number=f"11000000{number}",
        )
        for number, seller in enumerate(SELLERS)
    }
    deals = {seller: with_further_terms(deal, today, seller) for seller, deal in deals.items()}
    return Tally(deals, {"plenty": 3 * orders, "scarce": orders // 6})


def with_further_terms(deal, today, seller):
    random = Random(repr(deal))  # its own, so that a seed's shoppers and faults do not depend on these
    first = today + timedelta(random.randint(0, 3))
    return deal._replace(
        fee_cap=random.choice((None, None, 5_000)),
        payment_fee=random.choice((0, 15, 30)),
        payment_fee_kept=random.random() < 0.5,
        promotion=random.choice((None, (50, first, first + timedelta(random.randint(0, 5))))),
        transfer_fee=random.choice((None, 8, 8)),
        tier=random.choice((None, None, (20, random.choice((50_000, 500_000))))),
        monthly_fee=random.choice((0, 0, 3_333)) * (seller != LATE_SIGNER),
    )


def some_items(random, *, stocked):
    items = []
    for line in range(random.choice((1, 1, 1, 1, 2, 3))):
        amount = random.randrange(200, random.choice((1_000, 200_000)))
        discounts = [random.randrange(amount // 5) for _ in range(2)] if random.random() < 0.3 else (0, 0)
        sku = random.choice(("plenty", "scarce")) if stocked and random.random() < 0.25 else None
        quantity = random.randint(1, 2) if sku else 1
        waits = stocked and random.random() < 0.15
        items.append(Item(str(line + 1), random.choice(SELLERS), amount, *discounts, sku, quantity, waits))
    return [with_tenders(item) for item in items]


def with_tenders(item):
    random = Random(repr(item))
    prepaid = random.randrange(item.amount // 2) if random.random() < 0.3 else 0
    return item._replace(prepaid=prepaid, payment_method=random.choice(("card", "card", "transfer")))


def return_shipping_on(amount):
    return amount // 10 if amount % 4 == 0 else 0


def seller_of(seller_id, deal):
    account = BankAccount("004", deal.account_number, seller_id)
    return Seller(seller_id=seller_id, name=seller_id, account=account, withholding=deal.withholding)


def contracts_of(seller_id, deal):
    on_refund = "kept" if deal.payment_fee_kept else "returned"
    payment = Fee(
        name="payment",
        rate=Fraction(deal.payment_fee, 1000),
        base="paid",
        vat="on_top",
        on_refund=on_refund,
        by_method=tuple(
            MethodFee(method=method, rate=Fraction(deal.transfer_fee, 1000))
            for method in ("bank_transfer", "virtual_account")
            if deal.transfer_fee
        ),
    )
    promotions = [
        Promotion(
            name=seller_id,
            currency="KRW",
            sellers=(seller_id,),
            fee_rate=Fraction(rate, 1000),
            effective_from=first,
            until=last,
        )
        for rate, first, last in filter(None, [deal.promotion])
    ]
    return promotions + [
        Contract(
            name=seller_id,
            currency="KRW",
            seller_id=seller_id,
            effective_from=since,
            terms=Terms(
                fee_rate=Fraction(fee, 1000),
                fee_fixed=deal.fixed_fee,
                fee_max=deal.fee_cap,
                fees=(payment,) if deal.payment_fee else (),
                tiers=(Tier(deal.tier[1], Fraction(deal.tier[0], 1000)),) if deal.tier else (),
                monthly_fees=(MonthlyFee("store", deal.monthly_fee, 1),) if deal.monthly_fee else (),
                fee_base="discounted" if deal.on_discounted else "gross",
                fee_rounding=Rounding(deal.rounding),
                vat=deal.vat,
                reserve_rate=Fraction(deal.reserve, 1000),
                reserve_days=deal.reserve_days,
                schedule=Schedule(cycle=deal.cycle, lag_days=deal.lag_days, **CYCLES[deal.cycle]),
            ),
        )
        for since, fee in ((THE_BEGINNING, deal.fee), (deal.later_from, deal.later_fee))
    ]
