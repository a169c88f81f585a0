"""Who may do what."""

from enum import StrEnum
from typing import NamedTuple

from settlement.domain.errors import Forbidden


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    FINANCE = "finance"
    ADMIN = "admin"
    SERVICE = "service"
    SHOP = "shop"


PEOPLES_ROLES = tuple(role for role in Role if role not in (Role.SERVICE, Role.SHOP))


class Permission(StrEnum):
    FOLLOW = "follow"  # what became of orders, payments, sales and adjustments
    READ = "read"  # the rest of the books, tax figures among them
    RECORD = "record"  # sales, refunds, orders and payments; links to sellers' pages
    PROPOSE = "propose"  # a seller's details or an adjustment, by which no money moves until it is approved
    OPERATE = "operate"  # dead letters, unresolved payments, reconciliation runs
    ACCOUNT = "account"  # contracts, files, payouts, discrepancies, the close
    ADMINISTER = "administer"  # keys and people


_READING = {Permission.FOLLOW, Permission.READ}
_PERMISSIONS = {
    Role.VIEWER: _READING,
    Role.SHOP: {Permission.FOLLOW, Permission.RECORD, Permission.PROPOSE},
    Role.SERVICE: {*_READING, Permission.RECORD},
    Role.OPERATOR: {*_READING, Permission.OPERATE},
    Role.FINANCE: {*_READING, Permission.RECORD, Permission.PROPOSE, Permission.ACCOUNT},
    Role.ADMIN: set(Permission),
}


class Principal(NamedTuple):
    """A person or a program. `name` is what the audit log shows."""

    name: str
    role: Role
    seller_id: str | None = None  # confines it to what this seller may see
    key_id: int | None = None  # of the API key that it came with

    def may(self, permission: Permission, seller_id: str | None = None) -> bool:
        """`seller_id` is given only where a confined key is welcome."""
        if self.seller_id is not None:
            return permission in _READING and seller_id == self.seller_id
        return permission in _PERMISSIONS[self.role]

    def seller_meant(self, asked: str | None = None) -> str | None:
        """For a filter by seller. Whoever is confined gets their own, and may name no other."""
        if self.seller_id is None:
            return asked
        self.require(Permission.READ, asked or self.seller_id)
        return self.seller_id

    def require(self, permission: Permission, seller_id: str | None = None) -> None:
        if self.may(permission, seller_id):
            return
        if self.seller_id:
            raise Forbidden(
                "this needs the {permission} permission, and the key is confined to seller {seller}",
                code="key_confined",
                permission=permission,
                seller=self.seller_id,
            )
        raise Forbidden(
            "this needs the {permission} permission, which {name} ({role}) lacks",
            code="permission_lacking",
            permission=permission,
            name=self.name,
            role=self.role,
        )


SCHEDULER = Principal("scheduler", Role.ADMIN)
