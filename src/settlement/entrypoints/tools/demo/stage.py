"""Where the demo plays: a scratch database that nothing of the user's can reach, and the screen."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console
from rich.table import Table

from settlement.application.ports.clock import Clock
from settlement.domain.access import Principal, Role
from settlement.domain.money import Money
from settlement.domain.settling.sales import Refund, Sale
from settlement.entrypoints.container import Container, open_container
from settlement.entrypoints.tools import only_these_settings
from settlement.entrypoints.workers.catalogue import inline_runner

ACTOR = Principal("demo", Role.ADMIN)
CURRENCY = "KRW"
PROSE_WIDTH = 80


@dataclass
class Stage:
    app: Container
    orders: int
    random: Random
    reported: list[Sale | Refund] = field(default_factory=list)
    console: Console = field(default_factory=lambda: Console(markup=False, highlight=False))

    @property
    def start(self) -> datetime:
        """The orders fill one week, long enough ago for most to have fallen due."""
        clock: Clock = self.app.core.clock()
        return clock.start_of(clock.today() - timedelta(days=21))

    def run_workers(self) -> None:
        with inline_runner(self.app, "relay", "consumer") as runner:
            runner.drain()

    def heading(self, text: str) -> None:
        self.console.print(f"\n{text}", style="bold cyan")

    def say(self, text: str) -> None:
        self.console.print(text, width=PROSE_WIDTH)

    def show(
        self, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], money: Collection[str] = ()
    ) -> None:
        """The `money` columns hold minor units."""
        rows = list(rows)
        table = Table(box=None, header_style="bold")
        for name in columns:
            numeric = any(isinstance(row[name], int) for row in rows)
            table.add_column(name.replace("_", " "), justify="right" if numeric else "left", overflow="fold")
        for row in rows:
            table.add_row(
                *(f"{Money(row[c], CURRENCY).major:,}" if c in money else str(row[c]) for c in columns)
            )
        self.console.print("", table)


@contextmanager
def scratch_stage(orders: int, seed: int) -> Iterator[Stage]:
    with (
        TemporaryDirectory(prefix="settlement-demo-") as folder,
        only_these_settings({"data_dir": folder, "second_factor": "false"}),
        open_container() as app,
    ):
        logging.disable()  # the chapters tell of each alarm themselves
        try:
            yield Stage(app, orders, Random(seed))
        finally:
            logging.disable(logging.NOTSET)
