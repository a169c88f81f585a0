"""The stores that payouts write, and what they ask of other contexts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from settlement.application.payouts.views import ChangedAccount, Owed, SellerActivity, SellerSummary
from settlement.application.ports.files import ReadOptions
from settlement.application.ports.rail import BankFile, ResultRow
from settlement.application.ports.tax_details import TaxDetailsStore
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.payouts.deadline import Deadline, Unpaid
from settlement.domain.payouts.outlook import Owing
from settlement.domain.payouts.payouts import LeftOut, Payout, PayoutRun, PayoutStatus, RunSummary
from settlement.domain.payouts.rules import Payee, Portion
from settlement.domain.payouts.sellers import Hold, HoldTarget, PayoutTerms, Seller, SellerFileRow
from settlement.domain.settling.contracts import Contract
from settlement.domain.settling.sales import SaleKey


class SellerStore(Protocol):
    def get(self, seller_ids: Collection[str]) -> dict[str, Seller]: ...

    def payout_terms(self, seller_ids: Collection[str]) -> Mapping[str, PayoutTerms]: ...

    def lock(self, seller_ids: Collection[str]) -> dict[str, Seller]:
        """Take these sellers' locks in order, and then read them. Lock sellers before their payouts."""

    def put(self, sellers: Sequence[Seller]) -> None: ...


class HoldStore(Protocol):
    def active(self) -> dict[HoldTarget, Hold]: ...

    def add(self, target: HoldTarget, reason: str, actor: str) -> Hold: ...

    def release(self, target: HoldTarget) -> None: ...


class ItemStore(Protocol):
    """The postings on sellers' payables, each claimed by at most one payout that stands."""

    def lock(self) -> None:
        """Wait to be the only one who claims, frees or holds items. It comes before any other lock."""

    def due(self, day: date, held_orders: Collection[HoldTarget]) -> dict[Payee, list[Portion]]:
        """Sum up every committed item that is due by `day`, and is not in a payout that was sent."""

    def claim(self, payouts: Mapping[Payee, str], day: date, but: Collection[SaleKey]) -> None:
        """Give each payout the unclaimed items that `due` has just counted, except these sales'."""

    def carry(self, payout: Payout, amount: int) -> None:
        """Give a payout `amount` more than its items add up to, and leave the opposite for the next one.

        That is due with the earliest unclaimed item, so that no draft takes one without it.
        """

    def forget_freed(self, payout_ids: Collection[str]) -> None:
        """Drop the record of what these void payouts once claimed, so that they can claim afresh."""

    def free(self, payout_ids: Collection[str]) -> None:
        """Let a later payout claim these payouts' items."""

    def taken_from(self, payout: Payout) -> dict[str, int]:
        """How much of what a returned payout freed each later payout has claimed."""

    def reclaim(self, payout: Payout) -> int:
        """Give a returned payout back what it freed, as far as that is unclaimed, and sum that up."""


class RunStore(Protocol):
    def put(self, run: PayoutRun) -> None: ...

    def get(self, run_id: str) -> PayoutRun | None: ...

    def last_sent_at(self, rail: str) -> datetime:
        """When a run last went by this rail or, if none has, when the books began."""

    def keep_file(self, run_id: str, file: BankFile) -> None: ...

    def file_of(self, run_id: str) -> BankFile | None: ...

    def note_left_out(self, left_out: Sequence[LeftOut]) -> None:
        """Replace what the draft before this one noted."""


class PayoutStore(Protocol):
    def next_numbers(self, count: int) -> Sequence[int]:
        """Rising numbers for references, none below `first_number_at` now. The caller holds the items' lock."""

    def outwait_numbers(self) -> None:
        """Block until no other database can be given a number that this one has taken. Hold no lock."""

    def add(self, payouts: Sequence[Payout]) -> None: ...

    def update(self, payouts: Sequence[Payout]) -> None:
        """The caller holds their sellers' locks."""

    def get(self, payout_ids: Collection[str]) -> dict[str, Payout]: ...

    def of_run(self, run_id: str) -> list[Payout]: ...

    def unsent_to(self, seller_ids: Collection[str]) -> list[Payout]: ...

    def add_extra_transfer(self, rail: str, transfer_id: str, payout_id: str) -> None:
        """Note that the payout stands for a provider's transfer which quotes another."""

    def of_extra_transfers(self, rail: str, transfer_ids: Collection[str]) -> dict[str, str]:
        """The ids of the payouts so noted, by transfer."""


class PendingTransfer(NamedTuple):
    payout_id: str
    tried: bool  # it was claimed before, so the rail may have it
    accepted: bool  # the rail has said that it has it


class TransferQueue(Protocol):
    """Payouts on API rails that the rail has not finished."""

    def add(self, rail: str, payout_ids: Sequence[str]) -> None: ...

    def rails(self) -> list[str]: ...

    def claim(self, rail: str, due_by: datetime, until: datetime, limit: int) -> list[PendingTransfer]:
        """Take some whose turn has come. Nobody gets them again before `until`."""

    def mark_accepted(self, payout_ids: Collection[str]) -> None: ...

    def remove(self, payout_ids: Collection[str]) -> None: ...


class RecordedSales(Protocol):
    def include(self, target: HoldTarget) -> bool:
        """Whether the seller has a sale in the target's order, and on its line if it names one."""

    def with_unsettled_refunds(self, only_reading: bool = False) -> list[SaleKey]:
        """Where a refund is neither settled nor void, and may be meant for a settled sale.

        That is its own line's sale or, if that line has none, any of the seller's in the order.
        """


class SellersContracts(Protocol):
    def for_sellers(self, seller_ids: Collection[str]) -> list[Contract]:
        """Their own and the default ones."""


class BankDebits(Protocol):
    def flag_debited(self, payout_ids: Collection[str]) -> None:
        """Open a discrepancy for each of these returned payouts that the bank shows as debited only."""


class PayoutReports(Protocol):
    """What lists and pages show. Every read follows an index."""

    def sellers(self, after: str, limit: int) -> list[Seller]: ...

    def seller_summaries(self, after: str, limit: int) -> list[SellerSummary]:
        """Of each seller, with or without details on file."""

    def activity(self, seller_id: str, limit: int) -> SellerActivity: ...

    def owing_for(self, order_ids: Collection[str], seller_id: str | None) -> list[Owing]:
        """At least one for each sale, in the order of `order_ids`."""

    def unsent(self, seller_ids: Collection[str], held_orders: Collection[HoldTarget]) -> list[Owing]:
        """Every item that is in no sent payout. Only those of held orders name their sale."""

    def unsent_runs_after(self, day: date) -> list[str]: ...

    def runs(self, limit: int, *, run_id: str | None = None, before: str | None = None) -> list[RunSummary]:
        """The latest first."""

    def payouts(
        self,
        after: str,
        limit: int,
        among: Collection[PayoutStatus] = (),
        newest_first: bool = False,
        **filters: str | None,
    ) -> list[Payout]:
        """Those whose fields have the values given. None matches any, as does an empty `among`."""

    def left_out(self, after: int, limit: int | None) -> list[tuple[int, LeftOut]]:
        """What the latest draft noted, each with its position."""

    def unpaid(
        self, deadline: Deadline, held_orders: Collection[HoldTarget], after: str, through: str | None
    ) -> list[Unpaid]:
        """All the real money that is unpaid to the sellers in this range of which some is late, by seller and currency."""

    def has_file(self, run_id: str) -> bool: ...

    def is_answered(self, run_id: str) -> bool:
        """Whether any payout of the run is marked, or ever was."""

    def changed_accounts(self, run_id: str) -> list[ChangedAccount]:
        """The run's unapproved payouts to accounts that nobody has approved a payout to."""


class PayoutFiles(Protocol):
    """Each raises `BadFile`, perhaps after some rows."""

    def sellers(self, path: Path, options: ReadOptions) -> Iterable[SellerFileRow]: ...

    def results(self, path: Path, options: ReadOptions) -> Iterable[ResultRow]: ...


class PayoutsUnitOfWork(UnitOfWork, Protocol):
    @property
    def sellers(self) -> SellerStore: ...
    @property
    def tax_details(self) -> TaxDetailsStore: ...
    @property
    def holds(self) -> HoldStore: ...
    @property
    def payout_items(self) -> ItemStore: ...
    @property
    def payout_runs(self) -> RunStore: ...
    @property
    def payouts(self) -> PayoutStore: ...
    @property
    def pending_transfers(self) -> TransferQueue: ...
    @property
    def recorded_sales(self) -> RecordedSales: ...
    @property
    def contracts(self) -> SellersContracts: ...
    @property
    def bank_statements(self) -> BankDebits: ...
    @property
    def payout_reports(self) -> PayoutReports: ...


U_contra = TypeVar("U_contra", contravariant=True)


class Earnings(Protocol[U_contra]):
    """What other contexts book before sellers are paid, in the unit of work that they are given."""

    def release_reserves(self, uow: U_contra, day: date, actor: str) -> bool:
        """Release a batch of those due by `day`, and say whether more are left."""

    def settle(self, uow: U_contra, keys: Collection[SaleKey], actor: str) -> None: ...

    def balances(self, uow: U_contra, seller_id: str) -> Sequence[Owed]: ...


class PayoutEvidence(Protocol[U_contra]):
    """What `verify`, gateways' reports and banks' statements have to say against paying."""

    def failed_invariants(self, uow: U_contra) -> Sequence[str]:
        """Those of the latest `verify`."""

    def unexplained_debits(self, uow: U_contra) -> Sequence[str]:
        """The references that the bank has debited, and that the books do not have as sent."""

    def recheck_orders(self, uow: U_contra, day: date) -> None:
        """Compare the orders that are due by `day`, and not sent, with the imported reports."""

    def open_discrepancies(self, uow: U_contra) -> Mapping[tuple[str, str], int]:
        """Their sums, by seller and currency."""

    def disputed_orders(self, uow: U_contra) -> Collection[HoldTarget]:
        """Each seller's part of the orders that have an open discrepancy."""

    def held_by_bank(self, uow: U_contra) -> Mapping[str, str]:
        """By seller, why the bank may have paid it without our books knowing."""

    def list_bank_holds(self, uow: U_contra, actor: str) -> None:
        """Give each a discrepancy to decide. A sale or a refund can make an old debit fit what is owed."""
