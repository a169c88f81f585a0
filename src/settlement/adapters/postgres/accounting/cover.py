from collections.abc import Sequence
from datetime import date

from sqlalchemy import exists, func, select
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres.accounting.real_money import REAL_BALANCES, posted_on
from settlement.adapters.postgres.records import columns_of, values_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import cover_reports, discrepancies, payout_files, payout_runs
from settlement.domain.accounting.cover import Cover, Obligations, UnseenTransfer
from settlement.domain.payouts.payouts import UNKNOWN_RAIL

# Reads balances alone: a few rows for each seller, however long the ledger is.
_OBLIGATIONS = f"""
    select currency, sum(greatest(own, 0)) as sellers, sum(in_transit) as in_transit, sum(buyers) as buyers,
        sum(greatest(-own, 0)) as sellers_in_debt
    from (
        select currency, -{posted_on("seller_payable")} - {posted_on("seller_reserve")} as own,
            -{posted_on("payouts_in_transit")} as in_transit, -{posted_on("buyer_funds")} as buyers
        from {REAL_BALANCES} b group by currency, seller_id
    ) each_seller
    group by currency
"""


_MATCHED = "select from bank_matches where transfer = 'payout/' || payout_id"
_WITH_BALANCES = """
    select from bank_matches join bank_lines l on l.id = line_id join bank_statements s on s.id = statement_id
    where transfer = 'payout/' || payout_id and (
        s.balances or exists (
            select from bank_line_repeats r join bank_statements again on again.id = r.statement_id
            where r.line_id = l.id and again.balances
        )
    )
"""
_UNSEEN_TRANSFERS = f"""
    select currency, amount, status, by_bank, debit_seen,
        (sent_at at time zone %(zone)s)::date as sent_on, (returned_at at time zone %(zone)s)::date as returned_on,
        status = 'paid' and exists (
            select from bank_lines l where l.amount = -p.amount and l.day >= (sent_at at time zone %(zone)s)::date
                and not exists (select from bank_matches where line_id = l.id)
        ) as lookalike
    from (
        select *, run_id in (select run_id from payout_files) as by_bank, exists ({_MATCHED}) as debit_seen
        from payouts
        where (status = 'sent' or sent_at >= %(since)s or returned_at >= %(since)s)
            and run_id not in (select run_id from payout_runs where sandbox)
    ) p
    where status = 'sent'
        or by_bank and not case status when 'paid' then exists ({_WITH_BALANCES}) else exists ({_MATCHED} || '/return') end
"""


class PostgresCover(PostgresStore):
    def obligations(self) -> list[Obligations]:
        return self.tx.records(Obligations, _OBLIGATIONS)

    def unseen_transfers(self, since: date) -> list[UnseenTransfer]:
        start = self.clock.start_of(since)
        return self.tx.records(UnseenTransfer, _UNSEEN_TRANSFERS, since=start, zone=self.clock.zone.key)

    def disputed(self) -> dict[str, int]:
        d = discrepancies.c
        sizes = select(d.currency, func.sum(func.abs(d.difference)).label("size")).group_by(d.currency)
        return {row.currency: int(row.size) for row in self.tx.rows(sizes.where(d.status == "open"))}

    def rails_used(self, since: date) -> list[str]:
        run = payout_runs.c
        rails = select(run.rail).where(run.sent_at >= self.clock.start_of(since), run.rail != UNKNOWN_RAIL)
        has_file = exists().where(payout_files.c.run_id == run.run_id)
        return list(self.tx.column(rails.where(~run.sandbox, ~has_file).distinct()))

    def keep(self, report: Sequence[Cover]) -> None:
        if rows := [values_of(cover) | {"taken_at": self.clock.now()} for cover in report]:
            self.tx.execute(insert(cover_reports).values(rows).on_conflict_do_nothing())

    def kept(self, first: date, last: date) -> list[Cover]:
        query = select(*columns_of(Cover, cover_reports)).where(cover_reports.c.day.between(first, last))
        return self.tx.records(Cover, query.order_by("day", "currency"))
