"""Adding and changing sellers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import date
from itertools import chain
from typing import NamedTuple

from settlement.application.errors import BadFile, FileProblem
from settlement.application.ids import admit_ids
from settlement.application.payouts.ports import PayoutsUnitOfWork
from settlement.application.payouts.runs import raise_versions, void_payouts
from settlement.application.transactions import batches
from settlement.domain.errors import Conflict, Invalid, Phrase
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.payouts.payouts import Payout, PayoutStatus
from settlement.domain.payouts.sellers import Seller, SellerFileRow
from settlement.domain.secrecy import without_resident_number
from settlement.domain.settling.contracts import EVERY_SELLER
from settlement.domain.tax_details import (
    ALWAYS,
    TAX_FIELDS,
    History,
    TaxDetails,
    changes_between,
    faults_in,
    faults_of,
    from_month_on,
    in_force,
    restated,
    shown_number,
)

_FIELDS = [field.name for field in fields(Seller) if field.compare and field.name != "seller_id"]


class Saved(NamedTuple):
    added: int = 0
    changed: int = 0
    accounts_changed: int = 0


def save_sellers(
    uow: PayoutsUnitOfWork, sellers: Sequence[Seller], actor: str, *, confirm_new_ids: bool = False
) -> Saved:
    return load_sellers(uow, map(SellerFileRow, sellers), actor, confirm_new_ids=confirm_new_ids)


def load_sellers(
    uow: PayoutsUnitOfWork,
    rows: Iterable[SellerFileRow],
    actor: str,
    *,
    confirm_new_ids: bool = False,
    file: str | None = None,
) -> Saved:
    """Each seller comes once. What a row leaves unstated stays as it is."""
    first_open = uow.tax_details.first_open_month()
    rows = _admitted(uow, rows, actor, confirm_new_ids)
    uow.payout_items.lock()
    saved = [_save(uow, batch, actor, first_open, file) for batch in batches(rows)]
    return Saved(*map(sum, zip(*saved, strict=True)))


def _admitted(
    uow: PayoutsUnitOfWork, rows: Iterable[SellerFileRow], actor: str, confirm_new_ids: bool
) -> list[SellerFileRow]:
    sent = [(ScopedId(IdKind.SELLER, row.seller.seller_id), row) for row in rows]
    admitted = admit_ids(uow, (id for id, _ in sent), actor, confirm_new_ids=confirm_new_ids)
    by_id: dict[str, SellerFileRow] = {}
    for id, row in sent:
        if (stored := admitted.spelling(id)) in by_id:
            raise Conflict("seller {id} comes twice", code="seller_repeated", id=stored)
        by_id[stored] = row._replace(seller=replace(row.seller, seller_id=stored))
    return list(by_id.values())


def _save(
    uow: PayoutsUnitOfWork, rows: Sequence[SellerFileRow], actor: str, first_open: date, file: str | None
) -> Saved:
    known = uow.sellers.lock([row.seller.seller_id for row in rows])
    histories = uow.tax_details.histories(known)
    currencies = _likely_currencies(uow, [row.seller for row in rows], known)
    added, changed, moved, earlier, problems = [], [], {}, {}, []
    for row in rows:
        id = row.seller.seller_id
        before, history = known.get(id), histories.get(id, {})
        row = row._replace(seller=row.seller.with_minimum_in(currencies.get(id, ())))
        try:
            seller, dated = _as_meant(row, before, history, first_open, uow.clock.today())
        except Invalid as fault:
            if not file:
                raise
            problems.append(FileProblem.of(row.line, fault))
            continue
        if before is None:
            added.append(replace(seller, account_changed_by=actor if seller.account else None, version=1))
            continue
        if seller == before and dated == history:
            continue
        _check_seen(row, before)
        seller = replace(seller, account_changed_by=before.account_changed_by, version=before.version + 1)
        if seller.account != before.account:
            seller = moved[id] = replace(seller, account_changed_by=actor)
        changed.append(seller)
        earlier[id] = {month: dated[month] for month in sorted(dated)[:-1] if dated != history}
        changes: dict[str, object] = {**_changes(before, seller)}
        for month, details in earlier[id].items():
            if details != history.get(month):
                changes[f"from {month:%Y-%m}"] = changes_between(in_force(history, month), details)
        action = "seller.account_changed" if id in moved else "seller.changed"
        uow.audit.write(actor, action, f"seller/{id}", details=changes)
    if file and problems:
        raise BadFile(file, problems)
    uow.tax_details.keep(earlier)
    if added:
        accounts = {seller.seller_id: seller.account and str(seller.account) for seller in added}
        subject = f"seller/{added[0].seller_id}" if len(added) == 1 else "sellers"
        uow.audit.write(actor, "sellers.added", subject, details={"accounts": accounts})
    uow.sellers.put(added + changed)
    if moved:
        _void_approvals(uow, moved, actor)
    return Saved(len(added), len(changed), len(moved))


def _check_seen(row: SellerFileRow, before: Seller) -> None:
    if row.seen == 0:
        raise Conflict("seller {id} is on file already", code="seller_exists", id=before.seller_id)
    if row.seen not in (None, before.version):
        raise Conflict("somebody has changed these details since you opened them", code="details_changed")


def _as_meant(
    row: SellerFileRow, before: Seller | None, history: History, first_open: date, today: date
) -> tuple[Seller, History]:
    """The seller, which bears its latest tax details; and its tax details in every month."""
    seller, since = row.seller, row.seller.tax_details_from
    if row.masked_account:
        seller = replace(seller, account=row.masked_account.unmasked(before.account if before else None))
    stated = TaxDetails.of(seller)
    stored = next(iter(from_month_on(history, since or date.max)), None)
    if before and stored:
        kept = set(row.unstated)
        if stated.business_number == shown_number(stored.business_number):
            kept.add("business_number")  # a resident number comes back as it was shown
        stated = stated._replace(**{name: getattr(stored, name) for name in kept & set(TAX_FIELDS)})
        seller = replace(seller, **{name: getattr(before, name) for name in kept})
    history = restated(history, stated, since, first_open, today)
    latest = max(history)
    seller = replace(
        seller, **history[latest]._asdict(), tax_details_from=None if latest == ALWAYS else latest
    )
    for fault in chain(faults_in(stated, stored), faults_of(seller, before)):
        raise fault
    return seller, history


def _likely_currencies(
    uow: PayoutsUnitOfWork, sellers: Sequence[Seller], known: Mapping[str, Seller]
) -> dict[str, set[str]]:
    """For each bare minimum: that of the seller's last one, of its sales, or of its contracts."""
    bare = [seller.seller_id for seller in sellers if seller.minimum_payout and not seller.minimum_currency]
    if not bare:
        return {}
    stored = {id: {seller.minimum_currency} for id, seller in known.items() if seller.minimum_currency}
    owed, agreed = defaultdict(set), defaultdict(set)
    for balance in uow.ledger.balances(bare):
        owed[balance.seller_id].add(balance.currency)
    for contract in uow.contracts.for_sellers(bare):
        agreed[contract.seller_id].add(contract.currency)
    return {id: stored.get(id) or owed[id] or agreed[id] or agreed[EVERY_SELLER] for id in bare}


def _changes(before: Seller, after: Seller) -> dict[str, list[str | None]]:
    """An account's text is masked, and so is a resident number."""
    pairs = {name: (getattr(before, name), getattr(after, name)) for name in _FIELDS}
    return {
        name: [None if value is None else without_resident_number(str(value)) for value in pair]
        for name, pair in pairs.items()
        if pair[0] != pair[1]
    }


def _void_approvals(uow: PayoutsUnitOfWork, moved: dict[str, Seller], actor: str) -> None:
    redirected = []
    stranded: dict[Payout, str] = {}
    for payout in uow.payouts.unsent_to(moved):
        if account := moved[payout.seller_id].account:
            reason = Phrase("the seller's account was changed")
            if payout.status is PayoutStatus.APPROVED:
                uow.audit.write(actor, "payout.approval_voided", f"payout/{payout.payout_id}", reason)
            redirected.append(payout.redirected(account, reason))
        else:
            stranded[payout] = Phrase("the seller's account was removed")
    uow.payouts.update(redirected)
    void_payouts(uow, stranded, actor)
    raise_versions(uow, [*redirected, *stranded])
