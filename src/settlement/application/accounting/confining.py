"""Explanations for whoever is confined to a seller. Another's order or payout is as one that does not exist."""

from settlement.application.accounting.ports import ExplanationStore
from settlement.application.accounting.views import Explanation
from settlement.domain.confinement import SHOWN_PAYOUTS
from settlement.domain.errors import NotFound


def check_own_order(records: ExplanationStore, order_id: str, seller_id: str) -> None:
    if all(history.sale.seller_id != seller_id for history in records.histories(order_id)):
        raise NotFound("nothing is recorded about order {order}", code="order_not_recorded", order=order_id)


def check_own_payout(records: ExplanationStore, payout_id: str, seller_id: str) -> None:
    payout = records.payout(payout_id)
    if not (payout and payout.seller_id == seller_id and payout.status in SHOWN_PAYOUTS):
        raise NotFound("there is no payout {payout}", code="payout_not_found", payout=payout_id)


def own_part(whole: Explanation, seller_id: str) -> Explanation:
    """The arithmetic of the seller's own lines. Entries are the marketplace's books, and events name staff."""
    sections = [
        section._replace(steps=[step for step in section.steps if step.name != "status"])
        for section in whole.sections
        if section.seller_id == seller_id
    ]
    return Explanation(whole.kind, whole.id, sections, (), (), whole.items, whole.items_left_out)
