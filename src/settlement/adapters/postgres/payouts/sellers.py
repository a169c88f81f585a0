from collections.abc import Collection, Sequence

from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.payouts.ids import IDS, packed
from settlement.adapters.postgres.store import Store
from settlement.domain.sellers import BankAccount, Hold, HoldTarget, Seller, TaxType

_PLAIN = (
    "seller_id",
    "name",
    "tax_type",
    "business_number",
    "withholding",
    "minimum_payout",
    "account_changed_by",
)
_ACCOUNT = ("bank_code", "account_number", "account_holder")
_COLUMNS = ", ".join(_PLAIN + _ACCOUNT)


class PostgresSellers(Store):
    def get(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        return self._select(f"seller_id = any({IDS})", ids=packed(seller_ids))

    def lock(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        return self._select(f"seller_id = any({IDS}) order by seller_id for update", ids=packed(seller_ids))

    def after(self, seller_id: str, limit: int) -> list[Seller]:
        found = self._select(
            "seller_id > %(id)s order by seller_id limit %(limit)s", id=seller_id, limit=limit
        )
        return list(found.values())

    def put(self, sellers: Sequence[Seller]) -> None:
        if not sellers:
            return
        rows = [
            {name: getattr(seller, name) for name in _PLAIN}
            | dict(zip(_ACCOUNT, seller.account or (), strict=False))
            for seller in sellers
        ]
        self.tx.execute(
            f"""
            insert into sellers ({_COLUMNS}) select {_COLUMNS} from json_populate_recordset(null::sellers, %(rows)s)
            on conflict (seller_id) do update
                set ({_COLUMNS}) = ({", ".join(f"excluded.{name}" for name in _PLAIN + _ACCOUNT)})
            """,
            rows=as_json(rows),
        )

    def _select(self, condition: str, **parameters: object) -> dict[str, Seller]:
        rows = self.tx.rows(f"select {_COLUMNS} from sellers where {condition}", **parameters)
        return {
            id: Seller(
                seller_id=id,
                name=name,
                tax_type=tax_type and TaxType(tax_type),
                business_number=business_number,
                withholding=withholding,
                minimum_payout=minimum,
                account_changed_by=changed_by,
                account=BankAccount(*account) if account[0] else None,
            )
            for id, name, tax_type, business_number, withholding, minimum, changed_by, *account in rows
        }


class PostgresHolds(Store):
    def active(self) -> dict[HoldTarget, Hold]:
        rows = self.tx.rows(
            """
            select seller_id, order_id, line_id, reason, placed_by, placed_at from holds
            where released_at is null order by 1, 2, 3
            """
        )
        holds = (Hold(HoldTarget(*row[:3]), *row[3:]) for row in rows)
        return {hold.target: hold for hold in holds}

    def add(self, hold: Hold) -> None:
        self.tx.execute(
            """
            insert into holds (seller_id, order_id, line_id, reason, placed_by, placed_at)
            values (%(seller_id)s, %(order_id)s, %(line_id)s, %(reason)s, %(by)s, %(at)s)
            """,
            **hold.target._asdict(),
            reason=hold.reason,
            by=hold.placed_by,
            at=hold.placed_at,
        )

    def release(self, target: HoldTarget) -> None:
        self.tx.execute(
            """
            update holds set released_at = %(now)s
            where (seller_id, order_id, line_id) = (%(seller_id)s, %(order_id)s, %(line_id)s) and released_at is null
            """,
            **target._asdict(),
            now=self.clock.now(),
        )
