"""Our bank accounts, and the statements of each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from operator import attrgetter
from typing import Any

from sqlalchemy import select

from settlement.adapters.postgres.reconciliation.shared_sql import ReconcilingStore
from settlement.adapters.postgres.records import fields_of, record_of, values_of
from settlement.adapters.postgres.tables import bank_accounts, bank_statements
from settlement.domain.fields import MAX_AHEAD
from settlement.domain.money import Money
from settlement.domain.reconciliation.bank_accounts import AccountHistory, OwnAccount, StoredStatement
from settlement.domain.reconciliation.statements import BankLine, BankStatement

_TYPES = {
    "line": "int4",
    "amount": "int8",
    "booked_at": "timestamptz",
    "day": "date",
    "balance": "int8",
    "reversal": "bool",
}
_LINE_COLUMNS = {f: _TYPES.get(f, "text") for f in fields_of(BankLine) if f not in ("id", "payout_id")}
_STATEMENTS = select(bank_statements).order_by(bank_statements.c.id)
_REPEAT_COLUMNS = {"line_id": "int8", "statement_id": "int4", "line": "int4", "quotes": "text"}
_AS_STATED = {name: _LINE_COLUMNS[name] for name in ("description", "reference", "balance", "booked_at")}
# Lines that only one statement has are never an overlap, so their sum is not needed.
_GROUPS_OF_LINES = """
    select statements, sum(amount) as amount from (
        select l.statement_id || array_agg(r.statement_id order by r.statement_id) as statements, amount
        from bank_line_repeats r join bank_lines l on l.id = line_id where r.statement_id <> l.statement_id group by l.id
    ) repeated group by 1
    union all
    select array[id], 0 from bank_statements s where exists (
        select from bank_lines l
        where statement_id = s.id and not exists (select from bank_line_repeats where line_id = l.id and statement_id <> s.id)
    )
"""


class PostgresBankAccounts(ReconcilingStore):
    def accounts(self) -> list[OwnAccount]:
        decrypt = self.tx.cipher.decrypt
        return [replace(a, fingerprints=list(map(decrypt, a.fingerprints))) for a in self._stored_accounts()]

    def _stored_accounts(self) -> list[OwnAccount]:
        """Balances and cover need no key, and no fingerprints."""
        return self.tx.records(OwnAccount, select(bank_accounts).order_by(bank_accounts.c.id))

    def save_account(self, account: OwnAccount) -> OwnAccount:
        values = values_of(account) | {
            "fingerprints": list(map(self.tx.cipher.encrypt, account.fingerprints))
        }
        id = values.pop("id")
        write = bank_accounts.update().filter_by(id=id) if id else bank_accounts.insert()
        return replace(account, id=self.tx.value(write.values(values).returning(bank_accounts.c.id)))

    def histories(self) -> list[AccountHistory]:
        groups: dict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
        for group in self.tx.rows(_GROUPS_OF_LINES):
            for id in group.statements:
                groups[id][tuple(group.statements)] = int(group.amount)
        statements: dict[int, list[StoredStatement]] = defaultdict(list)
        for row in self.tx.rows(
            _STATEMENTS.where(bank_statements.c.last_day <= self.clock.today() + MAX_AHEAD)
        ):
            more = {
                "fingerprint": row.account,
                "imported_on": self.clock.day_of(row.imported_at),
                **_ends(row),
            }
            statements[row.account_id].append(
                record_of(StoredStatement, row._mapping, groups=groups[row.id], **more)
            )
        return [AccountHistory(account, statements[account.id]) for account in self._stored_accounts()]

    def overlapping(self, account: OwnAccount, statement: BankStatement) -> list[BankStatement]:
        days = [statement.first_day, statement.last_day, *(line.day for line in statement.lines)]
        return list(self.statements_between(account, min(days), max(days)).values())

    def statements_between(self, account: OwnAccount, first: date, last: date) -> dict[int, BankStatement]:
        """By id, with their lines of those days."""
        given = {"account": account.id, "first": first, "last": last}
        rows = self.tx.rows(
            f"""
            select l.id, {", ".join(_LINE_COLUMNS)},
                array(select l.statement_id union select statement_id from bank_line_repeats where line_id = l.id) as shown_by,
                (
                    select min(split_part(transfer, '/', 2)) from bank_matches
                    where line_id = l.id and starts_with(transfer, 'payout/')
                ) as payout_id
            from bank_lines l join bank_statements s on s.id = statement_id
            where account_id = %(account)s and day between %(first)s and %(last)s order by l.id
            """,
            **given,
        )
        lines: dict[int, list[BankLine]] = defaultdict(list)
        for row in rows:
            line = self._line(row)
            for id in row.shown_by:
                lines[id].append(line)
        c = bank_statements.c
        of_those_days = (c.account_id == account.id) & (c.first_day <= last) & (c.last_day >= first)
        return {
            row.id: record_of(
                BankStatement, row._mapping, lines=lines[row.id], account_ending="", **_ends(row)
            )
            for row in self.tx.rows(_STATEMENTS.where(c.id.in_(lines) | of_those_days))
        }

    def _line(self, row: Any) -> BankLine:
        line = _with_text(record_of(BankLine, row._mapping), self.tx.cipher.decrypt)
        return line._replace(booked_at=line.booked_at.astimezone(self.clock.zone))

    def _as_stored(self, line: BankLine) -> BankLine:
        """A line without a time is stored at our own midnight, by which it is known to have none."""
        booked_at = line.booked_at if line.timed else self.clock.start_of(line.day)
        return _with_text(line._replace(booked_at=booked_at), self.tx.cipher.encrypt)

    def add(
        self,
        import_id: int,
        name: str,
        account: OwnAccount,
        statement: BankStatement,
        repeats: Mapping[int, Sequence[int]],
        actor: str,
    ) -> None:
        opening, closing = statement.opening, statement.closing
        values = {
            "import_id": import_id,
            "name": name,
            "account": self.tx.cipher.keyed_hash(statement.account),
            "account_id": account.id,
            "currency": statement.currency,
            "first_day": statement.first_day,
            "last_day": statement.last_day,
            "opening": opening.amount if opening else None,
            "closing": closing.amount if closing else None,
            "closing_currency": closing.currency if closing else None,
            "moved": statement.moved,
            "balances": statement.balances,
            "imported_by": actor,
            "imported_at": self.clock.now(),
        }
        id = self.tx.value(bank_statements.insert().values(values).returning(bank_statements.c.id))
        new = [self._as_stored(line) for at, line in enumerate(statement.lines) if at not in repeats]
        rows = ((id, *(getattr(line, column) for column in _LINE_COLUMNS)) for line in new)
        self.tx.copy("bank_lines", {"statement_id": "int4"} | _LINE_COLUMNS, rows)
        quotes: dict[int, set[str]] = defaultdict(set)
        for at, line_ids in repeats.items():
            telling = len(line_ids) == 1 and statement.balances is not False
            for line_id in line_ids:
                quotes[line_id] |= statement.lines[at].quotes if telling else set()
        numbers = {line_id: statement.lines[at].line for at, ids in repeats.items() for line_id in ids}
        # What a file says of a sum is not true of its parts, nor the other way round.
        parts = Counter(repeats.values())
        stated = {
            ids[0]: attrgetter(*_AS_STATED)(self._as_stored(statement.lines[at]))
            for at, ids in repeats.items()
            if len(ids) == parts[ids] == 1
        }
        unstated = (None,) * len(_AS_STATED)
        repeated = (
            (line_id, id, numbers[line_id], " ".join(sorted(quoted)), *stated.get(line_id, unstated))
            for line_id, quoted in quotes.items()
        )
        self.tx.copy("bank_line_repeats", _REPEAT_COLUMNS | _AS_STATED, repeated)


def _with_text(line: BankLine, change: Callable[[str], str]) -> BankLine:
    return line._replace(description=change(line.description), reference=change(line.reference))


def _ends(row: Any) -> dict[str, Any]:
    return {
        "opening": None if row.opening is None else Money(row.opening, row.currency),
        "closing": None if row.closing is None else Money(row.closing, row.closing_currency),
    }
