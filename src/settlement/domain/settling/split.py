"""How a sale's amount is divided, and what a refund gives back."""

from operator import add, sub
from typing import NamedTuple, Protocol

from settlement.domain.money import divide
from settlement.domain.settling.contracts import Fee, FeeBase, Terms, Vat
from settlement.domain.settling.fee_lines import FeeLine, added_up, with_commission
from settlement.domain.settling.methods import PREPAID_METHOD


class Priced(Protocol):
    """The part of a sale that its split depends on."""

    @property
    def amount(self) -> int: ...
    @property
    def seller_discount(self) -> int: ...
    @property
    def platform_discount(self) -> int: ...
    @property
    def prepaid(self) -> int: ...
    @property
    def category(self) -> str | None: ...
    @property
    def payment_method(self) -> str | None: ...


class Split(NamedTuple):
    """Always `gross = seller_discount + platform_fee + tax + reserve + seller_amount`."""

    gross: int = 0
    seller_discount: int = 0
    platform_discount: int = 0
    platform_fee: int = 0
    tax: int = 0
    reserve: int = 0
    seller_amount: int = 0
    prepaid: int = 0  # the part of what the buyer paid that did not go through the gateway
    return_shipping: int = 0  # kept back from refunds, and part of `gross` and of `seller_amount`
    further: tuple[FeeLine, ...] = ()  # the part of `platform_fee` and `tax` that is not commission

    @property
    def parts(self) -> tuple[int, ...]:
        return self[:-1]

    @property
    def fees(self) -> tuple[FeeLine, ...]:
        return with_commission(self.platform_fee, self.tax, self.further)

    @property
    def goods(self) -> int:
        return self.gross - self.return_shipping

    @property
    def buyer_paid(self) -> int:
        return self.gross - self.seller_discount - self.platform_discount

    @property
    def through_gateway(self) -> int:
        return self.buyer_paid - self.prepaid

    def plus(self, other: "Split") -> "Split":
        further = added_up(self.further + other.further) if other.further else self.further
        return Split._make((*map(add, self[:-1], other), further))

    def less(self, other: "Split") -> "Split":
        further = self.further
        if other.further:
            further = added_up((*further, *map(FeeLine.negated, other.further)))
        return Split._make((*map(sub, self[:-1], other), further))


NOTHING = Split()
PARTS = Split._fields[:-1]

# A fee, and its amount on one sale as the contract states it, which may include VAT.
Charge = tuple[Fee, int]


def split_sale(sale: Priced, terms: Terms) -> Split:
    return _whole(sale, terms, charges_on(sale, terms))


def left_after_refunds(sale: Priced, terms: Terms, refunded: int) -> Split:
    """What stands of a sale once `refunded` of it is given back, before `tenders` says in what form.

    Every later row is the difference between two of these. Rounding therefore never builds up,
    and a full refund returns exactly what is not kept, in any number of steps.
    """
    charges = charges_on(sale, terms)
    whole = _whole(sale, terms, charges)
    if not refunded:
        return whole
    returned = [(fee, fee_returned(sale, terms, (fee, amount), refunded)) for fee, amount in charges]
    platform_fee, tax, further = _with_vat(returned, terms)
    seller_discount, platform_discount = discounts_returned(sale, refunded)
    reserve = whole.reserve * refunded // sale.amount
    seller_amount = refunded - seller_discount - platform_fee - tax - reserve
    return whole.less(
        Split(
            refunded,
            seller_discount,
            platform_discount,
            platform_fee,
            tax,
            reserve,
            seller_amount,
            0,
            0,
            further,
        )
    )


def _whole(sale: Priced, terms: Terms, charges: list[Charge]) -> Split:
    platform_fee, tax, further = _with_vat(charges, terms)
    gross, sellers = sale.amount, sale.seller_discount
    net = gross - sellers - platform_fee - tax
    held, of = terms.reserve_rate.as_integer_ratio()
    reserve = net * held // of if net > 0 else 0
    return Split(
        gross,
        sellers,
        sale.platform_discount,
        platform_fee,
        tax,
        reserve,
        net - reserve,
        sale.prepaid,
        0,
        further,
    )


def _with_vat(charges: list[Charge], terms: Terms) -> tuple[int, int, tuple[FeeLine, ...]]:
    """The revenue and the VAT of them all, and the lines of those after the commission."""
    platform_fee, tax = divide_fee(charges[0][1], terms)
    further = []
    for fee, stated in charges[1:]:
        if stated:
            amount, vat = divide_fee(stated, terms, fee.vat)
            platform_fee, tax = platform_fee + amount, tax + vat
            further.append(FeeLine(fee.name, amount, vat))
    further.sort()
    return platform_fee, tax, tuple(further)


def discounts_returned(sale: Priced, refunded: int) -> tuple[int, int]:
    """The seller's and the platform's discounts that go back with `refunded` of the amount."""
    both = sale.seller_discount + sale.platform_discount
    returned = both * refunded // sale.amount
    platforms = returned * sale.platform_discount // both if both else 0
    return returned - platforms, platforms


def fee_returned(sale: Priced, terms: Terms, charge: Charge, refunded: int) -> int:
    fee, amount = charge
    if fee.on_refund == "kept" or not refunded:
        return 0
    return divide(amount * refunded, sale.amount, terms.fee_rounding)


def paid_for(sale: Priced, amount: int) -> int:
    """What the buyer paid for so much of it, in either tender."""
    return amount - sum(discounts_returned(sale, amount)) if amount else 0


def paid_through_gateway(sale: Priced) -> int:
    return sale.amount - sale.seller_discount - sale.platform_discount - sale.prepaid


def base_of(sale: Priced, base: FeeBase) -> int:
    if base == "gross":
        return sale.amount
    return sale.amount - sale.seller_discount if base == "discounted" else paid_through_gateway(sale)


def _bears(sale: Priced, fee: Fee) -> bool:
    """A gift bears no fee, which no refund could return. Nor does a payment that was never made."""
    return bool(paid_through_gateway(sale) if fee.base == "paid" else sale.amount)


def fees_on(sale: Priced, terms: Terms) -> tuple[Fee, ...]:
    """The commission first, and each at its price for this sale. Raises `Invalid` if one has none."""
    fees = terms.fees_for(sale.category)
    if not terms.goes_by_method:
        return fees
    wholly_prepaid = sale.prepaid and not paid_through_gateway(sale)
    method = sale.payment_method or (PREPAID_METHOD if wholly_prepaid else None)
    return tuple([fee.for_method(method) if fee.by_method and _bears(sale, fee) else fee for fee in fees])


def by_rate(sale: Priced, terms: Terms, fee: Fee) -> int:
    """Before any floor or cap."""
    taken, of = fee.rate.as_integer_ratio()
    if not taken:
        return fee.fixed
    return divide(base_of(sale, fee.base) * taken, of, terms.fee_rounding) + fee.fixed


def charges_on(sale: Priced, terms: Terms) -> list[Charge]:
    charges = []
    for fee in fees_on(sale, terms):
        if not _bears(sale, fee):
            amount = 0
        elif (amount := by_rate(sale, terms, fee)) < fee.min:
            amount = fee.min
        elif fee.max is not None and amount > fee.max:
            amount = fee.max
        charges.append((fee, amount))
    return _within_sale(sale, terms, charges) if terms.cap_fees_at_sale else charges


def _within_sale(sale: Priced, terms: Terms, charges: list[Charge]) -> list[Charge]:
    """Each in turn takes no more, with its VAT, than those before it have left to the seller."""
    left, capped = sale.amount - sale.seller_discount, []
    for fee, amount in charges:
        if sum(divide_fee(amount, terms, fee.vat)) > left:
            amount = left
            if (fee.vat or terms.vat) == "on_top":
                amount = left // (1 + terms.vat_rate)
                amount += sum(divide_fee(amount + 1, terms, fee.vat)) <= left  # VAT may round down
        left -= sum(divide_fee(amount, terms, fee.vat))
        capped.append((fee, amount))
    return capped


def divide_fee(fee: int, terms: Terms, own_vat: Vat | None = None) -> tuple[int, int]:
    """The platform's revenue and the VAT on it."""
    vat = own_vat or terms.vat
    if vat == "none":
        return fee, 0
    taxed, of = terms.vat_rate.as_integer_ratio()
    if vat == "on_top":
        return fee, divide(fee * taxed, of, terms.vat_rounding)
    tax = divide(fee * taxed, of + taxed, terms.vat_rounding)
    return fee - tax, tax
