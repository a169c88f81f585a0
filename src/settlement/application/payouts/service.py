"""Sellers, holds, runs and what became of their payouts: the only way in."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import partial
from itertools import islice
from logging import getLogger
from pathlib import Path

from settlement.application.clock_check import check_clock
from settlement.application.errors import Unavailable
from settlement.application.ids import resolve_id, resolve_ids
from settlement.application.payouts import outcomes, sellers
from settlement.application.payouts.drafting import Draft, draft_runs
from settlement.application.payouts.holds import place_hold, release_hold
from settlement.application.payouts.outlook import Prospects, find_prospects, reserves_of
from settlement.application.payouts.overdue import find_overdue
from settlement.application.payouts.policy import PayoutPolicy, U, find_blocks
from settlement.application.payouts.ports import Earnings, PayoutEvidence, PayoutFiles, PayoutsUnitOfWork
from settlement.application.payouts.provider_transfers import (
    first_sent_at,
    record_lost_transfers,
    record_with_gross,
)
from settlement.application.payouts.runs import approve_run, cancel_run, find_run
from settlement.application.payouts.sending import Sending, TransferPoller, commit_run
from settlement.application.payouts.views import (
    DeadlineReport,
    LoadedSellers,
    RunReview,
    SellerFault,
    SellerOverview,
    SellerSummary,
)
from settlement.application.ports.clock import Clock
from settlement.application.ports.files import ReadOptions
from settlement.application.ports.monitor import Alarms
from settlement.application.ports.rail import SANDBOX_RAIL, ApiRail, BankFile, MadeTransfer, Rail, Rails
from settlement.application.scheduling import Daily, Every, Job
from settlement.application.service import Service, listed, requires
from settlement.application.transactions import batches, isolating_failures, transact
from settlement.domain.access import SCHEDULER, Permission, Principal
from settlement.domain.calendar import MAX_CLOCK_SKEW_MINUTES
from settlement.domain.confinement import SHOWN_PAYOUTS, seen_by
from settlement.domain.errors import Conflict, Invalid, NotFound, Phrase
from settlement.domain.fields import check_day
from settlement.domain.ids import IdKind, ScopedId
from settlement.domain.payouts.deadline import CountedFrom, Deadline
from settlement.domain.payouts.outlook import Prospect
from settlement.domain.payouts.payouts import (
    UNKNOWN_RAIL,
    LeftOut,
    Payout,
    PayoutStatus,
    RunSummary,
    check_not_far_ahead,
)
from settlement.domain.payouts.sellers import Hold, HoldTarget, Seller, SellerFileRow
from settlement.domain.secrecy import kept_file_name
from settlement.domain.settling.sales import SaleKey
from settlement.domain.tax_details import History, faults_of

log = getLogger(__name__)

DRAFT_AT = time(6)  # after the night's reconciliation
POLL_EVERY = timedelta(seconds=30)


@dataclass(frozen=True)
class PayoutService(Service[U]):
    clock: Clock
    alarms: Alarms
    earnings: Earnings[U]
    evidence: PayoutEvidence[U]
    files: PayoutFiles
    policy: PayoutPolicy
    rails: Rails
    usual_rail: str | None = None

    @requires(Permission.ACCOUNT)
    def save_sellers(
        self, who: Principal, given: Sequence[Seller], confirm_new_ids: bool = False
    ) -> sellers.Saved:
        return transact(self._begin, sellers.save_sellers, given, who.name, confirm_new_ids=confirm_new_ids)

    @requires(Permission.PROPOSE)
    def save_seller(
        self, who: Principal, given: SellerFileRow, confirm_new_ids: bool = False
    ) -> sellers.Saved:
        return transact(self._begin, sellers.load_sellers, [given], who.name, confirm_new_ids=confirm_new_ids)

    @requires(Permission.ACCOUNT)
    def load_sellers(
        self, who: Principal, path: Path, options: ReadOptions, confirm_new_ids: bool = False
    ) -> LoadedSellers:
        rows = list(self.files.sellers(path, options))
        saved = transact(
            self._begin, sellers.load_sellers, rows, who.name, confirm_new_ids=confirm_new_ids, file=path.name
        )
        unbanked = sum(row.seller.account is None for row in rows)
        return LoadedSellers(len(rows), **saved._asdict(), without_account=unbanked)

    @requires(Permission.ACCOUNT)
    def place_hold(self, who: Principal, target: HoldTarget, reason: str) -> Hold:
        return transact(self._begin, place_hold, target, reason, who.name)

    @requires(Permission.ACCOUNT)
    def release_hold(self, who: Principal, target: HoldTarget, reason: str, id: int | None = None) -> bool:
        return transact(self._begin, release_hold, target, reason, who.name, id)

    @requires(Permission.ACCOUNT)
    def draft(self, who: Principal, day: date, *, ask: bool = False) -> Draft:
        """Claim what is due by `day` and is in no other payout. With `ask`, a far day is refused as unusual."""
        check_day("date", day)
        if ask:
            check_not_far_ahead(day, self.clock.today())
        transact(self._begin, check_clock)
        while transact(self._begin, self.earnings.release_reserves, day, who.name):
            pass
        self._bring_up_to_date(day, who.name)

        def work(uow: U) -> Draft:
            uow.payout_items.lock()
            return draft_runs(uow, day, find_blocks(uow, self.evidence, self.policy), who.name)

        drafted = transact(self._begin, work)
        transact(self._begin, self.evidence.list_bank_holds, who.name)
        return drafted

    @requires(Permission.ACCOUNT, with_code=True)
    def approve(self, who: Principal, run_id: str, version: int | None = None) -> list[Payout]:
        return transact(self._begin, approve_run, run_id, who.name, self.policy.approval, version)

    @requires(Permission.ACCOUNT)
    def cancel(
        self,
        who: Principal,
        run_id: str,
        reason: str,
        version: int | None = None,
        seen: PayoutStatus | None = None,
    ) -> list[Payout]:
        return transact(self._begin, cancel_run, run_id, who.name, reason, version, seen)

    @requires(Permission.ACCOUNT)
    def send(
        self, who: Principal, run_id: str, rail_name: str | None = None, *, file_again: bool = True
    ) -> Sending:
        """Commit the run, and give its file or hand it to the rail. Repeating it pays nobody twice."""
        transact(self._begin, check_clock)
        run = transact(self._begin, find_run, run_id)
        if not run.sent_at:
            transact(self._begin, lambda uow: uow.payouts.outwait_numbers())
            self._bring_up_to_date(self.clock.today(), who.name)
            transact(self._begin, self.evidence.list_bank_holds, who.name)
            # A lost run may have gone by another rail than this one will.
            in_use = {rail_name, self.usual_rail, *filter(self._is_set_up, self.rails.names())}
            for name in sorted(filter(None, in_use)):
                if made := self._made_lately(self.rails.named(name)):
                    self._tell_of_extras(name, transact(self._begin, record_lost_transfers, name, made))
            run = transact(self._begin, find_run, run_id)
        if run.rail == UNKNOWN_RAIL:
            raise Conflict(
                "the bank has made run {run} already; sending it would pay twice", code="run_made", run=run_id
            )
        rail = self._rail(rail_name or run.rail)
        sending = transact(
            self._begin, commit_run, run_id, rail, who.name, self.evidence, self.policy, file_again
        )
        if not isinstance(rail, ApiRail):
            return sending
        try:
            self._poll(rail)
        except Unavailable as outage:
            reason = Phrase(
                "run {run} is frozen, and its transfers will be followed up: {outage}",
                run=run_id,
                outage=outage,
            )
            raise Unavailable(reason) from outage
        return sending._replace(payouts=transact(self._begin, lambda uow: uow.payouts.of_run(run_id)))

    @requires(Permission.ACCOUNT)
    def give_gross(self, who: Principal, payout_id: str, gross: int, rail_name: str | None = None) -> Payout:
        """Book a provider's transfer that the books have lost, where nothing else shows its gross."""
        rail = self._rail(rail_name)
        made = self._made_lately(rail)
        payout, extras = transact(self._begin, record_with_gross, rail.name, made, payout_id, gross, who.name)
        self._tell_of_extras(rail.name, extras)
        return payout

    @requires(Permission.ACCOUNT)
    def bank_file(self, who: Principal, run_id: str) -> BankFile:
        """It is sending again: the same checks, and an audit record each time."""
        if not transact(self._begin, lambda uow: uow.payout_reports.has_file(run_id)):
            raise Conflict("run {run} has no file for the bank", code="run_has_no_file", run=run_id)
        if file := self.send(who, run_id).file:
            return file
        raise Conflict("the bank has answered, so the file is not given out again", code="run_answered")

    @requires(Permission.ACCOUNT)
    def mark_paid(self, who: Principal, payout_ids: Collection[str]) -> list[Payout]:
        return transact(self._begin, outcomes.mark_paid, payout_ids, who.name)

    @requires(Permission.ACCOUNT)
    def mark_run_paid(self, who: Principal, run_id: str, awaited: int | None = None) -> list[Payout]:
        return transact(self._begin, outcomes.mark_run_paid, run_id, who.name, awaited)

    @requires(Permission.ACCOUNT)
    def mark_returned(
        self, who: Principal, payout_ids: Collection[str], reason: str, seen: PayoutStatus | None = None
    ) -> list[Payout]:
        return transact(self._begin, outcomes.mark_returned, payout_ids, who.name, reason, seen=seen)

    @requires(Permission.ACCOUNT)
    def load_results(self, who: Principal, path: Path, options: ReadOptions) -> outcomes.MarkedPayouts:
        rows = list(self.files.results(path, options))
        return transact(self._begin, outcomes.load_results, kept_file_name(path.name), rows, who.name)

    @requires(Permission.FOLLOW, or_own_seller=True)
    def seller(self, who: Principal, seller_id: str) -> Seller:
        with self._snapshot() as uow:
            id = resolve_id(uow, IdKind.SELLER, seller_id)
            if seller := uow.sellers.get([id]).get(id):
                return seen_by(who, seller)
        raise NotFound("there are no details of seller {id}", code="seller_details_not_found", id=id)

    @requires(Permission.READ, confines=True)
    def list_sellers(
        self, who: Principal, after: str = "", limit: int | None = None, only: str | None = None
    ) -> Iterator[Seller]:
        with self._snapshot() as uow:
            if only := who.seller_meant(only):
                for seller in uow.sellers.get([resolve_id(uow, IdKind.SELLER, only)]).values():
                    yield seen_by(who, seller)
                return
            yield from listed(uow.payout_reports.sellers, lambda seller: seller.seller_id, after, limit)

    @requires(Permission.READ)
    def tax_history(self, who: Principal, seller_id: str) -> History:
        """The latest first, with resident numbers masked. Empty for a seller with no details."""
        with self._snapshot() as uow:
            id = resolve_id(uow, IdKind.SELLER, seller_id)
            history = uow.tax_details.histories([id]).get(id, {})
            return {month: history[month].masked() for month in sorted(history, reverse=True)}

    @requires(Permission.READ)
    def sellers_to_mend(
        self, who: Principal, after: str = "", limit: int | None = None
    ) -> list[list[SellerFault]]:
        """The faults of each seller that has any."""
        each = (
            [
                SellerFault(seller.seller_id, seller.name, fault.field, fault.reason)
                for fault in faults_of(seller)
            ]
            for seller in self.list_sellers(who, after)
        )
        return list(islice(filter(None, each), limit))

    @requires(Permission.READ)
    def overdue(
        self,
        who: Principal,
        days: int | None = None,
        counted_from: CountedFrom | None = None,
        after: str = "",
        limit: int | None = None,
    ) -> DeadlineReport:
        usual = self.policy.deadline
        deadline = Deadline(usual.days if days is None else days, counted_from or usual.counted_from)
        return DeadlineReport(
            deadline, transact(self._begin, find_overdue, self.evidence, self.policy, deadline, after, limit)
        )

    @requires(Permission.READ)
    def seller_summaries(self, who: Principal, after: str, limit: int) -> list[SellerSummary]:
        with self._snapshot() as uow:
            return uow.payout_reports.seller_summaries(after, limit)

    @requires(Permission.READ)
    def seller_overview(self, who: Principal, seller_id: str, latest: int) -> SellerOverview:
        with self._snapshot() as uow:
            id = resolve_id(uow, IdKind.SELLER, seller_id)
            details, balances = uow.sellers.get([id]).get(id), self.earnings.balances(uow, id)
            if not (details or balances):
                raise NotFound("nothing has been booked for seller {id}", code="seller_unknown", id=id)
            held = [hold for target, hold in uow.holds.active().items() if target.seller_id == id]
            return SellerOverview(id, details, balances, held, uow.payout_reports.activity(id, latest))

    @requires(Permission.READ)
    def prospects(
        self, who: Principal, order_ids: Collection[str], seller_id: str | None = None
    ) -> Prospects:
        """When each sale of these orders is paid, or why not. With `seller_id`, only that seller's."""
        with self._snapshot() as uow:
            orders = resolve_ids(uow, (ScopedId(IdKind.ORDER, id) for id in order_ids)).values()
            seller_id = resolve_id(uow, IdKind.SELLER, seller_id)
            return find_prospects(uow, self.evidence, self.policy, orders, seller_id)

    @requires(Permission.READ, or_own_seller=True)
    def upcoming(self, who: Principal, seller_id: str, order_id: str | None = None) -> list[Prospect]:
        """All that the seller is owed and is not sent, its reserve too; or its part of one order."""
        with self._snapshot() as uow:
            id = resolve_id(uow, IdKind.SELLER, seller_id)
            orders = [resolve_id(uow, IdKind.ORDER, order_id)] if order_id else []
            of_sales, unsent = find_prospects(uow, self.evidence, self.policy, orders, id)
            found = of_sales if orders else [*unsent, *reserves_of(uow, id, self.earnings.balances(uow, id))]
            return [seen_by(who, prospect) for prospect in found]

    @requires(Permission.READ)
    def runs_ahead(self, who: Principal, day: date) -> list[RunSummary]:
        """The unsent runs for later days. They hold items that a draft for `day` cannot take."""
        with self._snapshot() as uow:
            return [_summary(uow, run_id) for run_id in uow.payout_reports.unsent_runs_after(day)]

    @requires(Permission.READ, confines=True)
    def list_holds(self, who: Principal) -> list[Hold]:
        with self._snapshot() as uow:
            own, holds = resolve_id(uow, IdKind.SELLER, who.seller_id), uow.holds.active().values()
            return [seen_by(who, hold) for hold in holds if own in (None, hold.target.seller_id)]

    @requires(Permission.READ)
    def run(self, who: Principal, run_id: str) -> RunSummary:
        with self._snapshot() as uow:
            return _summary(uow, run_id)

    @requires(Permission.READ)
    def list_runs(self, who: Principal, before: str | None, limit: int) -> list[RunSummary]:
        with self._snapshot() as uow:
            return uow.payout_reports.runs(limit, before=before)

    @requires(Permission.READ)
    def review(self, who: Principal, run_id: str, after: str, limit: int) -> RunReview:
        with self._snapshot() as uow:
            summary, reports = _summary(uow, run_id), uow.payout_reports
            payouts = reports.payouts(after, limit, run_id=run_id)
            may_approve = PayoutStatus.DRAFT in summary.counts and who.may(Permission.ACCOUNT)
            rails = [] if summary.run.sandbox else list(filter(self._is_set_up, self.rails.names()))
            changed = reports.changed_accounts(run_id) if may_approve else []
            allows = partial(self.policy.approval.allows, approver=who.name)
            return RunReview(
                summary,
                payouts,
                uow.sellers.get([payout.seller_id for payout in payouts]),
                changed_accounts=changed,
                has_file=reports.has_file(run_id) and not reports.is_answered(run_id),
                is_own=not all(
                    map(allows, {summary.run.drafted_by, *(c.account_changed_by for c in changed)})
                ),
                rails=[*rails, SANDBOX_RAIL] if summary.run.sandbox or self.policy.rehearsal else rails,
                usual_rail=self.usual_rail or "",
            )

    @requires(Permission.READ)
    def left_out(self, who: Principal, after: int = 0, limit: int | None = None) -> list[tuple[int, LeftOut]]:
        with self._snapshot() as uow:
            return uow.payout_reports.left_out(after, limit)

    @requires(Permission.READ, confines=True)
    def payout(self, who: Principal, payout_id: str) -> Payout:
        with self._snapshot() as uow:
            own = resolve_id(uow, IdKind.SELLER, who.seller_id)
            payout = uow.payouts.get([payout_id]).get(payout_id)
            if payout and (not own or (payout.seller_id == own and payout.status in SHOWN_PAYOUTS)):
                return seen_by(who, payout)
        raise outcomes.no_such_payout(payout_id)

    @requires(Permission.READ, confines=True)
    def list_payouts(
        self,
        who: Principal,
        run_id: str | None,
        seller_id: str | None,
        status: PayoutStatus | None,
        after: str = "",
        limit: int | None = None,
        newest_first: bool = False,
    ) -> Iterator[Payout]:
        with self._snapshot() as uow:
            page = partial(
                uow.payout_reports.payouts,
                among=SHOWN_PAYOUTS if who.seller_id else (),
                newest_first=newest_first,
                run_id=run_id,
                seller_id=resolve_id(uow, IdKind.SELLER, who.seller_meant(seller_id)),
                status=status,
            )
            for payout in listed(page, lambda row: row.payout_id, after, limit):
                yield seen_by(who, payout)

    def jobs(self, *, draft_daily: bool) -> list[Job]:
        def draft(_: date | None, day: date) -> None:
            self.draft(SCHEDULER, day)

        polling = Every("payout transfers", POLL_EVERY, self.follow_transfers, self.clock)
        drafting = Daily("payout draft", DRAFT_AT, draft, self._begin, self.clock, self.alarms)
        return [polling, drafting] if draft_daily else [polling]

    def follow_transfers(self) -> None:
        """Finish what API rails have not answered, or were never told of because of a crash."""
        for name in transact(self._begin, lambda uow: uow.pending_transfers.rails()):
            if isinstance(rail := self.rails.named(name), ApiRail):
                self._poll(rail)

    def _rail(self, name: str | None) -> Rail:
        if name := name or self.usual_rail:
            return self.rails.named(name)
        raise Invalid("rail", "name one", code="rail_not_named")

    def _is_set_up(self, rail_name: str) -> bool:
        try:
            self.rails.named(rail_name)
        except Invalid:
            return False
        return True

    def _poll(self, rail: ApiRail) -> None:
        poller = TransferPoller(self._begin, self.clock, rail, self.evidence, self.alarms, self.policy.lease)
        started = self.clock.now()
        while poller.step(started):
            pass

    def _made_lately(self, rail: Rail) -> Sequence[MadeTransfer]:
        """No statement shows a provider's transfers, so ask it for any that a restore may have lost."""
        if not (isinstance(rail, ApiRail) and rail.moves_real_money):
            return ()
        since = transact(self._begin, lambda uow: uow.payout_runs.last_sent_at(rail.name))
        skew = timedelta(minutes=MAX_CLOCK_SKEW_MINUTES)
        made = rail.made_since(since - skew)
        first = transact(self._begin, first_sent_at, made)
        if first is None or first >= since:
            return made
        # A late transfer of an older payout may be its second.
        quoted = {transfer.reference for transfer in made}
        return [transfer for transfer in rail.made_since(first - skew) if transfer.reference in quoted]

    def _tell_of_extras(self, rail_name: str, extras: Mapping[str, str]) -> None:
        if extras:
            booked = ", ".join(f"one under {reference} as {id}" for id, reference in extras.items())
            self.alarms.sound(
                "extra_transfer",
                f"{rail_name} made transfers beyond the payouts that they quote. The books now have {booked}. "
                "What a seller got too much is taken from its next payouts.",
            )

    def _bring_up_to_date(self, day: date, actor: str) -> None:
        """Do not wait for the consumer. A refund that will not settle keeps only its own seller out."""

        def settle(keys: Sequence[SaleKey]) -> None:
            transact(self._begin, self.earnings.settle, keys, actor)

        def pass_over(key: SaleKey, error: Exception) -> None:
            log.warning("a refund (%s) could not be settled: %s", key, error)

        for keys in batches(transact(self._begin, lambda uow: uow.recorded_sales.with_unsettled_refunds())):
            isolating_failures(keys, settle, pass_over)
        transact(self._begin, self.evidence.recheck_orders, day)


def _summary(uow: PayoutsUnitOfWork, run_id: str) -> RunSummary:
    find_run(uow, run_id)
    return uow.payout_reports.runs(1, run_id=run_id)[0]
