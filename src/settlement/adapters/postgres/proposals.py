"""Proposals, each with its change and its effect as JSON. A list reads neither."""

from dataclasses import replace
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Select, Text, cast, func, insert, literal, select, update

from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import proposals
from settlement.domain.approval import ApprovalStatus, Review
from settlement.domain.errors import Phrase
from settlement.domain.ledger import Account, Balance
from settlement.domain.money import Money
from settlement.domain.proposals import Description, Effect, Proposal

C = TypeVar("C")

_LISTED = select(*(column for column in proposals.c if column.name not in ("change", "effect")))


class PostgresProposals(PostgresStore):
    def lock(self) -> None:
        self.wait_for_turn("proposals")

    def posted(self) -> tuple[Effect, date | None]:
        totals = """
            select account, seller_id, currency, sum(amount) as amount from postings
            where batch_id = %(id)s group by 1, 2, 3
        """
        first_day = "select min(business_day) from ledger_entries where batch_id = %(id)s"
        id = self.batch.id
        return Effect.of(self.tx.records(Balance, totals, id=id)), self.tx.value(first_day, id=id)

    def next_id(self) -> int:
        return int(self.tx.value(select(func.max(proposals.c.id))) or 0) + 1

    def add(self, proposal: Proposal, change: object, effect: Effect) -> None:
        row = values_of(proposal)
        said = row.pop("description")
        row |= values_of(row.pop("review")) | values_of(said)
        row |= {name: _stored(getattr(said, name)) for name in ("summary", "details", "warnings")}
        row |= {"change": _as_jsonb(change), "effect": [list(total) for total in effect.totals]}
        self.tx.execute(insert(proposals).values(row))

    def decide(self, proposal: Proposal) -> None:
        decided = {name: getattr(proposal.review, name) for name in ("status", "decided_by", "decided_at")}
        decided |= {"decision_reason": proposal.decision_reason, "replaced_by": proposal.replaced_by}
        self.tx.execute(update(proposals).filter_by(id=proposal.id).values(decided))

    def get(self, id: int) -> Proposal | None:
        return self._latest(proposals.c.id == id)

    def change(self, id: int, change_type: type[C]) -> C:
        stored = self.tx.value(select(cast(proposals.c.change, Text)).where(proposals.c.id == id))
        change: C = _codec(change_type).validate_json(stored)  # type: ignore[arg-type]
        return change

    def effect(self, id: int) -> Effect:
        stored = self.tx.value(select(proposals.c.effect).filter_by(id=id))
        return Effect.of(Balance(Account(account), *rest) for account, *rest in stored)

    def waiting_with(self, kind: str, change: object) -> Proposal | None:
        c = proposals.c
        return self._latest(
            c.status == ApprovalStatus.PROPOSED, c.kind == kind, c.change == _as_jsonb(change)
        )

    def latest_about(self, subject: str) -> Proposal | None:
        return self._latest(proposals.c.subject == subject)

    def page(
        self,
        after: int,
        limit: int,
        *,
        status: ApprovalStatus | None = None,
        kind: str | None = None,
        touching: date | None = None,
        newest_first: bool = False,
    ) -> list[Proposal]:
        c = proposals.c
        wanted = [
            (status, c.status == status),
            (kind, c.kind == kind),
            (touching, c.since <= (touching or date.max)),
            (after, c.id < after if newest_first else c.id > after),
        ]
        query = _LISTED.where(*(condition for given, condition in wanted if given))
        return self._select(query.order_by(c.id.desc() if newest_first else c.id).limit(limit))

    def _latest(self, *conditions: ColumnElement[bool]) -> Proposal | None:
        query = _LISTED.where(*conditions).order_by(proposals.c.id.desc()).limit(1)
        return next(iter(self._select(query)), None)

    def _select(self, query: Select[Any]) -> list[Proposal]:
        found = []
        for row in (each._mapping for each in self.tx.rows(query)):
            phrases = {name: _restored(row[name]) for name in ("summary", "details", "warnings")}
            said = replace(record_of(Description, row), **phrases)
            found.append(record_of(Proposal, row, description=said, review=record_of(Review, row)))
        return found


@cache
def _codec(change_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(change_type)


def _as_jsonb(change: object) -> ColumnElement[Any]:
    written = _codec(change.__class__).dump_json(change).decode()  # type: ignore[arg-type]
    return cast(literal(written), proposals.c.change.type)


def _stored(value: object) -> Any:
    """Phrases keep their templates, so that each reader gets them in their own language. This is a format."""
    match value:
        case Phrase():
            return {"phrase": value.template, "with": {name: _stored(v) for name, v in value.params.items()}}
        case Enum():
            return {"phrase": str(value), "with": {}}
        case tuple():
            return [_stored(each) for each in value]
        case Money():
            return {"amount": value.amount, "currency": value.currency}
        case Decimal():
            return {"decimal": str(value)}
        case date() if type(value) is date:
            return {"day": value.isoformat()}
    return value if isinstance(value, int) else str(value)


def _restored(stored: Any) -> Any:
    match stored:
        case {"phrase": template, "with": params}:
            return Phrase(template, **{name: _restored(value) for name, value in params.items()})
        case list():
            return tuple(map(_restored, stored))
        case {"amount": amount, "currency": currency}:
            return Money(amount, currency)
        case {"decimal": number}:
            return Decimal(number)
        case {"day": day}:
            return date.fromisoformat(day)
    return stored
