"""What the console calls the keys of contracts and promotions, and their choices."""

from settlement.application.ports.translations import Homonym
from settlement.domain.errors import Phrase, joined
from settlement.entrypoints.labels import CHOICES, FEES, LABELS, RULES

TERMS_NAMES: dict[str, dict[str, Phrase]] = {
    "terms_group": {
        "contract": LABELS["contract"],
        "promotion": LABELS["promotion"],
        "commission": FEES["commission"],
        "vat": LABELS["tax"],
        "reserve": LABELS["reserve"],
        "schedule": LABELS["settlement_date"],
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
        "effective_from": LABELS["effective_from"],
        "fee_rate": Phrase("Commission rate"),
        "fee_fixed": LABELS["fee_fixed"],
        "fee_base": LABELS["fee_base"],
        "fee_min": LABELS["fee_min"],
        "fee_max": LABELS["fee_max"],
        "fee_on_refund": Phrase("On a refund"),
        "fee_rounding": Phrase("Fees are"),
        "all_categories": Phrase("Refuse any category but these"),
        "cap_fees_at_sale": Phrase("Fees and their VAT never exceed the sale"),
        "vat": LABELS["tax"],
        "vat_rate": Phrase("VAT rate"),
        "vat_rounding": Phrase("VAT is"),
        "reserve_rate": Phrase("Share held in reserve"),
        "reserve_days": Phrase("Days held"),
        "schedule.cycle": LABELS["cycle"],
        "schedule.weekday": Phrase("Weekday, if weekly"),
        "schedule.days": Phrase("Days of the month, if monthly"),
        "schedule.lag_days": Phrase("Lag, in days"),
        "schedule.lag_counts": Phrase("The lag counts"),
        "schedule.lag_from": LABELS["start"],
        "schedule.on_holiday": Phrase("If banks are closed"),
        "schedule.calendar": Phrase("Country of the bank holidays"),
        "category": LABELS["category"],
        "categories": Phrase("Only for these categories"),
        "rate": Phrase("Rate"),
        "fixed": LABELS["fee_fixed"],
        "min": LABELS["fee_min"],
        "max": LABELS["fee_max"],
        "base": LABELS["fee_base"],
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
    "cycle": {"daily": RULES["daily"], "weekly": Phrase("every week"), "monthly": Phrase("every month")},
    "lag_counts": {"business": Phrase("business days"), "calendar": Phrase("calendar days")},
    "lag_from": {"sale": Homonym("lag", "the sale"), "period_end": Homonym("lag", "the cycle's day")},
    "on_holiday": {
        "after": RULES["on_holiday_after"],
        "before": RULES["on_holiday_before"],
        "none": RULES["on_holiday_none"],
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
