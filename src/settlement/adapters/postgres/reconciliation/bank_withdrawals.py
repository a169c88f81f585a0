"""Takes a file's statements out again, and undoes matches. A line that another statement also showed stays."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from operator import attrgetter
from typing import Any

from settlement.adapters.postgres.database import array_of
from settlement.adapters.postgres.reconciliation.bank_rejoining import PostgresBankRejoining
from settlement.adapters.postgres.reconciliation.shared_sql import LINE_KEY
from settlement.application.reconciliation.undoing_ports import MarkedPayout, StatementLines
from settlement.domain.payouts.references import quoted_references
from settlement.domain.reconciliation.bank_matching import DAYS_LATE_IF_UNDATED
from settlement.domain.reconciliation.discrepancies import Discrepancy
from settlement.domain.reconciliation.reports import GatewayPayout

_ITS_OWN = "(select id from bank_statements where import_id = %(id)s)"
_A_TRANSFER = "split_part(transfer, '/', 1) in ('payout', 'deposit', 'gateway_line')"
_SHOWN = """
    select id as line_id, statement_id from bank_lines union all select line_id, statement_id from bank_line_repeats
"""
_LINES = f"""
    select line_id, bool_and(import_id is not distinct from %(id)s) as lost,
        bool_or(balances is not false) and not bool_or(balances is not false and import_id is distinct from %(id)s)
            and exists (select from bank_matches where line_id = shown.line_id and {_A_TRANSFER}) as unproved
    from ({_SHOWN}) shown join bank_statements s on s.id = statement_id
    where line_id in (select line_id from ({_SHOWN}) shown where statement_id in {_ITS_OWN}) group by 1 order by 1
"""
# Each wording of the lines that it showed and that are matched with payouts, the line's own first.
_WORDINGS = f"""
    select line_id, statement_id in {_ITS_OWN} as withdrawn, description, reference, quotes
    from (
        select id as line_id, statement_id, description, reference, '' as quotes, 0 as place from bank_lines
        union all select line_id, statement_id, description, reference, quotes, statement_id from bank_line_repeats
    ) said
    where line_id in (select line_id from ({_SHOWN}) shown where statement_id in {_ITS_OWN})
        and line_id in (select line_id from bank_matches where starts_with(transfer, 'payout/'))
    order by line_id, place
"""
# At first a statement's repeats were not kept, so some of its rows may be any of an earlier one's lines.
_ENTANGLED = f"""
    select i.id from imports i
    where batch_id is not null and withdrawn_at is null and i.id > %(id)s and exists (
        select from bank_statements later, bank_statements s
        where later.import_id = i.id and s.import_id = %(id)s and later.account_id = s.account_id
            and later.first_day <= s.last_day and s.first_day <= later.last_day
    ) and rows > (
        select count(*) from ({_SHOWN}) shown join bank_statements s on s.id = statement_id where import_id = i.id
    )
    order by 1 limit 1
"""
_OF_PAYOUTS = """
    bank_matches join payouts p on payout_id = split_part(transfer, '/', 2)
    where line_id = any(%(ids)s::bigint[]) and starts_with(transfer, 'payout/')
"""
_MARKED = f"""
    select payout_id, returned, recorded, coalesce(paid_at, debited_at) as paid_at,
        paid or debited_at is null and (payout_id, unmarked) in (select payout_id, unmarked from withdrawn_debits) as paid
    from (
        select payout_id, unmarked, paid_at, status = 'paid' and reason <> '' as recorded,
            bool_or(marked and transfer like '%%/return') as returned,
            bool_or(marked and transfer not like '%%/return') as paid
        from {_OF_PAYOUTS} group by p.payout_id
        having bool_or(marked and status = case when transfer like '%%/return' then 'returned' else 'paid' end)
    ) marks left join lateral (
        select booked_at as debited_at from bank_matches join bank_lines on id = line_id
        where transfer = 'payout/' || payout_id and id <> all(%(ids)s::bigint[])
    ) other_line on true
    order by 1
"""
_NOTE_WITHDRAWN_DEBITS = f"""
    insert into withdrawn_debits select payout_id, unmarked from {_OF_PAYOUTS}
        and marked and status = 'returned' and transfer not like '%%/return'
    on conflict do nothing
"""
_HOLDS = """
    select exists (
        select from bank_matches join discrepancies on key = transfer || '/debited'
        where status = 'open' and line_id = any(%(ids)s::bigint[])
    ) or exists (
        select from discrepancies where status = 'open' and key ~ '^bank_line/[0-9]+/(named|unknown)'
            and split_part(key, '/', 2) = any(%(ids)s::bigint[]::text[])
    )
"""
# A gateway's payout that had joined a deposit was booked by that deposit's entry.
_UNMATCH = f"""
    with undone as (delete from bank_matches where line_id = any(%(ids)s::bigint[]) returning transfer, amount)
    select transfer as key, currency, -l.amount as amount, occurred_at
    from undone join gateway_lines l on transfer = {LINE_KEY} where undone.amount = 0 and kind = 'payout'
"""
# The earliest other statement that has a line becomes its own, in its words. That one's row stays if it quotes a reference.
_HAND_ON = f"""
    with heirs as (
        select distinct on (line_id) r.* from bank_line_repeats r join bank_lines l on l.id = line_id
        where l.statement_id in {_ITS_OWN} order by line_id, r.statement_id
    ), spent as (
        delete from bank_line_repeats r using heirs h
        where (r.line_id, r.statement_id) = (h.line_id, h.statement_id) and r.quotes = ''
    )
    update bank_lines l set statement_id = h.statement_id, line = coalesce(h.line, l.line),
        description = coalesce(h.description, l.description), reference = coalesce(h.reference, l.reference),
        balance = case when h.description is null then l.balance else h.balance end,
        booked_at = coalesce(h.booked_at, l.booked_at)
    from heirs h where l.id = line_id
"""
_REJOIN = f"""
    update bank_line_repeats set line_id = kept from unnest(%(gone)s::bigint[], %(kept)s::bigint[]) pairs (gone, kept)
    where line_id = gone and statement_id not in {_ITS_OWN}
"""
_NUMBERS_ONLY_ITS_OWN = """
    select account_id, account from bank_statements group by 1, 2 having bool_and(import_id is not distinct from %(id)s)
"""
_REMOVE = (
    f"delete from bank_line_repeats where statement_id in {_ITS_OWN}",
    _HAND_ON,
    f"delete from bank_lines where statement_id in {_ITS_OWN}",
    "delete from bank_statements where import_id = %(id)s",
    "delete from bank_accounts a where not exists (select from bank_statements where account_id = a.id)",
)
_DOUBTED = """
    select id from discrepancies where status = 'resolved' and source = 'bank' and (
        subject = 'statement' or kind = 'missing_there' and occurred_on between %(first)s::date - %(late)s::int and %(last)s
    )
"""


class PostgresBankWithdrawals(PostgresBankRejoining):
    def lines_of(self, import_id: int) -> StatementLines | None:
        days = self.tx.row(
            "select min(first_day) as first, max(last_day) as last from bank_statements where import_id = %(id)s",
            id=import_id,
        )
        if days.first is None:
            return None
        lines, rejoined = self.tx.rows(_LINES, id=import_id), self.rejoined(import_id)
        lost = {line.line_id for line in lines if line.lost} | rejoined.keys()
        unproved = sorted(
            ({line.line_id for line in lines if line.unproved} | self._reworded(import_id)) - lost
        )
        return StatementLines(days.first, days.last, sorted(lost), unproved, len(lines) - len(lost), rejoined)

    def _reworded(self, import_id: int) -> set[int]:
        """The lines whose match may rest on a reference, or else on words, that only this import has."""

        def text(row: Any) -> str:
            return " ".join(map(self.tx.cipher.decrypt, filter(None, (row.description, row.reference))))

        reworded = set()
        for line_id, rows in groupby(self.tx.rows(_WORDINGS, id=import_id), attrgetter("line_id")):
            own, *repeats = rows
            heir = next((row for row in repeats if not row.withdrawn), own) if own.withdrawn else own
            words = text(own if heir.description is None else heir)
            quoted = quoted_references(" ".join([text(own), *(row.quotes for row in repeats)]))
            left = quoted_references(" ".join([words, *(row.quotes for row in repeats if not row.withdrawn)]))
            if quoted - left or (not quoted and words != text(own)):
                reworded.add(line_id)
        return reworded

    def entangled_with(self, import_id: int) -> int | None:
        other: int | None = self.tx.value(_ENTANGLED, id=import_id)
        return other

    def line_matched_by(self, discrepancy: Discrepancy) -> int | None:
        sql = f"""
            select line_id from bank_matches
            where (line_id = %(line)s or transfer = %(key)s) and matched_by = %(actor)s and {_A_TRANSFER}
        """
        given = {"line": discrepancy.line_id, "key": discrepancy.transfer_key, "actor": discrepancy.closed_by}
        line_id: int | None = self.tx.value(sql, **given)
        return line_id

    def holds_payouts(self, line_ids: Collection[int]) -> bool:
        return bool(self.tx.value(_HOLDS, ids=array_of(line_ids)))

    def marked_by(self, line_ids: Collection[int]) -> list[MarkedPayout]:
        return self.tx.records(MarkedPayout, _MARKED, ids=array_of(line_ids))

    def unmatch(self, line_ids: Collection[int]) -> list[GatewayPayout]:
        self.tx.execute(_NOTE_WITHDRAWN_DEBITS, ids=array_of(line_ids))
        return self.tx.records(GatewayPayout, _UNMATCH, ids=array_of(line_ids))

    def doubted(self, first: date, last: date) -> Sequence[int]:
        return self.tx.column(_DOUBTED, first=first, last=last, late=DAYS_LATE_IF_UNDATED)

    def remove(self, import_id: int, rejoined: Mapping[int, int]) -> None:
        numbers = {tuple(row) for row in self.tx.rows(_NUMBERS_ONLY_ITS_OWN, id=import_id)}
        hashed = self.tx.cipher.keyed_hash
        for account in self.accounts():
            kept = [each for each in account.fingerprints if (account.id, hashed(each)) not in numbers]
            self.save_account(replace(account, fingerprints=kept))
        self.tx.execute(
            _REJOIN, id=import_id, gone=array_of(rejoined.keys()), kept=array_of(rejoined.values())
        )
        for sql in _REMOVE:
            self.tx.execute(sql, id=import_id)
