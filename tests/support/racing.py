"""Running things at the same moment, on real Postgres."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from tests.support.patience import eventually


def together(*works):
    """Start all at once, and return what each returned or raised."""
    start = Barrier(len(works))

    def run(work):
        start.wait()
        try:
            return work()
        except Exception as error:
            return error

    with ThreadPoolExecutor(len(works)) as pool:
        return list(pool.map(run, works))


def wait_until_blocked(database, sessions=1):
    """Until that many sessions of this database are waiting for a lock."""

    def blocked():
        with database.transaction() as tx:
            return tx.value(
                "select count(*) from pg_stat_activity"
                " where datname = current_database() and wait_event_type = 'Lock'"
            )

    eventually(lambda: blocked() >= sessions, pause=0.02)


def overtaken(world, first, second):
    """`second(uow)` runs into the locks of `first(uow)`, which then commits. Returns its future."""
    with ThreadPoolExecutor(1) as pool, world.begin() as uow:
        first(uow)
        future = pool.submit(world.do, second)
        wait_until_blocked(world.database)
        uow.commit()
    return future
