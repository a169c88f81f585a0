"""Sending transfers through Toss, and finding out what became of them."""

import logging
import re
from collections.abc import Container, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from settlement.adapters.rails.toss.client import TossAccess, TossClient, TossReply
from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock
from settlement.application.ports.rail import ApiRail, MadeTransfer, Transfer, TransferOutcome, TransferState
from settlement.domain.calendar import BusinessCalendar
from settlement.domain.errors import Phrase

log = logging.getLogger(__name__)

KOREA = ZoneInfo("Asia/Seoul")
# Toss pays at once from 08:00 to 15:00 on business days. The margin is for a slow call.
EXPRESS_HOURS = time(8, 1), time(14, 50)
LISTS_KEPT_FOR = timedelta(minutes=1)
_FAILED = ("FAILED", "CANCELED", "REJECTED", "DELETED")
# A 4xx with one of these in its code is about our keys, a call still running, an earlier success
# or a fault at Toss. It does not show that the transfer is refused.
_NO_VERDICT = re.compile(
    "ALREADY|DUPLICATE|IDEMPOTEN|PROCESSING|CONSECUTIVE|PROVIDER|INTERNAL|UNKNOWN|COMMON|KEY|AUTH|CRYPT"
)
_ByReference = dict[str, list[dict[str, Any]]]


class TossPayouts(ApiRail):
    """Each transfer is a request of its own, although Toss takes 100 in one.

    One bad item fails its whole request, and only the idempotency key is documented to stop a
    second payment. A key that stood for a batch would change when the rest was sent again.
    """

    name = "toss"
    batch_size = 20

    def __init__(self, access: TossAccess, memo: str, clock: Clock, holidays: Container[date]) -> None:
        self.moves_real_money = not access.secret_key.startswith("test_")
        self._access = access
        self._memo = memo
        self._clock = clock
        self._calendar = BusinessCalendar(holidays)
        self._sellers: dict[str, dict[str, Any]] = {}
        self._sellers_read_at: datetime | None = None
        self._payouts: tuple[datetime | None, _ByReference] = None, {}

    def objection_to(self, transfer: Transfer) -> str | None:
        return (
            None
            if transfer.currency == "KRW"
            else Phrase("Toss Payments pays only KRW, not {currency}", currency=transfer.currency)
        )

    def balance(self) -> Mapping[str, int]:
        """Not `pendingAmount`: that is still due from the gateway, and is counted from its reports."""
        with closing(TossClient(self._access)) as client:
            reply = client.get("/v2/balances")
        match reply.status, reply.body.get("entityBody"):
            case 200, {"availableAmount": {"currency": "KRW", "value": int() | Decimal() as won}} if (
                won == int(won)
            ):
                return {"KRW": int(won)}
        raise Unavailable(f"Toss Payments gave no balance: HTTP {reply.status} {reply.code}".strip())

    def send(self, transfers: Sequence[Transfer]) -> Mapping[str, TransferOutcome]:
        outcomes = {}
        with closing(TossClient(self._access)) as client:
            self._refresh_sellers(client)
            for transfer in transfers:
                try:
                    if outcome := self._send_one(client, transfer):
                        outcomes[transfer.reference] = outcome
                except Unavailable as outage:
                    if not outcomes:
                        raise
                    log.warning("%s: %s", transfer.reference, outage)
                    break
        return outcomes

    def look_up(self, transfers: Sequence[Transfer], since: datetime) -> Mapping[str, TransferOutcome]:
        """Toss finds nothing by our reference, so its payouts are read from that day on.

        One reading serves a run's next batches too, each payout once. Only a fresh one says "not there".
        """
        now = self._clock.now()
        read_at, listed = self._payouts
        found = {transfer: listed.pop(transfer.reference, None) for transfer in transfers}
        if read_at is None or now - read_at > LISTS_KEPT_FOR or not all(found.values()):
            listed = self._payouts_from(since.astimezone(KOREA).date() - timedelta(days=1))
            found = {transfer: listed.pop(transfer.reference, None) for transfer in transfers}
            self._payouts = now, listed
        return {
            transfer.reference: _for_a_person(transfer, "twice")
            if items[1:]
            else _outcome(transfer, items[0])
            for transfer, items in found.items()
            if items
        }

    def made_since(self, since: datetime) -> Sequence[MadeTransfer]:
        listed = self._payouts_from(since.astimezone(KOREA).date())
        with closing(TossClient(self._access)) as client:
            self._refresh_sellers(client)
        seller_ids = {seller["id"]: id for id, seller in self._sellers.items()}
        made = (
            MadeTransfer(
                item["id"],
                reference,
                seller_ids.get(item["destination"]),
                int(item["amount"]["value"]),
                item["amount"]["currency"],
                datetime.fromisoformat(item["requestedAt"]),
                finished=item["status"] == "COMPLETED",
                withheld=int(kept) if (kept := (item.get("metadata") or {}).get("withheld")) else None,
            )
            for reference, items in listed.items()
            for item in items
            if item["status"] not in _FAILED
        )
        return sorted(
            (each for each in made if each.requested_at >= since), key=lambda each: each.requested_at
        )

    def _payouts_from(self, first_day: date) -> _ByReference:
        listed: _ByReference = {}
        with closing(TossClient(self._access)) as client:
            items = client.listed("/v2/payouts", payoutDateGte=first_day.isoformat())
            for item in {item["id"]: item for item in items}.values():  # two pages may show one payout
                listed.setdefault(item.get("refPayoutId", ""), []).append(item)
        return listed

    def _send_one(self, client: TossClient, transfer: Transfer) -> TransferOutcome | None:
        seller = self._sellers.get(transfer.seller_id)
        if seller is None:
            return TransferOutcome(
                TransferState.RETURNED, "Toss Payments has no seller with this id as its refSellerId"
            )
        if not _same_account(transfer, seller.get("account") or {}):
            return TransferOutcome(
                TransferState.RETURNED, "the seller's account at Toss Payments is not the approved one"
            )
        now = self._clock.now().astimezone(KOREA)
        item = {
            "refPayoutId": transfer.reference,
            "destination": seller["id"],
            "amount": {"currency": transfer.currency, "value": transfer.amount},
            "transactionDescription": self._memo,
            "metadata": {"withheld": str(transfer.withheld)},  # for books that a restore has set back
            **self._schedule(now),
        }
        reply = client.post("/v2/payouts", [item], f"payout-{transfer.reference}", now)
        if _is_refusal(reply):
            refused = TransferOutcome(TransferState.RETURNED, _reason(reply.error))
            return self.look_up([transfer], now).get(transfer.reference, refused)
        if reply.status not in (200, 401, 429):
            log.warning("%s: outcome unknown, HTTP %s %s", transfer.reference, reply.status, reply.code)
            return None
        ours = (item for item in reply.entity["items"] if item.get("refPayoutId") == transfer.reference)
        return next((_outcome(transfer, item) for item in ours), None)

    def _schedule(self, now: datetime) -> dict[str, str]:
        if self._calendar.is_open(now.date()) and EXPRESS_HOURS[0] <= now.time() < EXPRESS_HOURS[1]:
            return {"scheduleType": "EXPRESS"}
        next_day = self._calendar.add_business_days(now.date(), 1)
        return {"scheduleType": "SCHEDULED", "payoutDate": next_day.isoformat()}

    def _refresh_sellers(self, client: TossClient) -> None:
        now = self._clock.now()
        if self._sellers_read_at is None or now - self._sellers_read_at > LISTS_KEPT_FOR:
            self._sellers = {seller.get("refSellerId", ""): seller for seller in client.listed("/v2/sellers")}
            self._sellers_read_at = now


def _is_refusal(reply: TossReply) -> bool:
    return reply.status in (400, 403, 404, 422) and bool(reply.code) and not _NO_VERDICT.search(reply.code)


def _same_account(transfer: Transfer, account: Mapping[str, Any]) -> bool:
    """Toss pays the account that it has on file, and shows it with the middle masked."""
    shown = str(account.get("accountNumber", "")).replace("-", "")
    same_bank = str(account.get("bankCode", "")).lstrip("0") == transfer.bank_code.lstrip("0")
    pattern = ".+".join(map(re.escape, re.split(r"\*+", shown)))
    return same_bank and bool(re.fullmatch(pattern, transfer.account_number))


def _outcome(transfer: Transfer, item: Mapping[str, Any]) -> TransferOutcome:
    amount = item.get("amount") or {}
    if (amount.get("currency"), amount.get("value")) != (transfer.currency, transfer.amount):
        return _for_a_person(transfer, "with another amount")
    if item.get("status") in _FAILED:
        return TransferOutcome(TransferState.RETURNED, _reason(item.get("error") or {"code": item["status"]}))
    return TransferOutcome(
        TransferState.PAID if item.get("status") == "COMPLETED" else TransferState.ACCEPTED
    )


def _for_a_person(transfer: Transfer, how: str) -> TransferOutcome:
    """Left in transit, it is neither sent again nor given back to the seller's balance."""
    reason = f"Toss Payments has {transfer.reference} {how}; ask them, and mark it paid or returned"
    log.error(reason)
    return TransferOutcome(TransferState.ACCEPTED, reason)


def _reason(error: Mapping[str, Any]) -> str:
    words = f"Toss Payments: {error.get('code', '')} {error.get('message') or ''}"
    return re.sub(r"\d[\d-]{9,}", "***", words).strip()[:200]
