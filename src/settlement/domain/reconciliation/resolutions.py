"""What may lie behind a discrepancy, each with its entry. The sides follow from which way the money went."""

from settlement.domain.ledger import Account
from settlement.domain.reconciliation.discrepancies import (
    CorrectingAccounts,
    Discrepancy,
    DiscrepancyKind,
    DiscrepancySource,
    DiscrepancySubject,
)


def resolutions_of(it: Discrepancy) -> dict[str, CorrectingAccounts | None]:
    return {"no_entry": None, **_entries(it)}


def _entries(it: Discrepancy) -> dict[str, CorrectingAccounts]:
    if it.subject is DiscrepancySubject.FEE:  # it is booked already, as the gateway charged it
        return {"input_vat": _moving(it.difference, Account.INPUT_VAT, Account.GATEWAY_FEE_EXPENSE)}
    if not (surplus := _surplus(it)):
        return {}
    loss, fee = ("gain", "fee_returned") if surplus > 0 else ("loss", "fee")
    others = {loss: Account.WRITE_OFFS, fee: Account.GATEWAY_FEE_EXPENSE, "opening": Account.OPENING_BALANCES}
    if it.subject is DiscrepancySubject.DEPOSIT:
        others["from_gateway"] = Account.GATEWAY_RECEIVABLE
    holder = Account.BANK if it.source is DiscrepancySource.BANK else Account.GATEWAY_RECEIVABLE
    return {name: _moving(surplus, holder, other) for name, other in others.items()}


def _surplus(it: Discrepancy) -> int:
    """How much more the gateway or the bank holds than our books say. Zero where no entry can be the answer."""
    if it.source is DiscrepancySource.GATEWAY:
        return -it.difference if it.subject is DiscrepancySubject.REFUND else it.difference
    if it.line_id is None or it.kind is DiscrepancyKind.MISSING_THERE or not it.their_evidence:
        return 0  # only a line shows that money moved
    return it.difference if it.their_evidence[0].amount > 0 else -it.difference


def _moving(amount: int, into: Account, out_of: Account) -> CorrectingAccounts:
    return CorrectingAccounts(into, out_of) if amount > 0 else CorrectingAccounts(out_of, into)
