"""What the gateway and the bank have in common: a network that loses things, and idempotency keys."""

from datetime import timedelta

KEY_LIFETIME = timedelta(days=1)
# How long a request may be under way once its sender has last read the clock. The guarantees assume it.
LONGEST_DELAY = timedelta(minutes=20)
TIMEOUT_SHARE = 0.04


class Remote:
    """`keys` is "kept" for a day, "none" and known to be so, or "forgotten" at once against its promise.

    Nothing can make a send safe that is both late and unprotected by its key. So where keys are
    forgotten, no request is delayed and no sender is paused.
    """

    def __init__(self, name, keys, clock, faults, pause):
        self.keys = keys
        self.under_way = []
        self._name = name
        self._clock = clock
        self._faults = faults
        self._pause = pause
        self._answers = {}

    def call(self, act, *, moves_money=False):
        """What `act` returns, or None after a timeout."""
        faults, name = self._faults, self._name
        if not faults.on:
            return act()
        share = TIMEOUT_SHARE * (4 if name == "bank" else 1 + moves_money)
        if moves_money and self.keys != "forgotten":
            self._pause(share / 2, within=LONGEST_DELAY)
            if faults.strikes(f"{name} acts long after the timeout", share / 2):
                self.under_way.append((self._clock.now() + LONGEST_DELAY, act))
                return None
        if faults.strikes(f"{name} times out before acting", share):
            return None
        answer = act()
        if faults.strikes(f"{name} times out after acting", share):
            return None
        self._pause(share / 4)
        return answer

    def once(self, key, act):
        if self._knows(key):
            self._faults.hits[f"{self._name} key absorbs a second send"] += 1
        else:
            self._answers[key] = self._clock.now(), act()
        return self._answers[key][1]

    def looked_up(self, key):
        """A forgotten key counts where it matters: only this look-up prevents a second payment."""
        if self._faults.on and key in self._answers and not self._knows(key):
            self._faults.hits[f"{self._name} forgets a key"] += 1

    def _knows(self, key):
        known = self.keys == "kept" and key in self._answers
        return known and self._clock.now() < self._answers[key][0] + KEY_LIFETIME

    def deliver(self, before=None):
        """Requests arrive: those that must before a given time, or else any."""
        if self.under_way:
            waiting, self.under_way = self.under_way, []
            for deadline, act in waiting:
                if deadline <= before if before else not self._faults.on or self._faults.chance(0.2):
                    act()
                else:
                    self.under_way.append((deadline, act))
