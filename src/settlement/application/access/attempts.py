"""Bounding guesses. An attempt counts before it is judged, so that many at once gain nothing."""

from collections.abc import Sequence
from datetime import timedelta
from math import ceil
from typing import NamedTuple

from settlement.application.access.keys import digest_of
from settlement.application.access.ports import AccessUnitOfWork
from settlement.domain.errors import Forbidden

WINDOW = timedelta(minutes=15)


class Limit(NamedTuple):
    counted: str
    most: int
    window: timedelta = WINDOW


def count_attempt(uow: AccessUnitOfWork, limits: Sequence[Limit]) -> Forbidden | None:
    """The refusal is for raising after the commit. What one limit refuses does not count towards the next."""
    now = uow.clock.now()
    for limit in limits:
        attempts, until = uow.sign_in_attempts.count(digest_of(limit.counted), now + limit.window)
        if attempts > limit.most:
            minutes = ceil((until - now) / timedelta(minutes=1))
            return Forbidden(
                "too many attempts; try again in {minutes} minutes", code="too_many_attempts", minutes=minutes
            )
    return None


def take_back(uow: AccessUnitOfWork, limits: Sequence[Limit]) -> None:
    """Success does not count. Nor does it wipe out the guesses of somebody else."""
    for limit in limits:
        uow.sign_in_attempts.take_back(digest_of(limit.counted))
