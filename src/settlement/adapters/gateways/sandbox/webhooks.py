"""The sandbox's webhooks: one notice as JSON, signed with HMAC-SHA256."""

import hmac
import json
from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from settlement.application.ports.gateway import Notice
from settlement.domain.errors import Invalid
from settlement.domain.fields import check_id

HEADER = "sandbox-signature"


def signed(notice: Notice, secret: str | None) -> tuple[bytes, dict[str, str]]:
    body = json.dumps(notice._asdict()).encode()
    return body, {HEADER: _signature(body, secret)}


def verified(body: bytes, headers: Mapping[str, str], secret: str | None) -> Notice:
    given = headers.get(HEADER, "")
    if not (given.isascii() and hmac.compare_digest(_signature(body, secret), given)):
        raise Invalid("Sandbox-Signature", "the signature is missing, or is not that of this body")
    try:
        notice = TypeAdapter(Notice).validate_json(body)
    except ValidationError:
        raise Invalid("body", "must be JSON with a topic and a reference") from None
    check_id("reference", notice.reference)
    if notice.refund_id:
        check_id("refund_id", notice.refund_id)
    return notice


def _signature(body: bytes, secret: str | None) -> str:
    if not secret:
        raise Invalid("Sandbox-Signature", "no signature is valid without SETTLEMENT_SANDBOX_WEBHOOK_SECRET")
    return hmac.new(secret.encode(), body, "sha256").hexdigest()
