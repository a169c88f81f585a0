"""What lists and pages show of sellers and runs. Every read follows an index."""

from collections.abc import Collection
from datetime import date

from sqlalchemy import BigInteger, literal, select

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.payouts.owing import OF_SALES, UNSENT
from settlement.adapters.postgres.payouts.rows import with_accounts
from settlement.adapters.postgres.payouts.unpaid import UNPAID
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import left_out_sellers, payout_files, payouts, sellers, settlements
from settlement.application.payouts.views import (
    ChangedAccount,
    RecentSettlement,
    SellerActivity,
    SellerSummary,
    Upcoming,
)
from settlement.domain.payouts.deadline import Deadline, Unpaid
from settlement.domain.payouts.outlook import Owing
from settlement.domain.payouts.payouts import MARKED, LeftOut, Payout, PayoutRun, PayoutStatus, RunSummary
from settlement.domain.payouts.sellers import HoldTarget, Seller


class PostgresPayoutReports(PostgresStore):
    def sellers(self, after: str, limit: int) -> list[Seller]:
        query = select(sellers).where(sellers.c.seller_id > after).order_by(sellers.c.seller_id).limit(limit)
        return with_accounts(self.tx.cipher, Seller, self.tx.rows(query))

    def seller_summaries(self, after: str, limit: int) -> list[SellerSummary]:
        sql = """
            select seller_id, name, account_number is not null as has_account, coalesce(payable, '[]') as payable
            from (
                (select seller_id from sellers where seller_id > %(after)s order by 1 limit %(limit)s)
                union
                (select distinct seller_id from balance_checkpoints where seller_id > %(after)s order by 1 limit %(limit)s)
                order by 1 limit %(limit)s
            ) page left join sellers using (seller_id) left join (
                select seller_id, json_agg(json_build_array(currency, -amount) order by currency) as payable
                from balances where account = 'seller_payable' and seller_id > %(after)s group by 1
            ) owed using (seller_id)
            order by 1
            """
        return self.tx.records(SellerSummary, sql, after=after, limit=limit)

    def activity(self, seller_id: str, limit: int) -> SellerActivity:
        sql = """
            select due_on as day, currency, -sum(amount * (account = 'seller_payable')::int) as payable,
                -sum(amount * (account = 'seller_reserve')::int) as reserve
            from postings
            where seller_id = %(seller)s and account in ('seller_payable', 'seller_reserve') and due_on > %(today)s
            group by 1, 2 order by 1, 2
            """
        upcoming = self.tx.records(Upcoming, sql, seller=seller_id, today=self.clock.today())
        paid = select(payouts).filter_by(seller_id=seller_id).order_by(payouts.c.payout_id.desc())
        settled = (
            select(settlements).filter_by(seller_id=seller_id).order_by(settlements.c.settlement_date.desc())
        )
        return SellerActivity(
            [day for day in upcoming if day.payable or day.reserve],
            with_accounts(self.tx.cipher, Payout, self.tx.rows(paid.limit(limit))),
            self.tx.records(RecentSettlement, settled.limit(limit)),
        )

    def owing_for(self, order_ids: Collection[str], seller_id: str | None) -> list[Owing]:
        today = self.clock.today()
        return self.tx.records(Owing, OF_SALES, orders=list(order_ids), seller=seller_id, today=today)

    def unsent(self, seller_ids: Collection[str], held_orders: Collection[HoldTarget]) -> list[Owing]:
        held = as_json([target._asdict() for target in held_orders if target.seller_id in seller_ids])
        return self.tx.records(Owing, UNSENT, sellers=list(seller_ids), held=held, today=self.clock.today())

    def unsent_runs_after(self, day: date) -> list[str]:
        sql = """
            select distinct run_id from payouts where status in ('draft', 'approved') and day > %(day)s order by 1
        """
        return list(self.tx.column(sql, day=day))

    def runs(self, limit: int, *, run_id: str | None = None, before: str | None = None) -> list[RunSummary]:
        sql = """
            select r.*, counts, amount, withheld from payout_runs r, lateral (
                select json_object_agg(status, count) as counts,
                    coalesce(sum(amount) filter (where status <> 'void'), 0) as amount,
                    coalesce(sum(withheld) filter (where status <> 'void'), 0) as withheld
                from (
                    select status, count(*), sum(amount) as amount, sum(income_tax + local_tax) as withheld
                    from payouts where run_id = r.run_id group by status
                ) by_status
            ) totals
            where (%(run_id)s::text is null or run_id = %(run_id)s) and (%(before)s::text is null or run_id < %(before)s)
            order by run_id desc limit %(limit)s
            """
        summaries = []
        for row in self.tx.rows(sql, run_id=run_id, before=before, limit=limit):
            run, counts = (
                record_of(PayoutRun, row._mapping),
                {PayoutStatus(s): n for s, n in row.counts.items()},
            )
            summaries.append(record_of(RunSummary, row._mapping, run=run, counts=counts))
        return summaries

    def payouts(
        self,
        after: str,
        limit: int,
        among: Collection[PayoutStatus] = (),
        newest_first: bool = False,
        **filters: str | None,
    ) -> list[Payout]:
        query = select(payouts).filter_by(**{name: value for name, value in filters.items() if value})
        id = payouts.c.payout_id
        if among:
            query = query.where(payouts.c.status.in_(sorted(among)))
        if after:
            query = query.where(id < after if newest_first else id > after)
        page = query.order_by(id.desc() if newest_first else id).limit(limit)
        return with_accounts(self.tx.cipher, Payout, self.tx.rows(page))

    def left_out(self, after: int, limit: int | None) -> list[tuple[int, LeftOut]]:
        position = left_out_sellers.c.position
        query = (
            select(left_out_sellers)
            .where(position > literal(after, BigInteger))
            .order_by(position)
            .limit(limit)
        )
        return [(row.position, record_of(LeftOut, row._mapping)) for row in self.tx.rows(query)]

    def unpaid(
        self, deadline: Deadline, held_orders: Collection[HoldTarget], after: str, through: str | None
    ) -> list[Unpaid]:
        today = self.clock.today()
        return self.tx.records(
            Unpaid,
            UNPAID,
            after=after,
            through=through,
            today=today,
            late=deadline.last_late_day(today),
            from_sale=deadline.counted_from == "sale",
            held=as_json([target._asdict() for target in held_orders]),
        )

    def has_file(self, run_id: str) -> bool:
        return bool(self.tx.value(select(payout_files.c.run_id).filter_by(run_id=run_id)))

    def is_answered(self, run_id: str) -> bool:
        marked = payouts.c.status.in_(sorted(MARKED)) | (payouts.c.unmarked > 0)
        return bool(
            self.tx.value(select(payouts.c.payout_id).filter_by(run_id=run_id).where(marked).limit(1))
        )

    def changed_accounts(self, run_id: str) -> list[ChangedAccount]:
        query = (
            select(payouts.c.payout_id, payouts.c.seller_id, sellers.c.account_changed_by)
            .join_from(payouts, sellers, payouts.c.seller_id == sellers.c.seller_id)
            .where(payouts.c.run_id == run_id, payouts.c.status == PayoutStatus.DRAFT)
            .where(sellers.c.account_changed_by.is_not(None))
        )
        return self.tx.records(ChangedAccount, query.order_by(payouts.c.payout_id))
