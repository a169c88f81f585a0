"""A charge, a look-up, a partial refund and a pull, tried with a vendor's test keys before going live."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from uuid import uuid4

from settlement.application.checkout.views import SAMPLE_AMOUNT
from settlement.application.errors import Unavailable
from settlement.application.ports.clock import Clock
from settlement.application.ports.gateway import (
    Answer,
    Charge,
    Gateway,
    GatewayOutcome,
    GatewayRecords,
    NeedsBrowser,
    PaymentMethod,
    RefundCall,
    VendorTestMode,
)
from settlement.domain.checks import CheckResult, Verdict
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.fields import check_amount
from settlement.domain.money import Money, decimals_of

STEPS = CHARGE, LOOK_UP, REFUND, PULL = "charge", "look_up", "partial_refund", "pull"
# A vendor may list a payment some moments after it has answered for it.
PULL_PAUSES = 0, 2, 8

_VERDICTS = {GatewayOutcome.APPROVED: Verdict.HOLDS, GatewayOutcome.PENDING: Verdict.NOT_PROVED}


@dataclass(frozen=True)
class GatewayCheck:
    gateway: Gateway | None
    records: GatewayRecords | None
    test_mode: VendorTestMode | None
    clock: Clock
    sleep: Callable[[float], None]

    @property
    def has_vendor(self) -> bool:
        return bool(self.gateway and self.records and self.test_mode)

    def run(
        self, amount: Money = SAMPLE_AMOUNT, method: PaymentMethod | None = None, attempt_id: str = ""
    ) -> list[CheckResult]:
        """A result for each step. Nothing is written to our books. Without `method`, a test card pays."""
        if not (self.gateway and self.records and self.test_mode):
            raise Conflict("there is no vendor to check", code="no_vendor_to_check")
        if not self.test_mode.is_on:
            raise Conflict(
                "the check makes a charge, so it runs with test keys only, and a key that is set is not one",
                code="gateway_keys_are_live",
            )
        decimals_of(amount.currency)
        check_amount("amount", amount.amount)
        # Not a half, so that the refund cannot be mistaken for what is left.
        part = Money(amount.amount // 5, amount.currency)
        if not part.amount:
            raise Invalid("amount", "is too small to refund a fifth of")
        attempt_id = attempt_id or f"check-{uuid4().hex}"
        charge, first_day = Charge(attempt_id, attempt_id, amount), self.clock.today()
        try:
            method = method or self.test_mode.sample_method()
        except NeedsBrowser as reason:
            results = [CheckResult(CHARGE, Verdict.NOT_PROVED, reason.args[0])]
        except Unavailable as outage:
            results = [CheckResult(CHARGE, Verdict.FAILS, str(outage))]
        else:
            self.gateway.check(charge, method)
            results = list(_move_money(self.gateway, charge, method, part))
        results += [
            CheckResult(step, Verdict.NOT_PROVED, Phrase("not tried, as it needs the charge"))
            for step in STEPS[len(results) : -1]
        ]
        held = {result.name for result in results if result.verdict is Verdict.HOLDS}
        moved = [amount] * (CHARGE in held) + [Money(-part.amount, part.currency)] * (REFUND in held)
        return [*results, CheckResult(PULL, *self._pull(self.records, first_day, attempt_id, moved))]

    def _pull(self, records: GatewayRecords, since: date, id: str, moved: list[Money]) -> tuple[Verdict, str]:
        for pause in PULL_PAUSES:
            self.sleep(pause)
            try:
                lines = [line for line in records.lines(since, self.clock.today()) if line.order_id == id]
            except Unavailable as outage:
                return Verdict.FAILS, str(outage)
            if not moved:
                return Verdict.NOT_PROVED, Phrase(
                    "the records were read, but there is no charge to find in them"
                )
            listed = [Money(line.amount, line.currency) for line in lines]
            if all(each in listed for each in moved):
                return Verdict.HOLDS, Phrase("the records list {moved}", moved=_in_words(moved))
            if any(each not in moved for each in listed) and len(listed) >= len(moved):
                return Verdict.FAILS, Phrase(
                    "the records list {listed} instead of {moved}",
                    listed=_in_words(listed),
                    moved=_in_words(moved),
                )
        missing = _in_words([each for each in moved if each not in listed])
        return Verdict.NOT_PROVED, Phrase("the records do not yet list {missing}", missing=missing)


def _move_money(
    gateway: Gateway, charge: Charge, method: PaymentMethod, part: Money
) -> Iterator[CheckResult]:
    answer = gateway.prepare(charge, method)
    if answer.outcome is GatewayOutcome.PREPARED:
        charge = charge._replace(reference=answer.reference)
        answer = gateway.charge(charge, method)
    charged = Phrase("{amount} was charged as {attempt}", amount=charge.amount, attempt=charge.attempt_id)
    yield _result(CHARGE, answer, charged)
    if answer.outcome is not GatewayOutcome.APPROVED:
        return
    yield _result(LOOK_UP, gateway.find_charge(charge), Phrase("the charge was found again"))
    refund = RefundCall("check", charge, part)
    answer = gateway.refund(refund)
    if answer.outcome is GatewayOutcome.APPROVED:
        answer = gateway.find_refund(refund)
    yield _result(REFUND, answer, Phrase("{part} was refunded, and the refund was found again", part=part))


def _result(step: str, answer: Answer, success: str) -> CheckResult:
    verdict = _VERDICTS.get(answer.outcome, Verdict.FAILS)
    why = Phrase("the gateway's answer is {outcome}", outcome=answer.outcome.replace("_", " "))
    if answer.reason:
        why = Phrase("{why}: {reason}", why=why, reason=answer.reason)
    return CheckResult(step, verdict, success if verdict is Verdict.HOLDS else why)


def _in_words(amounts: list[Money]) -> str:
    return ", ".join(map(str, amounts))
