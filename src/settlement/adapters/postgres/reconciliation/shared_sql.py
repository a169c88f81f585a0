"""SQL that the stores share. Money that comes to us is above zero."""

from collections.abc import Iterator, Sequence
from typing import Any

from settlement.adapters.postgres.store import PostgresStore
from settlement.application.reconciliation.ports import ReconciliationCheck
from settlement.domain.fields import MAX_AHEAD
from settlement.domain.reconciliation.bank_matching import DAYS_LATE
from settlement.domain.reconciliation.gateway_accounts import FIRST_ID, OVERLAP_SAMPLE, SANDBOX_ID
from settlement.domain.reconciliation.gateway_lines import NOT_OF_AN_ORDER, SAME_COST_WITHIN
from settlement.domain.reconciliation.transfers import (
    DAYS_TO_LISTED_PAYOUT,
    DEPOSIT_EARLY_BY,
    DEPOSIT_LATE_BY,
)

_RULES = {
    "first_account": FIRST_ID,
    "sandbox_account": SANDBOX_ID,
    "overlap_sample": OVERLAP_SAMPLE,
    "same_cost_within": SAME_COST_WITHIN,
    "deposit_early_by": DEPOSIT_EARLY_BY,
    "deposit_late_by": DEPOSIT_LATE_BY,
    "days_to_listed_payout": DAYS_TO_LISTED_PAYOUT,
    "days_ahead": MAX_AHEAD.days,
    "days_late": DAYS_LATE,
    "fees_check": ReconciliationCheck.FEES,
    "restated_check": ReconciliationCheck.RESTATED_FEES,
    "orders_check": ReconciliationCheck.ORDERS,
}


class ReconcilingStore(PostgresStore):
    @property
    def rules(self) -> dict[str, Any]:
        """The business time zone and the domain's windows, as parameters for any query here."""
        return _RULES | {"zone": self.clock.zone.key}

    def stream(self, columns: Sequence[str], source: str, /, **given: object) -> Iterator[dict[str, Any]]:
        """These columns of a query, by name, in its order."""
        return self.tx.stream_rows(columns, source, **self.rules | given)

    def allow_changing_evidence(self) -> None:
        """The triggers that guard it let this transaction through."""
        self.tx.execute("set local settlement.undoing = 'on'")


def day_of(instant: str) -> str:
    """SQL for the business day, given the parameter `zone`."""
    return f"({instant} at time zone %(zone)s)::date"


def deposit_prefix(account_id: str, currency: str, payout_on: str, day: str) -> str:
    """SQL for how the keys of a deposit start, where no payout lists it: it is made on a day, or for one."""
    return f"""concat_ws(
        '/', 'deposit', {currency}, nullif({account_id}, %(first_account)s),
        case when {payout_on} is null then 'for' else 'on' end, coalesce({payout_on}, {day}), ''
    )"""


def deposit_matched(account_id: str, currency: str, payout_on: str, day: str) -> str:
    prefix = deposit_prefix(account_id, currency, payout_on, day)
    return f"exists (select from bank_matches where transfer > {prefix} and transfer < {prefix} || '~')"


# A line's name in keys, and its place in evidence. Both need the line as `l`.
LINE_KEY = "'gateway_line/' || l.report_id || '/' || l.line"
LINE_PLACE = "(select name from gateway_reports where id = l.report_id) || ', line ' || l.line"

OF_AN_ORDER = "kind not in ({})".format(", ".join(f"'{kind}'" for kind in NOT_OF_AN_ORDER))
# What a line costs us, with its VAT. A fee of no charge is an amount.
COST = "(fee - case when kind = 'fee' then amount else 0 end)"
WITHDRAWN_REPORTS = (
    "select r.id from gateway_reports r join imports i on i.id = import_id where withdrawn_at is not null"
)
NAMED_ORDER = "coalesce(stated_order_id, order_id)"

# A fee is known by its line's contents, so that it is the same in every file that has it.
FEE_KEY = "concat_ws('/', 'fee', kind, coalesce(nullif(reference, ''), order_id || '/' || occurred_at), amount, fee)"
KEPT_FEE = f"{FEE_KEY} as key, order_id, currency, {day_of('occurred_at')} as day, line, amount, fee"
