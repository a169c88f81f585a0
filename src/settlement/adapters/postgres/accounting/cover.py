from collections.abc import Sequence
from datetime import date

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.store import Store
from settlement.application.accounting.cover import Cover

_COLUMNS = ", ".join(Cover._fields)

# Reads balances alone: a few rows for each seller, however long the ledger is.
_COVER = """
    select currency, sum(greatest(own, 0)) as sellers, sum(in_transit) as in_transit, sum(buyers) as buyers,
        sum(bank) as bank, sum(gateways) as gateways, sum(greatest(-own, 0)) as sellers_in_debt
    from (
        select currency,
            coalesce(-sum(amount) filter (where account in ('seller_payable', 'seller_reserve')), 0) as own,
            coalesce(-sum(amount) filter (where account = 'payouts_in_transit'), 0) as in_transit,
            coalesce(-sum(amount) filter (where account = 'buyer_funds'), 0) as buyers,
            coalesce(sum(amount) filter (where account = 'bank'), 0) as bank,
            coalesce(sum(amount) filter (where account = 'gateway_receivable'), 0) as gateways
        from balances
        where account in (
            'seller_payable', 'seller_reserve', 'payouts_in_transit', 'buyer_funds', 'bank', 'gateway_receivable'
        )
        group by currency, seller_id
    ) each_seller
    group by currency
"""
ANY_SHORT = (
    f"select exists (select from ({_COVER}) c where bank + gateways < sellers + in_transit + buyers)::int"
)


class PostgresCover(Store):
    def now(self) -> list[Cover]:
        today = self.clock.today()
        return [Cover(today, code, *map(int, sums)) for code, *sums in self.tx.rows(f"{_COVER} order by 1")]

    def keep(self, report: Sequence[Cover]) -> None:
        self.tx.execute(
            f"""
            insert into cover_reports ({_COLUMNS}, taken_at)
            select {_COLUMNS}, %(now)s from json_populate_recordset(null::cover_reports, %(rows)s)
            on conflict do nothing
            """,
            rows=as_json([{name: str(value) for name, value in c._asdict().items()} for c in report]),
            now=self.clock.now(),
        )

    def kept(self, first: date | None, last: date | None) -> list[Cover]:
        rows = self.tx.rows(
            f"select {_COLUMNS} from cover_reports where day between %(first)s and %(last)s order by 1, 2",
            first=first or date.min,
            last=last or date.max,
        )
        return [Cover(day, currency, *map(int, sums)) for day, currency, *sums in rows]
