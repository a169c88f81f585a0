from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from settlement.adapters.postgres.database import array_of, as_json
from settlement.adapters.postgres.reconciliation.expected import DEPOSITS, SELLER_PAYOUTS
from settlement.adapters.postgres.store import Store
from settlement.domain.money import Money
from settlement.domain.reconciliation.bank_matching import DAYS_LATE, Match
from settlement.domain.reconciliation.discrepancies import Evidence, Kind, Mismatch, Subject
from settlement.domain.reconciliation.statements import BankLine, Statement
from settlement.domain.reconciliation.transfers import OpenLine, Transfer

# Transfers are looked for from this long before the first statement.
_LOOK_BACK = timedelta(days=90)
_TYPES = ("int4", "int8", "timestamptz", "date", "text", "text", "int8", "bool")
_LINE_COLUMNS = {"statement_id": "int4"} | dict(zip(BankLine._fields, _TYPES, strict=True))
_LINES = """
    select l.id, currency, amount, booked_at, day, trim(description || ' ' || reference) as text,
        name || ', line ' || line as place, reversal
    from bank_lines l join bank_statements s on s.id = statement_id
"""


class PostgresBankStatements(Store):
    def overlapping(self, statement: Statement) -> list[Statement]:
        days = [line.day for line in statement.lines]
        rows = self.tx.rows(
            f"""
            select {", ".join(BankLine._fields)}, s.* from bank_lines join bank_statements s on s.id = statement_id
            where (account, currency) = (%(account)s, %(currency)s) and day between %(first)s and %(last)s
            """,
            account=statement.account,
            currency=statement.currency,
            first=min(days, default=statement.first_day),
            last=max(days, default=statement.last_day),
        )
        lines: dict[int, list[BankLine]] = defaultdict(list)
        for row in rows:
            lines[row.id].append(BankLine(*row[: len(BankLine._fields)]))
        return [
            Statement(
                account=row.account,
                currency=row.currency,
                first_day=row.first_day,
                last_day=row.last_day,
                opening=None if row.opening is None else Money(row.opening, row.currency),
                closing=None if row.closing is None else Money(row.closing, row.closing_currency),
                lines=lines[id],
            )
            for id, row in {row.id: row for row in rows}.items()
        ]

    def add(self, name: str, statement: Statement, lines: Sequence[BankLine], actor: str) -> None:
        opening, closing = statement.opening, statement.closing
        id = self.tx.value(
            """
            insert into bank_statements (
                name, account, currency, first_day, last_day, opening, closing, closing_currency, imported_by, imported_at
            ) values (
                %(name)s, %(account)s, %(currency)s, %(first)s, %(last)s, %(opening)s, %(closing)s, %(closed_in)s,
                %(actor)s, %(now)s
            ) returning id
            """,
            name=name,
            account=statement.account,
            currency=statement.currency,
            first=statement.first_day,
            last=statement.last_day,
            opening=opening and opening.amount,
            closing=closing and closing.amount,
            closed_in=closing and closing.currency,
            actor=actor,
            now=self.clock.now(),
        )
        self.tx.copy("bank_lines", _LINE_COLUMNS, ((id, *line) for line in lines))

    def covered_days(self) -> set[tuple[str, date]]:
        spans = self.tx.rows("select distinct currency, first_day, last_day from bank_statements")
        return {(c, first + timedelta(n)) for c, first, last in spans for n in range((last - first).days + 1)}

    def open_lines(self) -> list[OpenLine]:
        unmatched = "not exists (select from bank_matches where line_id = l.id)"
        return [_line(row) for row in self.tx.rows(f"{_LINES} where {unmatched} order by booked_at, l.id")]

    def expected(self, lines: Sequence[OpenLine], gateway_names: Sequence[str]) -> list[Transfer]:
        first_day = self.tx.value(
            "select least(min(first_day), (select min(day) from bank_lines)) from bank_statements"
        )
        since, zone = self.clock.start_of(first_day - _LOOK_BACK), self.clock.zone.key
        payouts = self.tx.rows(
            f"{SELLER_PAYOUTS} order by key",
            since=since,
            zone=zone,
            payout_ids="{" + ",".join({id for line in lines for id in line.payout_ids}) + "}",
            amounts=array_of({abs(line.amount) for line in lines}),
        )
        deposits = self.tx.rows(f"{DEPOSITS} order by day, key", since=since, zone=zone)
        return [
            *(_transfer(row, Subject.PAYOUT, [name for name in row.known_as if name]) for row in payouts),
            *(
                _transfer(row, Subject.DEPOSIT, [*gateway_names, *_if_telling(row.reference)])
                for row in deposits
            ),
        ]

    def record(self, matches: Sequence[Match], actor: str) -> None:
        rows = [
            {"transfer": single.key, "line_id": line.id, "amount": single.amount}
            for line, transfer in matches
            for single in transfer.singles
        ]
        self.tx.execute(
            """
            insert into bank_matches select *, %(actor)s, %(now)s
            from json_to_recordset(%(rows)s) m(transfer text, line_id bigint, amount bigint)
            """,
            rows=as_json(rows),
            actor=actor,
            now=self.clock.now(),
        )

    def matches_near(self, lines: Sequence[OpenLine]) -> dict[int, list[Match]]:
        rows = self.tx.rows(
            f"""
            select o.id as open_id, twin.* from ({_LINES}) o, lateral (
                select l.*, transfer, (select seller_id from payouts where payout_id = split_part(transfer, '/', 2))
                from ({_LINES}) l, lateral (select min(transfer) as transfer from bank_matches where line_id = l.id) m
                where (l.amount, l.currency) = (o.amount, o.currency) and transfer is not null
                    and l.day between o.day - {DAYS_LATE} and o.day + {DAYS_LATE}
                order by l.text <> o.text, abs(l.day - o.day), l.id limit 3
            ) twin
            where o.id = any(%(ids)s::bigint[])
                and o.amount in (select amount from bank_lines where id in (select line_id from bank_matches))
            """,
            ids=array_of([line.id for line in lines]),
        )
        near: dict[int, list[Match]] = defaultdict(list)
        for row in rows:
            facts = {
                "currency": row.currency,
                "amount": row.amount,
                "day": row.day,
                "seller_id": row.seller_id,
            }
            transfer = Transfer(
                key=row.transfer, subject=_subject(row.transfer), due=True, seen=True, **facts
            )
            near[row.open_id].append(Match(_line(row), transfer))
        return near

    def uneven_matches(self) -> list[Mismatch]:
        rows = self.tx.rows(
            f"""
            select l.*, transfer, matched from ({_LINES}) l join (
                select line_id, min(transfer) as transfer, sum(amount)::bigint as matched from bank_matches group by 1
            ) m on line_id = l.id and matched <> l.amount
            """
        )
        return [
            Mismatch(
                key=f"bank_line/{row.id}/rest",
                kind=Kind.AMOUNT_DIFFERS,
                subject=_subject(row.transfer),
                currency=row.currency,
                ours=abs(row.matched),
                theirs=abs(row.amount),
                occurred_on=row.day,
                detail=f"It was matched by hand with {row.transfer}, which is for another amount.",
                our_evidence=[Evidence(_subject(row.transfer), row.matched, row.day, row.transfer)],
                their_evidence=[_line(row).evidence],
            )
            for row in rows
        ]


def _if_telling(payout_id: str) -> list[str]:
    """A batch number such as 12 would be found in any text."""
    return [payout_id] if len(payout_id) >= 8 else []


def _subject(key: str) -> Subject:
    return Subject.PAYOUT if key.startswith("payout/") else Subject.DEPOSIT


def _line(row: Any) -> OpenLine:
    return OpenLine(**{name: getattr(row, name) for name in OpenLine.__dataclass_fields__})


def _transfer(row: Any, subject: Subject, names: Sequence[str]) -> Transfer:
    given = {name: value for name, value in row._mapping.items() if name in Transfer.__dataclass_fields__}
    return Transfer(subject=subject, names=names, **given)
