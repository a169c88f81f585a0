"""The real unit of work, with every call on it a place to fail."""

from datetime import timedelta

from settlement.adapters.memory.unit_of_work import MemoryUnitOfWork

# No two transactions share an instant, so the auditor can tell which came first.
INSTANT = timedelta(microseconds=1)


class FallibleUnitOfWork:
    def __init__(self, begin, faults, after_commit):
        self._real = real = begin()
        self._faults = faults
        self._after_commit = after_commit
        self._committed = False
        self.clock, self.monitor = real.clock, real.monitor
        self.refund_rule = real.refund_rule

    def __enter__(self):
        self.clock.advance(INSTANT)
        self._real.__enter__()
        return self

    def __exit__(self, kind, error, trace):
        self._real.__exit__(kind, error, trace)
        if self._committed:
            self._after_commit()

    def commit(self):
        self._faults.commit(self._real.commit)
        self._committed = True


class _Store:
    def __init__(self, name):
        self._name = name

    def __get__(self, uow, owner):
        name, faults = self._name, uow._faults
        store = uow.__dict__[name] = getattr(uow._real, name)
        if faults.on:
            faults.arm(name, store)
        return store


for _name in dir(MemoryUnitOfWork):
    if _name[0] != "_" and _name != "commit":
        setattr(FallibleUnitOfWork, _name, _Store(_name))
