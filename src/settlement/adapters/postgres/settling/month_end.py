"""Rebates and monthly fees, and the sales and contracts that they follow from."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from fractions import Fraction

from pydantic import TypeAdapter
from sqlalchemy import func, select, update

from settlement.adapters.postgres.database import Transaction
from settlement.adapters.postgres.ledger.invariants import sql_invariant
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.settling.bulk import KEY_COLUMNS, SAME_LINE, insert_all, stands
from settlement.adapters.postgres.settling.contracts import load_terms, terms_id
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import contract_loads, month_end_fees, month_end_progress, seals
from settlement.application.settling.month_end_ports import BookedThrough, Sellers, Volume
from settlement.domain.errors import Phrase
from settlement.domain.money import Rounding
from settlement.domain.settling.contracts import Contract
from settlement.domain.settling.month_end import (
    EARNING_ORIGINS,
    MONTH_END_KINDS,
    Due,
    LoadedContract,
    MonthEndFee,
    SellerMonth,
    TaxedFee,
    month_after,
)
from settlement.domain.settling.sales import SaleKey

_DUE = TypeAdapter(Due)
_THEIRS = "(%(sellers)s::text[] is null or seller_id = any(%(sellers)s::text[]))"
_EARNS = f"voided_at is null and origin in {tuple(map(str, EARNING_ORIGINS))}"
_OF_THE_MONTH = f"select * from sales where completed_at >= %(start)s and completed_at < %(end)s and {_EARNS} and {_THEIRS}"
# A committed batch is either sealed or queued for it, so one statement misses none.
_BATCHES_SINCE = (
    "select batch_id from seals where number > %(mark)s union all select batch_id from unsealed_batches"
)


def _listed(sellers: Sellers) -> list[str] | None:
    return None if sellers is None else list(sellers)


def select_fees(tx: Transaction, condition: str, **parameters: object) -> list[MonthEndFee]:
    sql = f"select * from month_end_fees where {condition} order by month, seller_id, currency, turn"
    return [
        record_of(
            MonthEndFee,
            row._mapping,
            of=record_of(SellerMonth, row._mapping),
            charge=TaxedFee(
                row.name,
                row.vat_rate and Fraction(row.vat_rate),
                row.vat_rounding and Rounding(row.vat_rounding),
            ),
            due=_DUE.validate_python(row.due),
        )
        for row in tx.rows(sql, **parameters)
    ]


class PostgresMonthEnd(PostgresStore):
    def in_use(self) -> bool:
        return bool(self.tx.value("select exists (select from contract_loads where by_the_month)"))

    def lock(self) -> None:
        self.wait_for_turn("month-end fees")

    def loads(self) -> list[LoadedContract]:
        rows = self.tx.rows(select(contract_loads).order_by("id"))
        terms = load_terms(self.tx, {row.terms_id for row in rows})
        return [
            LoadedContract(
                record_of(Contract, row._mapping, terms=terms[row.terms_id], all_categories=()), row.loaded_at
            )
            for row in rows
        ]

    def add_loads(self, loads: Sequence[LoadedContract]) -> None:
        rows = [
            {name: getattr(contract, name) for name in ("seller_id", "currency", "effective_from", "name")}
            | {
                "terms_id": terms_id(contract.terms),
                "by_the_month": contract.terms.by_the_month,
                "loaded_at": at,
            }
            for contract, at in loads
        ]
        if rows:
            self.tx.execute(insert_all(contract_loads, rows))

    def booked_through(self) -> BookedThrough:
        return self.tx.records(BookedThrough, select(month_end_progress))[0]

    def set_booked_through(self, reached: BookedThrough) -> None:
        self.tx.execute(update(month_end_progress).values(reached._asdict()))

    def mark(self) -> int:
        return int(self.tx.value(select(func.max(seals.c.number))) or 0)

    def changed_since(self, mark: int | None, before: date) -> set[SellerMonth]:
        # A sale's reversal bears the day that the sale had before it was amended.
        sql = f"""
            select distinct date_trunc('month', day::timestamp)::date as month, seller_id, currency from (
                select k.seller_id, k.currency, case when kind in ('sale', 'sale_reversal') then business_day
                    else (select (completed_at at time zone %(zone)s)::date from sales where {SAME_LINE}) end as day
                from ({"select %(own)s::bigint as batch_id" if mark is None else _BATCHES_SINCE}) b,
                    lateral (select * from settlements where batch_id = b.batch_id offset 0) k
            ) changed where day < %(before)s
        """
        own, zone = self.batch.id if mark is None else None, self.clock.zone.key
        return set(self.tx.records(SellerMonth, sql, mark=mark, own=own, before=before, zone=zone))

    def first_months(self, sellers: Sellers) -> dict[tuple[str, str], date]:
        sql = f"""
            select seller_id, t.currency, min(business_day) from settlements t join sales using ({KEY_COLUMNS})
            where kind = 'sale' and {stands("t")} and {_EARNS} and {_THEIRS} group by 1, 2
        """
        rows = self.tx.rows(sql, sellers=_listed(sellers))
        return {(seller_id, currency): day.replace(day=1) for seller_id, currency, day in rows}

    def volumes(self, month: date, sellers: Sellers) -> dict[SellerMonth, Volume]:
        sql = f"""
            select seller_id, k.currency, sum(t.gross - t.return_shipping - t.seller_discount), array_agg(distinct terms_id)
            from ({_OF_THE_MONTH}) k join settlements t using ({KEY_COLUMNS}) group by 1, 2
        """
        return {
            SellerMonth(month, seller_id, currency): Volume(
                int(net), [load_terms(self.tx, ids)[id] for id in ids]
            )
            for seller_id, currency, net, ids in self.tx.rows(sql, **self._within(month, sellers))
        }

    def sales_of(self, month: date, sellers: Collection[str]) -> Iterator[SaleKey]:
        sql = f"select {KEY_COLUMNS} from ({_OF_THE_MONTH}) k"
        return map(SaleKey._make, self.tx.stream(sql, **self._within(month, sellers)))

    def booked(self, month: date, sellers: Sellers) -> list[MonthEndFee]:
        return select_fees(self.tx, f"month = %(month)s and {_THEIRS}", month=month, sellers=_listed(sellers))

    def first_booked(self) -> date | None:
        month: date | None = self.tx.value(select(func.min(month_end_fees.c.month)))
        return month

    def add(self, rows: Sequence[MonthEndFee]) -> None:
        stored = [
            row.of._asdict()
            | row.charge._asdict()
            | {name: getattr(row, name) for name in ("source_key", "turn", "amount", "tax", "net_sales")}
            | {"due": _DUE.dump_python(row.due, mode="json")}
            for row in rows
        ]
        self.tx.execute(insert_all(month_end_fees, stored))

    def _within(self, month: date, sellers: Sellers) -> dict[str, object]:
        start, end = map(self.clock.start_of, (month, month_after(month)))
        return {"start": start, "end": end, "sellers": _listed(sellers)}


MONTH_END_INVARIANTS = [
    sql_invariant(
        Phrase("Each rebate and monthly fee has its ledger entry, which moves just that"),
        """
        select distinct source_key from (
            select source_key, account, seller_id, currency, fee_name, amount
            from ledger_entries join postings using (batch_id, entry_no)
            where source_key >= 'month_end/' and source_key < 'month_end0' and kind = any(%(kinds)s::text[])
            union all
            select source_key, expected.account, seller_id, currency, expected.fee_name, expected.amount
            from month_end_fees f, lateral (
                values ('fee_revenue', name, f.amount), ('vat_payable', name, tax), ('seller_payable', '', -f.amount - tax)
            ) expected(account, fee_name, amount)
        ) sides
        group by source_key, account, seller_id, currency, fee_name having sum(amount) <> 0
        """,
        kinds=list(MONTH_END_KINDS),
    )
]
