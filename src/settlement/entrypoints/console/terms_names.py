"""What the console calls the keys of contracts and promotions, and their choices."""

from settlement.application.ports.translations import Homonym
from settlement.domain.errors import Phrase, joined
from settlement.entrypoints.labels import CHOICES

TERMS_NAMES: dict[str, dict[str, Phrase]] = {
    "terms_group": {
        "contract": Phrase("Contract"),
        "promotion": Phrase("Promotion"),
        "commission": Phrase("Commission"),
        "vat": Phrase("VAT"),
        "reserve": Phrase("Reserve"),
        "schedule": Phrase("Settlement date"),
        "categories": Phrase("Rates by category"),
        "fees": Phrase("Further fees"),
        "by_method": Phrase("Further fees by payment method"),
        "tiers": Phrase("Volume tiers"),
        "monthly_fees": Phrase("Monthly fees"),
    },
    "terms_key": {
        "name": Phrase("Name"),
        "currency": Phrase("Currency"),
        "sellers": Phrase("Only for these sellers"),
        "effective_from": Phrase("In force from"),
        "fee_rate": Phrase("Commission rate"),
        "fee_fixed": Phrase("Fixed fee"),
        "fee_base": Phrase("Fee base"),
        "fee_min": Phrase("Lowest fee"),
        "fee_max": Phrase("Highest fee"),
        "fee_on_refund": Phrase("On a refund"),
        "fee_rounding": Phrase("Fees are"),
        "all_categories": Phrase("Refuse any category but these"),
        "cap_fees_at_sale": Phrase("Fees and their VAT never exceed the sale"),
        "vat": Phrase("VAT"),
        "vat_rate": Phrase("VAT rate"),
        "vat_rounding": Phrase("VAT is"),
        "reserve_rate": Phrase("Share held in reserve"),
        "reserve_days": Phrase("Days held"),
        "schedule.cycle": Phrase("Cycle"),
        "schedule.weekday": Phrase("Weekday, if weekly"),
        "schedule.days": Phrase("Days of the month, if monthly"),
        "schedule.lag_days": Phrase("Lag, in days"),
        "schedule.lag_counts": Phrase("The lag counts"),
        "schedule.lag_from": Phrase("Counted from"),
        "schedule.on_holiday": Phrase("If banks are closed"),
        "schedule.calendar": Phrase("Country of the bank holidays"),
        "category": Phrase("Category"),
        "categories": Phrase("Only for these categories"),
        "rate": Phrase("Rate"),
        "fixed": Phrase("Fixed fee"),
        "min": Phrase("Lowest fee"),
        "max": Phrase("Highest fee"),
        "base": Phrase("Fee base"),
        "on_refund": Phrase("On a refund"),
        "fee": Phrase("Name of the fee"),
        "method": Phrase("Payment method"),
        "tiers.from": Phrase("From net sales in a month of"),
        "amount": Phrase("Amount"),
        "waived_below": Phrase("Waived below net sales of"),
        "from": Phrase("First day"),
        "until": Phrase("Last day"),
        "by": Phrase("The day that counts"),
        "withdrawn": Phrase("Withdrawn"),
    },
    "fee_base": {
        "gross": Phrase("the gross"),
        "discounted": Phrase("the gross less the seller's discount"),
        "paid": Phrase("what was paid through the gateway"),
    },
    "on_refund": {"returned": Phrase("returned on refunds"), "kept": Phrase("kept on refunds")},
    "vat_terms": {
        "on_top": Phrase("VAT on top"),
        "included": Phrase("VAT included"),
        "none": Phrase("no VAT"),
    },
    "rounding": CHOICES["rounding"],
    "weekday": CHOICES["weekday"],
    "cycle": {"daily": Phrase("every day"), "weekly": Phrase("every week"), "monthly": Phrase("every month")},
    "lag_counts": {"business": Phrase("business days"), "calendar": Phrase("calendar days")},
    "lag_from": {"sale": Homonym("lag", "the sale"), "period_end": Homonym("lag", "the cycle's day")},
    "on_holiday": {
        "after": Phrase("a closed day moves to the next open one"),
        "before": Phrase("a closed day moves to the open one before"),
        "none": Phrase("a closed day stands"),
    },
    "promotion_by": {
        "paid_at": Phrase("the day of payment"),
        "completed_at": Phrase("the day of completion"),
    },
}


def title_of(field: str) -> str:
    """Of a field, a whole list, or a field in a list's row."""
    keys, groups = TERMS_NAMES["terms_key"], TERMS_NAMES["terms_group"]
    group, *row = field.split(".")
    if field in keys or group not in groups:
        return keys.get(field, field)
    if len(row) != 2:
        return groups[group]
    number, key = row
    return joined(" ", (groups[group], f"{number},", keys.get(f"{group}.{key}") or keys.get(key, key)))
