"""The seed's dice, and the crashes and outages that strike at port calls."""

from collections import Counter
from functools import cache, partial
from inspect import isfunction
from random import Random

from settlement.application.errors import Unavailable

# Each seed arms some of the ports' methods. Each has its own fuse, so rare calls fail as surely as common ones.
ARMED_SHARE = 0.15
FIRST_FUSES, LATER_FUSE = (0.5, 6), 40  # mean numbers of calls
COMMIT_SHARE = 0.04


class Crash(BaseException):
    """The process is killed. No `except Exception` sees it."""


class Faults:
    def __init__(self, seed):
        self.random = Random(seed)
        self.on = False
        self.hits = Counter()
        self.problems = []
        self._armed = {}  # by port: its class that fails, if any of its methods was chosen
        self._fuses = {}

    def chance(self, share):
        return self.random.random() < share

    def strikes(self, name, share):
        """Whether this fault happens now."""
        if self.on and self.random.random() < share:
            self.hits[name] += 1
            return True
        return False

    def arm(self, name, port, methods=None, *, outages=True):
        """Make some methods of this very object fail now and then. By default any may."""
        if name not in self._armed:
            self._armed[name] = self._fallible(name, type(port), methods, outages)
        if fallible := self._armed[name]:
            port.__class__ = fallible
        return port

    def _fallible(self, name, kind, methods, outages):
        """A subclass, since wrapping each store's methods would leave a cycle for every transaction."""

        def failing(method):
            site, real = f"{name}.{method}", getattr(kind, method)
            return lambda *arguments, **options: self._call(site, outages, real, *arguments, **options)

        armed = {m: failing(m) for m in methods or _methods_of(kind) if self.chance(ARMED_SHARE)}
        return type(kind.__name__, (kind,), armed) if armed else None

    def commit(self, commit):
        """Always armed: it is where the database keeps an effect that the caller never hears of."""
        if self.on and self.random.random() < COMMIT_SHARE:
            self.hits["called: commit"] += 1
            self._fail("commit", True, commit)
        commit()

    def _call(self, site, outages, real, /, *arguments, **options):
        if self.on:
            if site not in self._fuses:
                self.hits[f"called: {site}"] += 1
                self._light(site, self.random.choice(FIRST_FUSES))
            self._fuses[site] -= 1
            if self._fuses[site] < 0:
                self._light(site, LATER_FUSE)
                self._fail(site, outages, partial(real, *arguments, **options))
        return real(*arguments, **options)

    def _light(self, site, mean):
        self._fuses[site] = int(self.random.expovariate(1 / mean))

    def _fail(self, site, outages, call):
        when = self.random.choice(("before", "after"))
        if when == "after":
            call()
        if outages and self.chance(0.3):
            self.hits[f"outage {when} a port call"] += 1
            raise Unavailable(f"{when} {site}")
        self.hits[f"crash {when} a port call"] += 1
        self.hits[f"crashed {when}: {site}"] += 1
        raise Crash(f"{when} {site}")


@cache
def _methods_of(kind):
    return [name for name in dir(kind) if name[0] != "_" and isfunction(getattr(kind, name))]
