"""Reads a gateway's report into lines whose signs mean one thing, however the file writes them."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from settlement.adapters.files.cells import shown
from settlement.adapters.files.columns import Layout
from settlement.adapters.files.gateway_reports.mapping import (
    EXTRA_COLUMNS,
    KIND_WORDS,
    LAYOUT_NAMES,
    ReportMapping,
    columns,
    shipped_mapping,
)
from settlement.adapters.files.headers import plain
from settlement.adapters.files.locating import top_rows
from settlement.adapters.files.table import Table
from settlement.application.errors import BadFile
from settlement.application.ports.files import ReadOptions
from settlement.domain.errors import Invalid
from settlement.domain.fields import FIRST_YEAR, LAST_YEAR, check_text, check_time
from settlement.domain.reconciliation.gateway_accounts import Issuer
from settlement.domain.reconciliation.gateway_lines import GatewayLine, IssuedLines, LineKind, vat_within

_CHARGE = LineKind.CHARGE
_OUT = frozenset({"refund", "chargeback", "payout"})
_BACK = frozenset({"refund_reversal", "chargeback_reversal", "payout_reversal"})


def read_gateway_report(
    path: Path, options: ReadOptions, mapping: ReportMapping | None = None, zone_given: bool = False
) -> IssuedLines:
    """Without a mapping, the headings tell the layout. `BadFile` may follow any line."""
    headings = {plain(cell) for cells in top_rows(path, options) for cell in cells}
    known = (shipped for name in LAYOUT_NAMES if (shipped := shipped_mapping(name)).recognises(headings))
    mapping = mapping or next(known, ReportMapping())
    named = mapping.columns_among(headings) | dict(options.columns)
    zone = options.timezone if zone_given else mapping.timezone or options.timezone
    if named.get("zone") or named.get("occurred_at", "").lower().endswith("_utc"):
        zone = ZoneInfo("UTC")
    for name in ("zone", "refunded_at"):  # a heading of that name means nothing without a mapping
        named.setdefault(name, "")
    layout = Layout(
        columns(order_id_required=named.get("order_id") != ""),
        refuse_misspellings=not mapping.columns,
        takes_json=mapping == shipped_mapping("toss"),
    )
    options = replace(options, columns=named, timezone=zone, currency=options.currency or mapping.currency)
    table = Table(path, layout, options)
    lines = _ReportLines(table, mapping)
    simple = not any(table.has(name) for name in EXTRA_COLUMNS)
    return IssuedLines(table.read(lines.build_from_own_columns if simple else lines.build), lines.issuer)


class _ReportLines:
    def __init__(self, table: Table, mapping: ReportMapping) -> None:
        self._table = table
        self._mapping = mapping
        self.issuer = Issuer(mapping.gateway, keys_repeat=mapping.keys_repeat)
        self._words = {
            plain(word): kind
            for kinds in (KIND_WORDS if not mapping.other_kinds else {}, mapping.kinds)
            for kind, words in kinds.items()
            for word in words
        }
        self._charge_words: set[str | None] = set()

    def build_from_own_columns(self, line: int, values: dict[str, Any]) -> tuple[int, GatewayLine]:
        """A shortcut for the plain charge, which is nearly every line of a large file."""
        get = values.get
        amount, fee, at, word = get("amount", 0), get("fee", 0), values["occurred_at"], get("kind")
        if amount > 0 and fee >= 0 and word in self._charge_words and FIRST_YEAR <= at.year <= LAST_YEAR:
            return line, GatewayLine(_CHARGE, amount, fee, values["currency"], at, get("order_id", ""))
        built = self.build(line, values)
        if built[1].kind is _CHARGE:
            self._charge_words.add(word)
        return built

    def build(self, line: int, values: dict[str, Any]) -> tuple[int, GatewayLine]:
        get, at = values.get, values["occurred_at"]
        kind, amount, fee = self._figures(values)
        if kind is LineKind.REFUND:
            at = get("refunded_at", at)
        check_time("occurred_at", at)
        if merchant := get("merchant_id"):
            self.issuer.merchants.add(merchant)
        if "zone" in values:
            at = at.astimezone(UTC) - self._offset(values["zone"])
        if reference := get("transaction_key", ""):
            check_text("transaction_key", reference)
        order_id, payment, payout = get("order_id", ""), get("payment_key", ""), get("payout_id", "")
        names = order_id, reference, payment, payout
        vat = vat_within(fee - amount if kind is LineKind.FEE else fee, get("fee_vat", 0))
        return line, GatewayLine(kind, amount, fee, values["currency"], at, *names, get("payout_on"), vat)

    def _figures(self, values: dict[str, Any]) -> tuple[LineKind, int, int]:
        written, net = _credit_less_debit(values, "amount"), _credit_less_debit(values, "net")
        if net is not None and values.get("amount_currency", values["currency"]) != values["currency"]:
            written = None  # converted, so only the net is in this currency
        fee = values.get("fee", 0) + values.get("fee_vat", 0)
        kind = self._kind(values, written or net or 0)
        if written is None and net is None and not (kind == "fee" and fee):
            raise Invalid("amount", "is empty")
        if net is not None and (written is None or kind.startswith("payout")):
            written, fee, net = net, 0, None
        amount = written = written or 0
        if kind in _OUT or (kind == "fee" and not self._mapping.signed):
            amount = -abs(written)
        elif kind in _BACK:
            amount = abs(written)

        if net is not None:
            kept = amount - (net if self._mapping.signed or amount >= 0 else -abs(net))
            # A VAT column that we did not read may lie between the fee and the net.
            if "fee" in values and not abs(fee) <= abs(kept) <= abs(fee) * 5 // 4 + bool(fee):
                raise Invalid("net", "is not the amount less the fee", code="net_disagrees")
            fee = kept
        elif fee and not self._mapping.signed:
            fee = self._cost(kind, written, fee)
        return LineKind("payout" if kind == "payout_reversal" else kind), amount, fee

    def _kind(self, values: dict[str, Any], amount: int) -> str:
        word = values.get("kind")
        kind = self._words.get(plain(word), self._mapping.other_kinds) if word else "charge"
        if kind is None:
            kinds = ", ".join(KIND_WORDS)
            raise Invalid(
                "kind",
                "{word} is none of {kinds}",
                code="unknown_line_kind",
                word=shown(word or ""),
                kinds=kinds,
            )
        return "refund" if kind == "charge" and amount < 0 else kind

    def _cost(self, kind: str, written: int, fee: int) -> int:
        """A refund that mirrors a charge, with its fee signed as a charge's would be, gives the fee back."""
        if kind == "refund":
            return fee * self._sign_of_fees * (-1 if written > 0 else 1)
        return fee * self._sign_of_fees if kind in _BACK else abs(fee)

    @cached_property
    def _sign_of_fees(self) -> int:
        """Some gateways write what they keep of a charge below zero."""

        def sign(_: int, values: dict[str, Any]) -> int | None:
            if values.get("fee") and self._kind(values, values.get("amount", 0)) == "charge":
                return 1 if values["fee"] > 0 else -1
            return None

        with suppress(BadFile):  # the main pass reports it
            return next(self._table.read(sign), 1)
        return 1

    def _offset(self, zone: str) -> timedelta:
        if zone not in self._mapping.zones:
            raise Invalid("zone", "{zone} is unknown", code="unknown_zone", zone=shown(zone))
        return timedelta(hours=self._mapping.zones[zone])


def _credit_less_debit(values: dict[str, Any], name: str) -> int | None:
    credit, debit = values.get(name), values.get(f"{name}_debit")
    return None if credit is None and debit is None else (credit or 0) - abs(debit or 0)
