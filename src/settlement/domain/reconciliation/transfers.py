"""What we expect to see on a bank statement, and the lines that are not yet known to be any of it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property

from settlement.domain.reconciliation.discrepancies import Evidence, Subject

MAX_DAYS_IN_A_DEPOSIT = 31
_PAYOUT_ID = re.compile(r"(?<![a-z])p\d{9}(?!\d)", re.IGNORECASE)
_RETURN_WORDS = re.compile(r"반환|반송|반려|불능|취소|return|revers|reject|retour|rück|storno")
_COMPANY_FORMS = re.compile(r"\((?:주|유)\)|주식회사|유한회사")


def squeezed(text: str) -> str:
    """Banks change a name's case, spaces and punctuation, and drop the form of a company."""
    letters = _COMPANY_FORMS.sub("", unicodedata.normalize("NFKC", text)).casefold()
    return "".join(filter(str.isalnum, letters))


@dataclass(frozen=True, kw_only=True)
class Transfer:
    key: str
    subject: Subject
    currency: str
    amount: int  # above zero for money in
    day: date  # when it was sent
    due: bool  # a statement that lacks it is at fault
    seller_id: str | None = None
    payout_id: str | None = None
    names: Sequence[str] = ()  # of the other party
    series: str | None = None  # transfers that the bank may show as one line share it
    booked: bool = True  # our books know that it has happened
    seen: bool = False  # some line has matched it
    parts: Sequence["Transfer"] = ()

    @property
    def is_return(self) -> bool:
        return self.subject is Subject.PAYOUT and self.amount > 0

    @property
    def singles(self) -> Sequence["Transfer"]:
        return self.parts or (self,)

    @property
    def evidence(self) -> Evidence:
        return Evidence("return" if self.is_return else self.subject, self.amount, self.day, self.key)


@dataclass(frozen=True, kw_only=True)
class OpenLine:
    id: int
    currency: str
    amount: int
    booked_at: datetime
    day: date
    text: str
    place: str
    reversal: bool

    @cached_property
    def words(self) -> str:
        return squeezed(self.text)

    @cached_property
    def payout_ids(self) -> set[str]:
        return {found.upper() for found in _PAYOUT_ID.findall(self.text)}

    @property
    def key(self) -> str:
        return f"bank_line/{self.id}"

    @property
    def says_returned(self) -> bool:
        return self.reversal or bool(_RETURN_WORDS.search(self.words))

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.text or "line", self.amount, self.day, self.place)

    def quoting(self, text: str) -> "OpenLine":
        return replace(self, text=text)


def combinations(transfers: Sequence[Transfer]) -> Iterator[Transfer]:
    """A payout run as one debit, and the charges of consecutive days as one deposit."""
    series: dict[tuple[str, str], list[Transfer]] = defaultdict(list)
    for transfer in sorted(transfers, key=lambda transfer: (transfer.day, transfer.key)):
        if transfer.series and not transfer.seen:
            series[transfer.series, transfer.currency].append(transfer)
    for (name, _), members in series.items():
        if members[0].subject is Subject.PAYOUT:
            due = [member for member in members if member.due]  # the bank may have refused the others
            groups = [members, due] if len(due) < len(members) else [members]
        else:
            starts = range(len(members))
            ends = (range(s + 2, min(s + MAX_DAYS_IN_A_DEPOSIT, len(members)) + 1) for s in starts)
            groups = [members[start:end] for start, later in zip(starts, ends, strict=True) for end in later]
        for parts in groups:
            if len(parts) > 1:
                last, amount = parts[-1], sum(part.amount for part in parts)
                key = name if last.seller_id else f"{parts[0].key}..{last.day}"
                names = () if last.seller_id else last.names
                yield replace(
                    last,
                    key=key,
                    amount=amount,
                    parts=parts,
                    due=False,
                    seller_id=None,
                    payout_id=None,
                    names=names,
                )
