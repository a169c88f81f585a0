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


PEOPLES_ROLES = tuple(role for role in Role if role is not Role.SERVICE)


class Permission(StrEnum):
    READ = "read"
    RECORD = "record"  # sales, refunds, orders and payments
    OPERATE = "operate"  # dead letters, unresolved payments, reconciliation runs
    ACCOUNT = "account"  # contracts, sellers, payouts, discrepancies, the close
    ADMINISTER = "administer"  # keys and people


_PERMISSIONS = {
    Role.VIEWER: {Permission.READ},
    Role.SERVICE: {Permission.READ, Permission.RECORD},
    Role.OPERATOR: {Permission.READ, Permission.OPERATE},
    Role.FINANCE: {Permission.READ, Permission.RECORD, Permission.ACCOUNT},
    Role.ADMIN: set(Permission),
}


class Principal(NamedTuple):
    """A person or a program. `name` is what the audit log shows."""

    name: str
    role: Role
    seller_id: str | None = None  # confines it to this seller's statements and balance

    def may(self, permission: Permission, seller_id: str | None = None) -> bool:
        """`seller_id` is given only where a confined key is welcome."""
        if self.seller_id is not None:
            return permission is Permission.READ and seller_id == self.seller_id
        return permission in _PERMISSIONS[self.role]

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
