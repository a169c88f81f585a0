"""Ours or an earlier release, driven by its commands alone, so that one function measures either."""

import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.databases import Databases, environment
from benchmarks.measuring import Usage, usage_of

CONTRACTS = Path(__file__).with_name("contracts.toml")

SetUp = Callable[["Release", str], object]


@dataclass(frozen=True)
class Release:
    name: str
    program: tuple  # what `settlement` stands for
    databases: Databases

    def database(self, set_up: SetUp | None = None) -> AbstractContextManager[str]:
        """The URL of a scratch database that this release migrated. Equal set-ups run once, and are copied."""

        def prepare(url: str) -> None:
            self.output(url, "migrate")
            if set_up:
                set_up(self, url)

        return self.databases.copy_of(self.databases.template((self.name, set_up), prepare))

    def command(
        self, url: str, *arguments: object, stdout: Path | None = None, expect: int = 0, **settings: object
    ) -> Usage:
        """Run `settlement ...`, for its time and peak memory."""
        return usage_of([*self.program, *arguments], environment(url, **settings), stdout, expect)

    def output(self, url: str, *arguments: object, **settings: object) -> str:
        """Run `settlement ...`, for what it prints. Raises unless it succeeds."""
        command = list(map(str, [*self.program, *arguments]))
        ended = subprocess.run(command, env=environment(url, **settings), capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(f"{command} failed:\n{ended.stdout[-2000:]}{ended.stderr[-2000:]}")
        return ended.stdout.strip()

    def key(self, url: str) -> str:
        """A new API key, which may do anything."""
        return self.output(url, "keys", "create", "--name", "bench", "--role", "admin")


def load_contract(release: Release, url: str) -> None:
    """A set-up: 10% of every sale in won."""
    release.output(url, "contracts", "load", CONTRACTS)
