"""Whether the money that the platform holds for others is there, by the word of those who keep it."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from settlement.domain.accounting.evidence import FRESH_FOR, NO_STATEMENT
from settlement.domain.checks import Verdict
from settlement.domain.errors import Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.payouts import PayoutStatus
from settlement.domain.reconciliation.bank_accounts import AccountPosition, Doubt

# A transfer that no statement has shown by then is a discrepancy's business, and no movement to come.
TRANSFER_AWAITED = timedelta(days=45)


class Obligations(NamedTuple):
    currency: str
    sellers: int = 0  # payable and reserve, of the sellers who are owed anything
    in_transit: int = 0
    buyers: int = 0
    # One seller's debt is no money with which to pay another, so it is shown and never counted.
    sellers_in_debt: int = 0


class UnseenTransfer(NamedTuple):
    """A payout whose debit is on no statement with balances or, if it came back, whose credit is on none at all."""

    currency: str
    amount: int
    status: PayoutStatus
    by_bank: bool  # otherwise it is drawn on a rail's own balance
    sent_on: date
    returned_on: date | None = None
    debit_seen: bool = False
    lookalike: bool = False  # a statement has an unexplained debit of this amount since


class Holdings(NamedTuple):
    """What others say that they keep for us in one currency."""

    accounts: Sequence[AccountPosition] = ()
    rails: int | None = None  # None if no rail keeps a balance in it
    silent_rails: Sequence[str] = ()
    gateways: int = 0  # what cannot be in those balances yet
    disputed: int = 0  # the size of the open discrepancies, such as a credit that may be a seller's return


class Cover(NamedTuple):
    day: date
    currency: str
    verdict: Verdict
    detail: str  # empty if it holds
    sellers: int
    in_transit: int
    buyers: int
    sellers_in_debt: int
    bank: int | None  # the closing balances and our movements since; None if there is no balance
    gateways: int
    rails: int | None = None
    bank_closing: int | None = None
    bank_day: date | None = None  # of the oldest of the closing balances

    @property
    def movements(self) -> int | None:
        return None if self.bank is None or self.bank_closing is None else self.bank - self.bank_closing

    @property
    def owed(self) -> int:
        return self.sellers + self.in_transit + self.buyers

    @property
    def held(self) -> int | None:
        if self.bank is None and self.rails is None:
            return None
        return (self.bank or 0) + (self.rails or 0) + self.gateways

    @property
    def surplus(self) -> int | None:
        return None if self.held is None else self.held - self.owed

    @property
    def short(self) -> bool | None:
        return None if self.surplus is None else self.surplus < 0


class _Effect(NamedTuple):
    """What a transfer adds to the balances that we were given, and how far that could be wrong."""

    amount: int = 0
    may_be_less: int = 0
    may_be_more: int = 0


def assess_cover(
    today: date, owed: Obligations, holdings: Holdings, transfers: Sequence[UnseenTransfer]
) -> Cover:
    """It holds, or fails, only if it does so whichever way each doubtful transfer went."""
    accounts = [account for account in holdings.accounts if account.closed_on]
    closing = sum(account.closing or 0 for account in accounts) if accounts else None
    closed_on = min((account.closed_on for account in accounts if account.closed_on), default=None)
    shown_from = max((account.proved[-1][0] for account in accounts if account.proved), default=closed_on)
    effects = [_effect(transfer, shown_from, closed_on) for transfer in transfers]
    moved, less, more = (sum(column) for column in zip(_Effect(), *effects, strict=True))
    cover = Cover(
        day=today,
        verdict=Verdict.HOLDS,
        detail="",
        bank=None if closing is None else closing + moved,
        gateways=holdings.gateways,
        rails=holdings.rails,
        bank_closing=closing,
        bank_day=closed_on,
        **owed._asdict(),
    )
    missing, surplus = next(_missing(cover, holdings, transfers), ""), cover.surplus
    if missing or surplus is None:
        return cover._replace(verdict=Verdict.NOT_PROVED, detail=missing or NO_STATEMENT)
    if surplus + more < 0:
        detail = Phrase(
            "the money held is {amount} short of what is owed", amount=Money(-surplus, cover.currency)
        )
        return cover._replace(verdict=Verdict.FAILS, detail=detail)
    if surplus - less < 0:
        detail = Phrase(
            "it depends on transfers of {amount} that no statement shows: upload statements for their days",
            amount=Money(less + more, cover.currency),
        )
        return cover._replace(verdict=Verdict.NOT_PROVED, detail=detail)
    if surplus - less - holdings.disputed < 0:
        disputed = Money(holdings.disputed, cover.currency)
        detail = Phrase("it depends on open discrepancies of {amount}: decide them", amount=disputed)
        return cover._replace(verdict=Verdict.NOT_PROVED, detail=detail)
    return cover


def _missing(cover: Cover, holdings: Holdings, transfers: Sequence[UnseenTransfer]) -> Iterator[str]:
    for rail in holdings.silent_rails:
        yield Phrase("the rail {rail} did not give its balance", rail=rail)
    if not holdings.accounts and (cover.short or any(transfer.by_bank for transfer in transfers)):
        yield NO_STATEMENT
    for each in holdings.accounts:
        if each.doubt:
            yield _doubt(each.doubt, each.account)
        elif each.closed_on and cover.day - each.closed_on > FRESH_FOR and (cover.owed or transfers):
            yield Phrase(
                "the latest balance of account {account} is of {day}: upload a later statement",
                account=each.account,
                day=each.closed_on,
            )


def _doubt(doubt: Doubt, id: str) -> Phrase:
    match doubt:
        case "no_balances":
            return Phrase("the latest statement of account {id} has no balances: upload one that has", id=id)
        case "out_of_balance":
            return Phrase("a statement of account {id} does not balance: upload it whole", id=id)
        case "out_of_sequence":
            return Phrase(
                "a statement of account {id} does not open where the one before closed: upload the days between",
                id=id,
            )


def _effect(transfer: UnseenTransfer, shown_from: date | None, closed_on: date | None) -> _Effect:
    """The statements show every line from `shown_from` to `closed_on`, and not this transfer's."""
    amount = transfer.amount
    if not transfer.by_bank:  # while it is owed, the rail may have taken it off its balance already
        return _Effect(may_be_more=amount)
    if shown_from is None or closed_on is None:
        return _Effect()
    maybe_earlier = transfer.sent_on < shown_from
    if transfer.status is PayoutStatus.SENT:  # it is still counted as owed
        return _Effect(may_be_more=amount * maybe_earlier)
    if transfer.returned_on:
        # Only the bank's credit proves a return. One marked before the closing day should have had it.
        left = transfer.debit_seen or maybe_earlier
        if not left or transfer.returned_on < closed_on:
            return _Effect()
        return _Effect(amount, may_be_less=amount)
    if maybe_earlier:  # it may have come back before they begin, and then it is in the balance and owed
        return _Effect(may_be_less=amount)
    if transfer.debit_seen:
        return _Effect()
    if transfer.lookalike:
        return _Effect(may_be_less=amount)
    return _Effect(-amount)
