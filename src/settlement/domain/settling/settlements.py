"""Settlement rows, and the ledger postings that go with them."""

from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from settlement.domain.ledger import NO_SELLER, Account, Posting, without_zeros
from settlement.domain.settling.contracts import Terms
from settlement.domain.settling.fee_lines import FeeLine
from settlement.domain.settling.sales import Sale, SaleKey
from settlement.domain.settling.split import Split


class SettlementKind(StrEnum):
    SALE = "sale"
    REFUND = "refund"
    REFUND_REVERSAL = "refund_reversal"
    CORRECTION = "correction"
    SALE_REVERSAL = "sale_reversal"


SALE_KINDS = SettlementKind.SALE, SettlementKind.SALE_REVERSAL
# Every fee of every sale posts to these, and an enum is slow to look a member up.
_FEE_REVENUE, _VAT_PAYABLE = Account.FEE_REVENUE, Account.VAT_PAYABLE


class Settlement(NamedTuple):
    """One change to a sale's figures. `key`, `kind`, `reference` and `turn` are its natural key."""

    key: SaleKey
    kind: SettlementKind
    reference: str  # the refund's id or the correction's; empty for the sale itself
    step: int  # the order in which a sale's rows were applied
    currency: str
    split: Split
    settlement_date: date
    terms: Terms
    occurred_at: datetime
    turn: int = 0  # the sale's earlier rows of this kind and reference, which only an amendment gives


def fee_postings(line: FeeLine, seller_id: str) -> tuple[Posting, ...]:
    """Statements, invoices and the journal give a line to any fee that is posted so, on a sale or not."""
    name, amount, tax = line
    revenue = Posting(_FEE_REVENUE, -amount, seller_id, None, name)
    vat = Posting(_VAT_PAYABLE, -tax, seller_id, None, name)
    return (revenue, vat) if amount and tax else without_zeros(revenue, vat)


def postings_for(sale: Sale, split: Split, due_on: date, release_on: date | None) -> tuple[Posting, ...]:
    """With no `release_on`, the reserve is released already and counts as payable."""
    payable, reserve = split.seller_amount, split.reserve
    if release_on is None:
        payable, reserve = payable + reserve, 0
    seller = sale.seller_id
    postings = []
    if sale.origin.is_ours:  # the order has put both tenders into buyer funds
        if paid := split.buyer_paid:
            postings.append(Posting(Account.BUYER_FUNDS, paid, NO_SELLER, None))
    else:
        if paid := split.through_gateway:
            postings.append(Posting(Account.GATEWAY_RECEIVABLE, paid, NO_SELLER, None))
        if split.prepaid:
            postings.append(Posting(Account.PREPAID, split.prepaid, NO_SELLER, None))
    if split.platform_discount:
        postings.append(Posting(Account.DISCOUNT_EXPENSE, split.platform_discount, seller, None))
    commission, tax = split.platform_fee, split.tax
    for line in split.further:
        commission, tax = commission - line.amount, tax - line.tax
    if commission:
        postings.append(Posting(_FEE_REVENUE, -commission, seller, None))
    if tax:
        postings.append(Posting(_VAT_PAYABLE, -tax, seller, None))
    for line in split.further:
        postings += fee_postings(line, seller)
    if reserve:
        postings.append(Posting(Account.SELLER_RESERVE, -reserve, seller, release_on))
    if payable:
        postings.append(Posting(Account.SELLER_PAYABLE, -payable, seller, due_on))
    return tuple(postings)
