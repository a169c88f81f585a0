"""The lines of bank statements, and the transfers that they should show."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Row, select

from settlement.adapters.postgres.database import array_of, as_json
from settlement.adapters.postgres.reconciliation.bank_accounts import PostgresBankAccounts
from settlement.adapters.postgres.reconciliation.discrepancies import PostgresDiscrepancies
from settlement.adapters.postgres.reconciliation.payee_signs import amount_signs
from settlement.adapters.postgres.reconciliation.report_deposits import DEPOSITS
from settlement.adapters.postgres.reconciliation.shared_sql import day_of
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.tables import discrepancies
from settlement.application.reconciliation.ports import BankDecisions, ReconciliationCheck
from settlement.domain.payouts.payouts import NEVER_MADE, UNKNOWN_RAIL
from settlement.domain.payouts.references import is_run_reference
from settlement.domain.reconciliation.bank_accounts import AccountPosition
from settlement.domain.reconciliation.bank_findings import BankFindings, UnexplainedDebit, uneven_match
from settlement.domain.reconciliation.bank_matching import Match, Matcher, TransferIndex
from settlement.domain.reconciliation.bank_text import names_among, squeezed
from settlement.domain.reconciliation.discrepancies import (
    DiscrepancySource,
    DiscrepancyStatus,
    DiscrepancySubject,
    Mismatch,
)
from settlement.domain.reconciliation.transfers import (
    EXPECTED_BEFORE_FIRST_STATEMENT,
    SHORTEST_DEPOSIT_ID,
    ExpectedTransfer,
    OpenLine,
    PayeeSign,
)


def _seen(key: str) -> str:
    return f"exists (select from bank_matches where transfer = {key})"


_QUOTED = "(payout_id = any(%(references)s::text[]) or run_id = any(%(references)s::text[]))"
# Only a rail that takes a file draws on our own account. The others pay from a balance of theirs.
# A run that was recovered from a debit did so too.
_FROM_BANK = f"""
    select run_id from payout_files union all
    select run_id from payout_runs join payouts using (run_id)
    where rail = %(recovered_rail)s and {_seen("'payout/' || payout_id")}
"""
_PAYOUTS = f"""
    select *, 'payout/' || payout_id as sent_key, 'payout/' || payout_id || '/return' as return_key,
        {day_of("sent_at")} as sent_on, run_id in ({_FROM_BANK}) as from_bank,
        array[account_holder, (select name from sellers where seller_id = p.seller_id), seller_id] as names,
        status = 'returned' as came_back, {_QUOTED} or amount = any(%(amounts)s::bigint[]) as of_interest
    from payouts p where (sent_at >= %(since)s or sent_at is not null and {_QUOTED})
        and not (reason = %(never_made)s and unmarked > 0)
"""
_SEEN = f"select *, {_seen('sent_key')} as debited, {_seen('return_key')} as credited from ({_PAYOUTS}) p"

# A payout that came back may have been refused before any debit. Its debit is due once its credit is seen.
_SELLER_PAYOUTS = f"""
    with p as ({_SEEN})
    select sent_key as key, currency, -amount as amount, sent_on as day, from_bank and (credited or not came_back) as due,
        seller_id, payout_id, run_id, names, 'payout_run/' || run_id as series, status <> 'sent' as booked,
        debited as seen, came_back
    from p where not debited and (from_bank or status = 'sent') or came_back and not credited or of_interest
    union all
    select return_key, currency, amount, sent_on, false, seller_id, payout_id, run_id, names,
        'payout_run/' || run_id || '/return', came_back, credited, came_back
    from p where came_back and not (credited and debited) or of_interest
"""


# A line has the references that any statement quotes for it.
_LINES = """
    select l.id, currency, amount, booked_at, day, name || ', line ' || line as place, reversal,
        description, reference,
        array(select distinct quotes from bank_line_repeats where line_id = l.id order by 1) as quotes,
        balances is not false or exists (
            select from bank_line_repeats r join bank_statements again on again.id = r.statement_id
            where line_id = l.id and again.balances
        ) as sound,
        exists (select from freed_lines where line_id = l.id) as freed
    from bank_lines l join bank_statements s on s.id = statement_id
"""
_HOLDERS = """
    select seller_id, account_holder from sellers where account_holder is not null
    union select seller_id, account_holder from payouts
"""
_OWED_SINCE = """
    select seller_id, currency, min(business_day) as owed_since
    from postings join ledger_entries using (batch_id, entry_no)
    where account in ('seller_payable', 'seller_reserve') and seller_id = any(%(ids)s::text[]) group by 1, 2
"""


class PostgresBankStatements(PostgresBankAccounts):
    def positions(self) -> list[AccountPosition]:
        histories, resolved = self.histories(), self.decisions().resolved
        return [history.position([each.account for each in histories], resolved) for history in histories]

    def decisions(self) -> BankDecisions:
        c = discrepancies.c
        as_payout = (c.status == DiscrepancyStatus.MATCHED) & (
            c.raised_by == ReconciliationCheck.UNKNOWN_DEBITS
        )
        of_bank = select(c.key, c.status).filter_by(source=DiscrepancySource.BANK)
        rows = self.tx.rows(of_bank.where((c.status == DiscrepancyStatus.RESOLVED) | as_payout))
        recorded = {row.key.rpartition("/")[2] for row in rows if row.status == DiscrepancyStatus.MATCHED}
        resolved = {row.key for row in rows if row.status == DiscrepancyStatus.RESOLVED}
        return BankDecisions(resolved, set(filter(is_run_reference, recorded)))

    def unexplained_debits(self) -> list[UnexplainedDebit]:
        findings, resolved = self._findings_now()
        return [debit for debit in findings.unexplained if debit.mismatch.key not in resolved]

    def held_sellers(self) -> dict[str, str]:
        return self._findings_now()[0].held_sellers()

    def flag_debited(self, payout_ids: Collection[str]) -> None:
        keys = [f"payout/{payout_id}/return" for payout_id in payout_ids]
        sql = "select count(*) from bank_matches where transfer = any(%(keys)s)"
        if self.tx.value(sql, keys=keys) < len(keys) and (debited := self._findings_now()[0].debited()):
            store = PostgresDiscrepancies(self.tx, self.clock, self.batch)
            if store.try_lock():
                store.update(ReconciliationCheck.RETURNS, debited, complete=False)

    def _findings_now(self) -> tuple[BankFindings, set[str]]:
        """What a recheck would find about payouts, with nothing written."""
        lines, (resolved, recovered) = self.open_lines(), self.decisions()
        index = TransferIndex(self.expected(lines, deposits=False), self.holders(lines))
        return BankFindings(Matcher(lines, index, resolved), recovered, {}), resolved

    def open_lines(self) -> list[OpenLine]:
        unmatched = "not exists (select from bank_matches where line_id = l.id)"
        return list(
            map(self._open_line, self.tx.rows(f"{_LINES} where {unmatched} order by booked_at, l.id"))
        )

    def line_matched_with(self, transfer_key: str) -> OpenLine | None:
        matched = "l.id = (select line_id from bank_matches where transfer = %(key)s)"
        row = self.tx.row(f"{_LINES} where {matched}", key=transfer_key)
        return self._open_line(row) if row else None

    def _open_line(self, row: Row[Any]) -> OpenLine:
        description, reference = map(self.tx.cipher.decrypt, (row.description, row.reference))
        parts = description, reference, *(quotes for quotes in row.quotes if quotes not in description)
        return record_of(OpenLine, row._mapping, text=" ".join(filter(None, parts)))

    def expected(self, lines: Sequence[OpenLine], deposits: bool = True) -> list[ExpectedTransfer]:
        sql = "select least(min(first_day), (select min(day) from bank_lines)) from bank_statements"
        if (first_day := self.tx.value(sql)) is None:
            return []
        given = {"since": self.clock.start_of(first_day - EXPECTED_BEFORE_FIRST_STATEMENT), **self.rules}
        payouts = self.tx.rows(
            f"{_SELLER_PAYOUTS} order by key",
            recovered_rail=UNKNOWN_RAIL,
            never_made=str(NEVER_MADE),
            references=array_of({reference for line in lines for reference in line.references}),
            amounts=array_of({abs(line.amount) for line in lines}),
            **given,
        )
        listed = self.tx.rows(f"{DEPOSITS} order by day, key", **given) if deposits else ()
        return [*map(_payout, payouts), *map(_deposit, listed)]

    def holders(self, lines: Sequence[OpenLine]) -> list[PayeeSign]:
        if not (debits := [line for line in lines if line.amount < 0 and not line.references]):
            return []
        sellers: dict[str, set[str]] = defaultdict(set)
        for row in self.tx.rows(_HOLDERS):
            sellers[squeezed(row.account_holder)].add(row.seller_id)
        named = {name for line in debits for name in names_among(sellers, line.text)}
        owed = defaultdict(list)
        for row in self.tx.rows(_OWED_SINCE, ids=array_of({id for name in named for id in sellers[name]})):
            owed[row.seller_id].append(row._mapping)
        by_name = [PayeeSign(name, **row) for name in named for id in sellers[name] for row in owed[id]]
        return [*by_name, *amount_signs(self, debits)]

    def record(self, matches: Sequence[Match], actor: str) -> None:
        rows = [
            {"transfer": single.key, "line_id": line.id, "amount": single.amount}
            | {"marked": bool(single.payout_id) and not single.booked}
            for line, transfer in matches
            for single in transfer.singles
        ]
        sql = """
            insert into bank_matches (transfer, line_id, amount, marked, matched_by, matched_at)
            select transfer, line_id, amount, marked, %(actor)s, %(now)s
            from json_to_recordset(%(rows)s) m(transfer text, line_id bigint, amount bigint, marked boolean)
        """
        self.tx.execute(sql, rows=as_json(rows), actor=actor, now=self.clock.now())

    def free_line(self, line_id: int) -> None:
        self.allow_changing_evidence()
        self.tx.execute("delete from bank_matches where line_id = %(id)s", id=line_id)
        self.tx.execute("insert into freed_lines values (%(id)s) on conflict do nothing", id=line_id)

    def matches_near(self, lines: Sequence[OpenLine]) -> dict[int, list[Match]]:
        sql = f"""
            select o.id as open_id, twin.* from ({_LINES}) o, lateral (
                select l.*, transfer, (select seller_id from payouts where payout_id = split_part(transfer, '/', 2))
                from ({_LINES}) l, lateral (select min(transfer) as transfer from bank_matches where line_id = l.id) m
                where (l.amount, l.currency) = (o.amount, o.currency) and not starts_with(transfer, 'booking/')
                    and l.day between o.day - %(days_late)s and o.day + %(days_late)s
                order by (l.description, l.reference) <> (o.description, o.reference), abs(l.day - o.day), l.id limit 3
            ) twin
            where o.id = any(%(ids)s::bigint[])
                and o.amount in (select amount from bank_lines where id in (select line_id from bank_matches))
        """
        near: dict[int, list[Match]] = defaultdict(list)
        for row in self.tx.rows(sql, ids=array_of([line.id for line in lines]), **self.rules):
            line = self._open_line(row)
            near[row.open_id].append(Match(line, line.matched_with(row.transfer, line.amount, row.seller_id)))
        return near

    def uneven_matches(self) -> list[Mismatch]:
        sql = f"""
            select l.*, transfer, matched from ({_LINES}) l join (
                select line_id, min(transfer) as transfer, sum(amount)::bigint as matched from bank_matches group by 1
            ) m on line_id = l.id and matched <> l.amount
        """
        return [uneven_match(self._open_line(row), row.transfer, row.matched) for row in self.tx.rows(sql)]


def _payout(row: Row[Any]) -> ExpectedTransfer:
    names = [name or "" for name in row.names]
    return ExpectedTransfer(**{**row._mapping, "names": names}, subject=DiscrepancySubject.PAYOUT)


def _deposit(row: Row[Any]) -> ExpectedTransfer:
    given = dict(row._mapping)
    reference = given.pop("reference")
    names = [reference] if len(reference) >= SHORTEST_DEPOSIT_ID else []
    return ExpectedTransfer(**given, names=names, subject=DiscrepancySubject.DEPOSIT)
