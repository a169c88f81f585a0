"""Loading contracts and promotions, and overriding the calendar. Neither changes what is already settled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from settlement.application.ids import admit_ids, resolve_ids
from settlement.application.settling.ports import SettlingUnitOfWork
from settlement.domain.errors import Conflict, Invalid
from settlement.domain.fields import check_reason
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.settling.contracts import EVERY_SELLER, Contract
from settlement.domain.settling.month_end import LoadedContract
from settlement.domain.settling.promotions import Agreement, Promotion, TermsBook


def load_contracts(
    uow: SettlingUnitOfWork, contracts: Sequence[Agreement], actor: str, *, confirm_new_ids: bool = False
) -> int:
    """Add or replace contracts and promotions, and count those that changed. Others stay as they are."""
    contracts = admit_contracts(uow, contracts, actor, confirm_new_ids)
    if not _changed(contracts, uow.contracts.all()):
        return 0  # without the lock, which would hold up settling
    uow.contracts.lock()
    stored = uow.contracts.all()
    changed = _changed(contracts, stored)
    _check_leaves_settled(uow, changed, stored)
    uow.contracts.put(changed)
    now = uow.clock.now()
    uow.month_end.add_loads([LoadedContract(each, now) for each in changed if isinstance(each, Contract)])
    by_name = defaultdict(list)
    for each in changed:
        if isinstance(each, Promotion):
            uow.audit.write(actor, "promotion.loaded", f"promotion/{each.name}", "", {"terms": each})
        else:
            by_name[each.name].append(each)
    for name, same in sorted(by_name.items()):
        details = {
            "for": [c.slot for c in same],
            "terms": same[0].terms,
            "categories": same[0].all_categories,
        }
        uow.audit.write(actor, "contract.loaded", f"contract/{name}", "", details)
    return len(changed)


def _check_leaves_settled(
    uow: SettlingUnitOfWork, changed: Sequence[Agreement], stored: Sequence[Agreement]
) -> None:
    before, after = TermsBook(stored), TermsBook([*stored, *changed])
    after.check_promotions(changed)
    slots = {each.slot for each in changed}
    replaced = [each for each in stored if each.slot in slots]
    for occasion, terms, sales in uow.settlements.settled_since([*changed, *replaced]):
        was, now = before.governing(occasion), after.governing(occasion)
        if not now or now == was or after.terms_of(now) == terms:
            continue
        if was and was.contract == now.contract and (promotion := now.promotion or was.promotion):
            raise Conflict(
                'promotion "{name}" would change sales that are already settled, such as {sales:,} '
                "of seller {seller} on {day}. Change only days that have no settled sales",
                code="contract_changes_settled",
                name=promotion.name,
                sales=sales,
                seller=occasion.seller_id,
                day=occasion.paid_on if promotion.by == "paid_at" else occasion.completed_on,
            )
        raise Conflict(
            'contract "{name}" would change sales that are already settled, such as {sales:,} '
            "of seller {seller} on {day}. Give it a later effective_from",
            code="contract_changes_settled",
            name=now.contract.name,
            sales=sales,
            seller=occasion.seller_id,
            day=occasion.completed_on,
        )


def check_categories(
    uow: SettlingUnitOfWork, orders: Sequence[Sequence[tuple[str, str, str | None]]]
) -> None:
    """Of orders' lines, each a seller, a currency and a category, by today's contracts."""
    sellers = {seller_id for lines in orders for seller_id, _, _ in lines}
    book, today = uow.contracts.book_for(sellers, hold=False), uow.clock.today()
    for lines in orders:
        for position, (seller_id, currency, category) in enumerate(lines):
            try:
                if contract := book.contract_in_force(seller_id, currency, today):
                    contract.check_category(category)
            except Invalid as refusal:
                raise Invalid(f"lines.{position}.category", refusal.reason) from None


def _changed(contracts: Sequence[Agreement], stored: Sequence[Agreement]) -> list[Agreement]:
    by_slot = {contract.slot: contract for contract in stored}
    return [contract for contract in contracts if by_slot.get(contract.slot) != contract]


def override_calendar(
    uow: SettlingUnitOfWork, country: str, day: date, is_open: bool, actor: str, reason: str
) -> None:
    check_reason(reason)
    uow.calendars.of(country)
    uow.calendars.override(country, day, is_open)
    uow.audit.write(actor, "calendar.overridden", f"calendar/{country}/{day}", reason, {"open": is_open})


def admit_contracts(
    uow: SettlingUnitOfWork, contracts: Sequence[Agreement], actor: str, confirm_new_ids: bool
) -> list[Agreement]:
    admitted = admit_ids(uow, _sellers_of(contracts), actor, confirm_new_ids=confirm_new_ids)
    if admitted.refused:
        raise next(iter(admitted.refused.values()))
    return _for_sellers(contracts, admitted.respelled)


def resolve_contracts(uow: SettlingUnitOfWork, contracts: Sequence[Agreement]) -> list[Agreement]:
    return _for_sellers(contracts, resolve_ids(uow, _sellers_of(contracts)))


def _sellers_of(contracts: Sequence[Agreement]) -> list[ScopedId]:
    named = (each.sellers if isinstance(each, Promotion) else [each.seller_id] for each in contracts)
    return [ScopedId(IdKind.SELLER, id) for ids in named for id in ids if id != EVERY_SELLER]


def _for_sellers(contracts: Sequence[Agreement], spellings: Mapping[ScopedId, str]) -> list[Agreement]:
    def spelt(seller_id: str) -> str:
        return spellings.get(ScopedId(IdKind.SELLER, seller_id), seller_id)

    by_slot: dict[object, Agreement] = {}
    for sent in contracts:
        if isinstance(sent, Promotion):
            by_slot[sent.slot] = replace(sent, sellers=tuple(sorted(set(map(spelt, sent.sellers)))))
            continue
        contract = replace(sent, seller_id=spelt(sent.seller_id))
        if by_slot.setdefault(contract.slot, contract) != contract:
            raise Conflict(
                "seller {seller} has two contracts for one currency and day",
                code="contracts_overlap",
                seller=contract.seller_id,
            )
    return list(by_slot.values())
