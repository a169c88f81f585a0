"""A payout service for books that hold no reports or statements, such as those in memory."""

from types import SimpleNamespace

from settlement.application.payouts.policy import PayoutPolicy
from settlement.application.payouts.service import PayoutService
from settlement.domain.access import Principal, Role
from settlement.entrypoints.container.payouts import BookedEarnings, PayoutFileReaders


class NoEvidence:
    def failed_invariants(self, uow):
        return []

    def unexplained_debits(self, uow):
        return []

    def recheck_orders(self, uow, day):
        pass

    def open_discrepancies(self, uow):
        return {}

    def disputed_orders(self, uow):
        return []

    def list_bank_holds(self, uow, actor):
        pass

    def held_by_bank(self, uow):
        return {}


def finance(name):
    return Principal(name, Role.FINANCE)


def payout_service(begin, clock, alarms, rail_named, rail_names=list):
    policy, rails = PayoutPolicy(rehearsal=True), SimpleNamespace(named=rail_named, names=rail_names)
    return PayoutService(
        begin, begin, clock, alarms, BookedEarnings(), NoEvidence(), PayoutFileReaders(), policy, rails
    )
