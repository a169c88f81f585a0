"""Adjustments and opening balances: the only way in."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

from settlement.application.adjustments import deciding, opening, proposing
from settlement.application.adjustments.ports import AdjustmentsUnitOfWork, RowsReader
from settlement.application.adjustments.views import (
    Choice,
    LoadedAdjustments,
    LoadedOpenings,
    Opened,
    Proposed,
)
from settlement.application.ids import resolve_id
from settlement.application.ports.files import ReadOptions
from settlement.application.service import Service, listed, requires
from settlement.application.transactions import transact
from settlement.domain.access import Permission, Principal
from settlement.domain.adjustments.adjustments import Adjustment
from settlement.domain.adjustments.opening import OpeningBalance
from settlement.domain.approval import ApprovalRule, ApprovalStatus
from settlement.domain.confinement import seen_by
from settlement.domain.ids import IdKind
from settlement.domain.ledger import Account
from settlement.domain.money import Money


@dataclass(frozen=True)
class AdjustmentService(Service[AdjustmentsUnitOfWork]):
    """A list starts `after` the key of a row, and without a `limit` it runs to the end, on one snapshot."""

    _read_adjustments: RowsReader[Adjustment]
    _read_openings: RowsReader[OpeningBalance]
    _approval_rule: ApprovalRule

    @requires(Permission.PROPOSE)
    def propose(
        self, who: Principal, adjustment: Adjustment, confirm_new_ids: bool = False, *, ask: bool = False
    ) -> None:
        """With `ask`, one that looks like a slip is refused as unusual."""
        if ask:
            with self._snapshot() as uow:
                balances = uow.ledger.balances([resolve_id(uow, IdKind.SELLER, adjustment.seller_id)])
            adjustment.check_usual({balance.currency for balance in balances})
        transact(
            self._begin, proposing.propose_adjustment, adjustment, who.name, confirm_new_ids=confirm_new_ids
        )

    @requires(Permission.ACCOUNT)
    def propose_file(
        self,
        who: Principal,
        file: Path,
        options: ReadOptions,
        confirm_new_ids: bool = False,
        occurred_on: date | None = None,
    ) -> tuple[int, LoadedAdjustments]:
        """Returns how many rows the file has, and what became of them. `occurred_on` dates the undated ones."""
        rows, propose = self._read_adjustments(file, options), proposing.propose_file
        if occurred_on:
            rows = {
                line: replace(row, occurred_on=row.occurred_on or occurred_on) for line, row in rows.items()
            }
        return len(rows), transact(
            self._begin, propose, file.name, rows, who.name, confirm_new_ids=confirm_new_ids
        )

    @requires(Permission.ACCOUNT, with_code=True)
    def approve(self, who: Principal, choice: Choice) -> int:
        return transact(self._begin, deciding.approve_adjustments, choice, who.name, self._approval_rule)

    @requires(Permission.ACCOUNT)
    def reject(self, who: Principal, choice: Choice, reason: str) -> int:
        return transact(self._begin, deciding.reject_adjustments, choice, who.name, reason)

    @requires(Permission.FOLLOW)
    def adjustment(self, who: Principal, id: str) -> Proposed:
        with self._snapshot() as uow:
            return deciding.find_adjustments(uow, [id])[0]

    @requires(Permission.READ, confines=True)
    def adjustments(
        self,
        who: Principal,
        after: str = "",
        limit: int | None = None,
        *,
        status: ApprovalStatus | None = None,
        seller_id: str | None = None,
        load: int | None = None,
    ) -> Iterator[Proposed]:
        """Whoever is confined to a seller gets only those that are booked."""
        if who.seller_id:
            if status not in (None, ApprovalStatus.APPROVED):
                return
            seller_id, status = who.seller_meant(seller_id), ApprovalStatus.APPROVED
        with self._snapshot() as uow:
            seller_id = resolve_id(uow, IdKind.SELLER, seller_id)
            page = partial(uow.adjustments.page, status=status, seller_id=seller_id, load=load)
            rows = listed(page, lambda row: row.adjustment.adjustment_id, after, limit)
            for adjustment, its_load, review in rows:
                yield Proposed(seen_by(who, adjustment), its_load, seen_by(who, review))

    @requires(Permission.ACCOUNT)
    def load_openings(
        self,
        who: Principal,
        file: Path,
        options: ReadOptions,
        as_of: date,
        confirm_new_ids: bool = False,
        dry_run: bool = False,
    ) -> LoadedOpenings:
        rows = self._read_openings(file, options)
        totals: Counter[tuple[Account, str]] = Counter()
        for balance in rows.values():
            totals[balance.account, balance.currency] += balance.amount

        def load(uow: AdjustmentsUnitOfWork) -> LoadedOpenings:
            new = opening.load_opening_balances(
                uow, file.name, rows, as_of, who.name, self._approval_rule, confirm_new_ids=confirm_new_ids
            )
            return LoadedOpenings(len(rows), new, opening.awaiting_approval(uow, rows), totals)

        if not dry_run:
            return transact(self._begin, load)
        with self._begin() as uow:  # never committed
            return load(uow)

    @requires(Permission.ACCOUNT)
    def restate_opening(self, who: Principal, account: Account, right: Money, reason: str) -> int:
        return transact(self._begin, opening.restate_own_balance, account, right, who.name, reason)

    @requires(Permission.READ)
    def openings(self, who: Principal, after: str = "", limit: int | None = None) -> Iterator[Opened]:
        with self._snapshot() as uow:
            yield from listed(uow.openings.page, lambda row: row.balance.source_key, after, limit)

    @requires(Permission.OPERATE)
    def release_reserves(self, who: Principal) -> bool:
        """One batch of the opening reserves that are due. Says whether more may be left."""
        return transact(
            self._begin, lambda uow: opening.release_opening_reserves(uow, uow.clock.today(), who.name)
        )
