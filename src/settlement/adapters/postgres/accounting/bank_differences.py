"""The ledger's `bank` beside the statements' lines, cause by cause."""

from collections.abc import Collection
from datetime import date

from settlement.adapters.postgres.accounting.real_money import IS_REAL
from settlement.adapters.postgres.database import array_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.domain.accounting.bank_reconciliation import Difference
from settlement.domain.payouts.payouts import UNKNOWN_RAIL

# Entries, matches and discrepancies that are about the same money have keys that start alike.
_TRANSFER = "payout/[^/]+|gateway_line/[^/]+/[^/]+"
_LINES = """
    select l.id, currency, day, amount from bank_lines l join bank_statements s on s.id = statement_id
    where account_id = any(%(accounts)s::int[])
"""
# An entry that corrects a gap between statements is no item: it makes up for lines that we do not have.
_BETWEEN = f"""
    with lines as ({_LINES}), sides as (
        select currency, coalesce(substring(transfer from '^({_TRANSFER})'), 'bank_line/' || l.id) as cause, day,
            day <= %(last)s as counts, true as theirs, -m.amount as amount
        from lines l join bank_matches m on line_id = l.id
        union all
        select currency, 'bank_line/' || id, day, day <= %(last)s, true, coalesce(matched, 0) - amount
        from lines left join (select line_id as id, sum(amount) as matched from bank_matches group by 1) m using (id)
        where amount is distinct from matched
        union all
        select p.currency, coalesce(
                substring(coalesce(d.key, source_key) from '^(opening|bank_line/[^/]+|{_TRANSFER})'),
                'discrepancy/' || d.id, source_key
            ), business_day, period <= %(last)s, false, p.amount
        from postings p join ledger_entries e using (batch_id, entry_no) left join discrepancies d
            on d.id = case when e.kind = 'discrepancy' then split_part(source_key, '/', 2)::bigint end
        where account = 'bank' and {IS_REAL} and d.subject is distinct from 'statement'
    )
    select currency, cause, first_day, last_day, at_month_end, by_now, coalesce(shown, false) as shown,
        not ever_shown and starts_with(cause, 'payout/') and exists (
            select from payouts join payout_runs r using (run_id)
            where payout_id = split_part(cause, '/', 2) and rail <> %(recovered_rail)s
                and not exists (select from payout_files where run_id = r.run_id)
        ) as by_rail
    from (
        select currency, cause collate "C", min(day) as first_day, max(day) as last_day, sum(amount) as by_now,
            coalesce(sum(amount) filter (where counts), 0) as at_month_end,
            bool_or(theirs and counts) as shown, bool_or(theirs) as ever_shown
        from sides group by 1, 2
    ) causes where at_month_end <> 0 or cause = 'opening' order by first_day, length(cause), cause
"""
_FIRST_BALANCE = """
    select least(first_day, min(day)) as day, opening - coalesce(sum(amount), 0) as balance
    from bank_statements s left join lateral (
        select day, amount from bank_lines l join bank_statements other on other.id = statement_id
        where other.account_id = s.account_id and day < s.first_day and other.id <> s.id
            and not exists (select from bank_line_repeats where line_id = l.id and statement_id = s.id)
    ) earlier on true
    where s.id = %(id)s group by s.id
"""
_BALANCE_ON = """
    select closing - (
        select coalesce(sum(amount), 0) from bank_lines where day > %(day)s
            and (statement_id = s.id or id in (select line_id from bank_line_repeats where statement_id = s.id))
    ) from bank_statements s where id = %(id)s
"""


class PostgresBankDifferences(PostgresStore):
    def accounts_in_ledger(self) -> set[int]:
        sql = """
            select distinct account_id from bank_matches join bank_lines l on l.id = line_id
                join bank_statements s on s.id = statement_id
        """
        return set(self.tx.column(sql))

    def first_balance(self, statement_id: int) -> tuple[date, int]:
        row = self.tx.row(_FIRST_BALANCE, id=statement_id)
        return row.day, int(row.balance)

    def balance_on(self, statement_id: int, day: date) -> int:
        return int(self.tx.value(_BALANCE_ON, id=statement_id, day=day))

    def between(self, account_ids: Collection[int], last: date) -> list[Difference]:
        accounts = array_of(account_ids)
        return self.tx.records(
            Difference, _BETWEEN, accounts=accounts, last=last, recovered_rail=UNKNOWN_RAIL
        )
