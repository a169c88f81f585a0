"""A contract as it is shown."""

from settlement.domain.contracts import THE_BEGINNING, Contract, percent


def contract_fields(contract: Contract) -> dict[str, object]:
    terms = contract.terms
    return {
        "name": contract.name,
        "seller_id": contract.seller_id or None,
        "currency": contract.currency,
        "effective_from": None if contract.effective_from == THE_BEGINNING else contract.effective_from,
        **vars(terms),
        **{name: percent(getattr(terms, name)) for name in ("fee_rate", "vat_rate", "reserve_rate")},
        "categories": {
            fee.category: {"fee_rate": percent(fee.fee_rate), "fee_fixed": fee.fee_fixed}
            for fee in terms.categories
        },
        "schedule": vars(terms.schedule),
    }
