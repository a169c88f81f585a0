"""Who needs a second factor, and when a code counts."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from settlement.domain.access import Role
from settlement.domain.errors import Invalid


@dataclass(frozen=True)
class FactorRule:
    enabled: bool = True

    def applies_to(self, role: Role) -> bool:
        return self.enabled and role in (Role.FINANCE, Role.ADMIN)


def code_as_typed(text: str) -> str:
    return re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", text)).lower()


def is_from_app(code: str) -> bool:
    return bool(re.fullmatch("[0-9]{6}", code))


def recovery_hash(code: str) -> str:
    # It holds 80 random bits, so a plain hash will do, and needs no encryption key.
    return sha256(code_as_typed(code).encode(errors="replace")).hexdigest()


def wrong_code() -> Invalid:
    return Invalid("code", "is not the code that your app shows now", code="wrong_code")


class SpentCodes(NamedTuple):
    """Each code works once."""

    last_step: int  # of the latest code from the app
    recovery_left: Sequence[str]  # hashes

    def after_step(self, step: int | None) -> "SpentCodes":
        if step is None:
            raise wrong_code()
        if step <= self.last_step:
            raise Invalid("code", "has been used; wait for your app to show the next one", code="code_used")
        return self._replace(last_step=step)

    def after_recovery(self, code: str) -> "SpentCodes":
        if (hash := recovery_hash(code)) not in self.recovery_left:
            raise Invalid(
                "code", "must be six digits from your app, or an unused recovery code", code="wrong_code"
            )
        return self._replace(recovery_left=[each for each in self.recovery_left if each != hash])
