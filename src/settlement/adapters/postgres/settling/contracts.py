from collections.abc import Collection, Sequence

from settlement.adapters.postgres.database import Lock, as_json
from settlement.adapters.postgres.settling.terms import load_terms, store_terms, terms_id
from settlement.adapters.postgres.store import Store
from settlement.domain.contracts import EVERY_SELLER, Contract


class PostgresContracts(Store):
    def for_sellers(self, seller_ids: Collection[str]) -> list[Contract]:
        self.tx.lock(Lock.CONTRACTS, shared=True)
        sellers = "\n".join([EVERY_SELLER, *seller_ids, EVERY_SELLER])
        return self._select("seller_id = any(string_to_array(%(sellers)s, E'\\n'))", sellers=sellers)

    def all(self) -> list[Contract]:
        return self._select("true order by currency, seller_id, effective_from")

    def lock(self) -> None:
        self.tx.lock(Lock.CONTRACTS)

    def put(self, contracts: Sequence[Contract]) -> None:
        store_terms(self.tx, {contract.terms for contract in contracts})
        self.tx.execute(
            """
            insert into contracts select * from json_populate_recordset(null::contracts, %(rows)s)
            on conflict (seller_id, currency, effective_from)
                do update set name = excluded.name, terms_id = excluded.terms_id
            """,
            rows=as_json([vars(c) | {"terms": None, "terms_id": terms_id(c.terms)} for c in contracts]),
        )

    def _select(self, condition: str, **parameters: object) -> list[Contract]:
        rows = self.tx.rows(f"select * from contracts where {condition}", **parameters)
        terms = load_terms(self.tx, {row.terms_id for row in rows})
        return [
            Contract(name=name, currency=currency, terms=terms[id], seller_id=seller_id, effective_from=start)
            for seller_id, currency, start, name, id in rows
        ]
