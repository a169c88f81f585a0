"""How the clock moves while the faults are on."""

from datetime import date, datetime, time, timedelta

from tests.simulation import rules

# Days before the lunar new year, a substitute holiday, a bank holiday, Chuseok and the year's end.
STARTS = date(2026, 2, 12), date(2026, 2, 26), date(2026, 4, 28), date(2026, 9, 22), date(2026, 12, 29)


def a_start(random):
    return datetime.combine(random.choice(STARTS), time(random.randrange(24)), rules.KOREA)


class Time:
    def __init__(self, clock, faults, remotes):
        self.limit = None  # which the clock may not pass, while a request is about to be sent
        self._clock = clock
        self._faults = faults
        self._remotes = remotes

    def tick(self):
        random = self._faults.random
        roll = random.random()
        if roll < 0.05:
            midnight = self._clock.start_of(self._clock.today() + rules.DAY)
            self.advance(midnight - self._clock.now() - timedelta(seconds=random.randrange(3)))
        elif roll < 0.12:
            self.advance(timedelta(days=random.uniform(0.5, 5)))
        else:
            self.advance(timedelta(seconds=random.uniform(0, 600 if roll < 0.3 else 4)))

    def advance(self, by):
        clock = self._clock
        now, day = clock.now(), clock.today()
        then = max(now, min(now + by, self.limit or now + by))
        for remote in self._remotes:
            remote.deliver(before=then)
        clock.set(then)
        while self._faults.on and day < clock.today():
            day += rules.DAY
            hits = self._faults.hits
            hits["clock passes midnight"] += 1
            hits["clock passes a holiday"] += rules.is_holiday(day)
            hits["clock passes a month's end"] += day.day == 1
