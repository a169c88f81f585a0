"""A change that needs a second person: what it would do, and where its proposal stands."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from hashlib import sha256
from typing import NamedTuple, Self

from settlement.domain.approval import Review
from settlement.domain.errors import Conflict, Phrase
from settlement.domain.ledger import SELLER_ACCOUNTS, Account, Balance, Entry


class SellerEffect(NamedTuple):
    """What is added to what a seller is owed, and to what is held back from it."""

    seller_id: str
    currency: str
    payable: int
    reserve: int


class AccountEffect(NamedTuple):
    account: Account
    currency: str
    amount: int  # a debit is positive


@dataclass(frozen=True)
class Effect:
    """What a change posts in all, by account, seller and currency."""

    totals: tuple[Balance, ...] = ()

    @classmethod
    def of(cls, parts: Iterable[Balance]) -> Self:
        sums: Counter[tuple[Account, str, str]] = Counter()
        for account, seller_id, currency, amount in parts:
            sums[account, seller_id, currency] += amount
        return cls(tuple(Balance(*place, amount) for place, amount in sorted(sums.items()) if amount))

    @classmethod
    def of_entries(cls, entries: Iterable[Entry]) -> Self:
        return cls.of(
            Balance(p.account, p.seller_id, entry.currency, p.amount)
            for entry in entries
            for p in entry.postings
        )

    @property
    def sellers(self) -> list[SellerEffect]:
        owed = {
            (s, c, account): -amount for account, s, c, amount in self.totals if account in SELLER_ACCOUNTS
        }
        return [
            SellerEffect(
                s, c, owed.get((s, c, Account.SELLER_PAYABLE), 0), owed.get((s, c, Account.SELLER_RESERVE), 0)
            )
            for s, c in sorted({place[:2] for place in owed})
        ]

    @property
    def accounts(self) -> list[AccountEffect]:
        merged = Effect.of(total._replace(seller_id="") for total in self.totals)
        return [AccountEffect(account, currency, amount) for account, _, currency, amount in merged.totals]


@dataclass(frozen=True)
class Description:
    """What a change is about, as things stand. A phrase's parameters are text, numbers, days, `Money` or phrases."""

    summary: Phrase  # one line, for lists
    subject: str = ""  # as in the audit log, such as `payout/P000012`; the console links to it
    version: str = (
        ""  # anything that changes whenever the subject does, in a way that the approver would mind
    )
    details: tuple[Phrase, ...] = ()  # a few dozen at most: sum up the rest
    warnings: tuple[str, ...] = ()
    since: date | None = None  # the earliest day that it concerns, if that is before the days of its entries

    def concerning(self, day: date | None) -> Self:
        return replace(self, since=min(filter(None, (self.since, day)), default=None))


@dataclass(frozen=True)
class Preview:
    kind: str
    description: Description
    effect: Effect

    @property
    def fingerprint(self) -> str:
        """By which somebody says which preview they saw."""
        said = self.description
        return sha256(repr((self.kind, said.summary, said.version, self.effect)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Proposal:
    """It is never changed, only decided, so its id stands for all that its approver saw."""

    id: int
    kind: str
    description: Description
    reason: str
    review: Review
    decision_reason: str = ""
    replaced_by: int | None = None

    @property
    def name(self) -> Phrase:
        return Phrase("proposal {id}", id=self.id)

    def stale(self) -> Conflict:
        return Conflict(
            "things have changed since proposal {id} was made, and it would no longer do what it says; "
            "propose the change again",
            code="proposal_stale",
            id=self.id,
        )


class Decision(NamedTuple):
    """Under which a change is applied, or given up."""

    proposal_id: int  # 0 in a preview
    actor: str  # who decides
    reason: str  # the proposer's in an approval, and the decider's in a rejection
    proposed_by: str
    on_record: Mapping[str, object] = {}  # what an audit record says of an approval, such as `self_approved`
