"""Reading the evidence: what the gateways, the banks and the rails say, beside what we owe."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from logging import getLogger

from settlement.application.accounting.buyer_funds import book_news
from settlement.application.accounting.ports import AccountingUnitOfWork, BeginAccounting
from settlement.application.accounting.views import Health
from settlement.application.errors import Unavailable
from settlement.application.ports.rail import ApiRail, Rail
from settlement.application.transactions import transact
from settlement.domain.accounting.cover import TRANSFER_AWAITED, Cover, Holdings, Obligations, assess_cover
from settlement.domain.accounting.evidence import OutsideRecords
from settlement.domain.accounting.health import money_checks
from settlement.domain.errors import Refusal
from settlement.domain.reconciliation.bank_accounts import AccountPosition

log = getLogger(__name__)

# Cover is read every few seconds, so it books buyer funds only when there is too much to work out each time.
MAX_UNBOOKED_NEWS = 2000


def outside_records(uow: AccountingUnitOfWork, through: date) -> OutsideRecords:
    reports = [span for span in uow.gateway_reports.spans() if not span.sandbox]
    return OutsideRecords(uow.periods.activity(through), reports, sellers_accounts(uow))


def sellers_accounts(uow: AccountingUnitOfWork) -> list[AccountPosition]:
    return [account for account in uow.bank_statements.positions() if account.holds_sellers_money]


def present_health(uow: AccountingUnitOfWork, covers: Sequence[Cover]) -> Health:
    """Every check of whether the money is right, given the present cover."""
    now = uow.clock.now().astimezone(uow.clock.zone)
    state, records = uow.overview.state(), outside_records(uow, now.date())
    return Health(money_checks(state, records, covers, uow.periods.first_open_day(), now), state, records)


@dataclass(frozen=True)
class CoverReader:
    """It may call a rail, so use it outside any transaction."""

    begin: BeginAccounting
    snapshot: BeginAccounting
    rail_named: Callable[[str], Rail]
    usual_rail: str | None = None

    def of(self, currency: str) -> Cover:
        return next(cover for cover in self.present(currency) if cover.currency == currency)

    def present(self, *also: str) -> list[Cover]:
        """For each currency of the books or of an account, and those named."""
        transact(self.begin, book_news, MAX_UNBOOKED_NEWS)
        rails, silent = self._rails()
        with self.snapshot() as uow:
            today, accounts = uow.clock.today(), sellers_accounts(uow)
            owed = {each.currency: each for each in uow.cover.obligations()}
            for currency, amount in uow.awaiting_charges.unbooked().items():
                booked = owed.get(currency, Obligations(currency))
                owed[currency] = booked._replace(buyers=booked.buyers + amount)
            currencies = sorted({*owed, *also, *(account.currency for account in accounts)})
            days = [account.closed_on for account in accounts if account.closed_on]
            transfers = uow.cover.unseen_transfers(min([today, *days]) - TRANSFER_AWAITED)
            # What was deposited by the latest of a currency's balances is in one of them.
            balanced_on = {
                currency: max(
                    (a.closed_on for a in accounts if a.currency == currency and a.closed_on and not rails),
                    default=today,
                )
                for currency in currencies
            }
            due = {day: uow.gateway_reports.due_after(day) for day in set(balanced_on.values())}
            disputed = uow.cover.disputed()
        # Asked last: a payout that is paid meanwhile then counts as owed, and never as held.
        balances: Counter[str] = Counter()
        for rail in rails:
            try:
                balances.update(rail.balance() or {})
            except Unavailable as outage:
                log.warning("rail gave no balance", extra={"rail": rail.name, "reason": str(outage)})
                silent.append(rail.name)
        return [
            assess_cover(
                today,
                owed.get(currency, Obligations(currency)),
                Holdings(
                    accounts=[account for account in accounts if account.currency == currency],
                    rails=balances.get(currency),
                    silent_rails=silent,
                    gateways=due[balanced_on[currency]].get(currency, 0),
                    disputed=disputed.get(currency, 0),
                ),
                [transfer for transfer in transfers if transfer.currency == currency],
            )
            for currency in currencies
        ]

    def _rails(self) -> tuple[list[Rail], list[str]]:
        """Those in real use that keep a balance of their own, and the names of any that is not set up."""
        with self.snapshot() as uow:
            used = uow.cover.rails_used(uow.clock.today() - TRANSFER_AWAITED)
        rails: list[Rail] = []
        unusable = []
        for name in sorted({*used, *filter(None, [self.usual_rail])}):
            try:
                rail = self.rail_named(name)
            except Refusal:
                unusable.append(name)
                continue
            if isinstance(rail, ApiRail) and rail.moves_real_money:
                rails.append(rail)
        return rails, unusable
