"""Time-based codes (RFC 6238), as every authenticator app makes them: six digits for each 30 seconds."""

import hmac
from datetime import datetime

import pyotp

ISSUER = "settlement"
# A phone's clock may be this many steps ahead or behind.
DRIFT = 1


class TotpAuthenticator:
    def new_secret(self) -> str:
        return pyotp.random_base32()

    def link(self, secret: str, name: str) -> str:
        return pyotp.TOTP(secret).provisioning_uri(name, issuer_name=ISSUER)

    def step_of(self, secret: str, code: str, now: datetime) -> int | None:
        totp = pyotp.TOTP(secret)
        present = int(now.timestamp()) // totp.interval
        steps = range(present + DRIFT, present - DRIFT - 1, -1)
        given = code.encode(errors="replace")
        return next((s for s in steps if hmac.compare_digest(totp.generate_otp(s).encode(), given)), None)
