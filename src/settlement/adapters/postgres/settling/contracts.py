"""Contracts and promotions, their terms as stored on a sale, and the calendars that they count days by."""

from collections.abc import Callable, Collection, Container, Sequence
from datetime import date
from functools import lru_cache
from hashlib import sha256
from operator import itemgetter

from pydantic import TypeAdapter
from sqlalchemy.dialects.postgresql import insert

from settlement.adapters.postgres import tables
from settlement.adapters.postgres.database import Lock, Transaction, array_of
from settlement.adapters.postgres.records import record_of, values_of
from settlement.adapters.postgres.settling.bulk import insert_all
from settlement.adapters.postgres.store import PostgresStore
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.settling.contracts import EVERY_SELLER, Contract, Terms
from settlement.domain.settling.promotions import Agreement, Promotion, TermsBook

_TERMS, _PROMOTION = TypeAdapter(Terms), TypeAdapter(Promotion)
_CONTRACT = "seller_id, currency, effective_from, name, terms_id, all_categories"
_CONTRACTS = f"select {_CONTRACT}, null as promotion from contracts"
_PROMOTIONS = "select null, currency, null, name, null, null, body::text from promotions"
_SELLERS = "string_to_array(%(sellers)s, E'\\n')"
_THEIR_CONTRACTS = f"{_CONTRACTS} where seller_id = any({_SELLERS})"
_THEIR_PROMOTIONS = f"{_PROMOTIONS} where body -> 'sellers' = '[]' or body -> 'sellers' ?| {_SELLERS}"
# An id stands for the same terms for ever, so these never go stale.
_loaded: dict[int, Terms] = {}


@lru_cache(maxsize=100_000)
def terms_id(terms: Terms) -> int:
    """Without the defaults, so that a new optional term leaves stored ids as they are."""
    return int.from_bytes(sha256(_TERMS.dump_json(terms, exclude_defaults=True)).digest()[:8], signed=True)


def store_terms(tx: Transaction, all_terms: Collection[Terms]) -> None:
    rows = [{"id": terms_id(terms), "body": _TERMS.dump_python(terms, mode="json")} for terms in all_terms]
    rows.sort(key=itemgetter("id"))  # so that two transactions cannot wait for each other
    tx.execute(insert_all(tables.terms, rows).on_conflict_do_nothing())


def load_terms(tx: Transaction, ids: Collection[int]) -> dict[int, Terms]:
    """The result holds at least these ids."""
    if missing := [id for id in ids if id not in _loaded]:
        sql = "select id, body::text from terms where id = any(%(ids)s::bigint[])"
        for row in tx.rows(sql, ids=array_of(missing)):
            _loaded[row.id] = _TERMS.validate_json(row.body)
    return _loaded


def stored_promotion(promotion: Promotion) -> object:
    return _PROMOTION.dump_python(promotion, mode="json")


@lru_cache(maxsize=10_000)
def promotion_in(body: str) -> Promotion:
    return _PROMOTION.validate_json(body)


class PostgresContracts(PostgresStore):
    def for_sellers(self, seller_ids: Collection[str]) -> list[Contract]:
        self.tx.lock(Lock.CONTRACTS, shared=True)
        return [each for each in self._select(_THEIR_CONTRACTS, seller_ids) if isinstance(each, Contract)]

    def book_for(self, seller_ids: Collection[str], *, hold: bool = True) -> TermsBook:
        if hold:
            self.tx.lock(Lock.CONTRACTS, shared=True)
        return TermsBook(self._select(f"{_THEIR_CONTRACTS} union all {_THEIR_PROMOTIONS}", seller_ids))

    def all(self) -> list[Agreement]:
        order = "currency, seller_id, effective_from, name"
        return self._select(f"{_CONTRACTS} union all {_PROMOTIONS} order by {order}")

    def lock(self) -> None:
        self.tx.lock(Lock.CONTRACTS)

    def put(self, agreements: Sequence[Agreement]) -> None:
        contracts = [values_of(each) for each in agreements if isinstance(each, Contract)]
        store_terms(self.tx, {row["terms"] for row in contracts})
        for row in contracts:
            row["terms_id"] = terms_id(row.pop("terms"))
        promotions = [
            {"name": each.name, "currency": each.currency, "body": stored_promotion(each)}
            for each in agreements
            if isinstance(each, Promotion)
        ]
        for table, rows in (tables.contracts, contracts), (tables.promotions, promotions):
            new = insert_all(table, rows)
            self.tx.execute(
                new.on_conflict_do_update(index_elements=table.primary_key, set_=dict(new.excluded))
            )

    def _select(self, sql: str, seller_ids: Collection[str] = ()) -> list[Agreement]:
        rows = self.tx.rows(sql, sellers="\n".join([EVERY_SELLER, *seller_ids, EVERY_SELLER]))
        terms = load_terms(self.tx, {row.terms_id for row in rows if not row.promotion})
        return [
            promotion_in(row.promotion)
            if row.promotion
            else record_of(
                Contract, row._mapping, terms=terms[row.terms_id], all_categories=tuple(row.all_categories)
            )
            for row in rows
        ]


class PostgresCalendars:
    def __init__(self, tx: Transaction, holidays_of: Callable[[str], Container[date]]) -> None:
        self._tx = tx
        self._holidays_of = holidays_of

    def of(self, country: str) -> BusinessCalendar:
        holidays = self._holidays_of(country)
        sql = "select day, is_open from calendar_overrides where country = %(country)s"
        return BusinessCalendar(
            holidays, {row.day: row.is_open for row in self._tx.rows(sql, country=country)}
        )

    def override(self, country: str, day: date, is_open: bool) -> None:
        new = insert(tables.calendar_overrides).values(country=country, day=day, is_open=is_open)
        self._tx.execute(
            new.on_conflict_do_update(index_elements=["country", "day"], set_={"is_open": is_open})
        )
