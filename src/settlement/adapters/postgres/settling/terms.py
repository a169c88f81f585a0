"""Terms as they are stored: JSON under an id made from its hash."""

from collections.abc import Collection
from functools import lru_cache
from hashlib import sha256

from pydantic import TypeAdapter

from settlement.adapters.postgres.database import Transaction, array_of, as_json
from settlement.domain.contracts import Terms

_TERMS = TypeAdapter(Terms)
# An id stands for the same terms for ever, so these never go stale.
_loaded: dict[int, Terms] = {}


@lru_cache(maxsize=100_000)
def terms_id(terms: Terms) -> int:
    """Without the defaults, so that a new optional term leaves stored ids as they are."""
    return int.from_bytes(sha256(_TERMS.dump_json(terms, exclude_defaults=True)).digest()[:8], signed=True)


def store_terms(tx: Transaction, all_terms: Collection[Terms]) -> None:
    tx.execute(
        "insert into terms select * from json_to_recordset(%(rows)s) t(id bigint, body jsonb) on conflict do nothing",
        rows=as_json([{"id": terms_id(t), "body": _TERMS.dump_python(t, mode="json")} for t in all_terms]),
    )


def load_terms(tx: Transaction, ids: Collection[int]) -> dict[int, Terms]:
    """The result holds at least these ids."""
    if missing := [id for id in ids if id not in _loaded]:
        sql = "select id, body::text from terms where id = any(%(ids)s::bigint[])"
        for id, body in tx.rows(sql, ids=array_of(missing)):
            _loaded[id] = _TERMS.validate_json(body)
    return _loaded
