"""Tax details by month. A seller's latest are in its own row, and all others in `dated_tax_details`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.records import record_of
from settlement.adapters.postgres.store import PostgresStore
from settlement.domain.tax_details import ALWAYS, TAX_FIELDS, History, TaxDetails

_FIELDS = ", ".join(TAX_FIELDS)
_EVERY_VERSION = f"""(
    select seller_id, coalesce(tax_details_from, '{ALWAYS}') as applies_from, {_FIELDS} from sellers
    union all
    select seller_id, applies_from, {_FIELDS} from dated_tax_details
)"""


def named_on(seller_id: str, day: str) -> str:
    """A join that adds `seller_name` and `business_number`, as they were on a day."""
    return f"""left join lateral (
        select name as seller_name, business_number from {_EVERY_VERSION} version
        where version.seller_id = {seller_id} and applies_from <= {day} order by applies_from desc limit 1
    ) named on true"""


class PostgresTaxDetails(PostgresStore):
    def first_open_month(self) -> date:
        # Issuing invoices and closing lock this table exclusively.
        self.tx.execute("lock table invoices in row share mode")
        return self.tx.value("select (max(period) + interval '1 month')::date from closed_periods") or ALWAYS

    def histories(self, ids: Collection[str]) -> dict[str, History]:
        found: dict[str, dict[date, TaxDetails]] = defaultdict(dict)
        sql = f"select * from {_EVERY_VERSION} version where seller_id = any(%(ids)s::text[])"
        for row in self.tx.rows(sql, ids=list(ids)):
            number = self.tx.cipher.decrypt_tax_number(row.business_number)
            found[row.seller_id][row.applies_from] = record_of(
                TaxDetails, row._mapping, business_number=number
            )
        return dict(found)

    def keep(self, histories: Mapping[str, History]) -> None:
        encrypt = self.tx.cipher.encrypt_tax_number
        rows = [
            details._asdict()
            | {"seller_id": id, "applies_from": month, "business_number": encrypt(details.business_number)}
            for id, history in histories.items()
            for month, details in history.items()
        ]
        if rows:
            self.tx.execute(
                f"""
                insert into dated_tax_details select * from json_populate_recordset(null::dated_tax_details, %(rows)s)
                on conflict (seller_id, applies_from)
                do update set ({_FIELDS}) = ({", ".join(f"excluded.{name}" for name in TAX_FIELDS)})
                """,
                rows=as_json(rows),
            )
