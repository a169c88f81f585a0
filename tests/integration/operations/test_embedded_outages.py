"""The embedded database's disk fills, or its server is killed, under real commands."""

import os
import shutil
import signal
import subprocess
from contextlib import closing, suppress

import psycopg
import pytest

from settlement.adapters.postgres.database import Database
from settlement.adapters.postgres.embedded import EmbeddedPostgres, server
from settlement.adapters.postgres.embedded.folder import Folder
from tests.support.patience import eventually

MB = 1024**2
SALES = 12_000  # enough to need a second file of the write-ahead log
CONTRACT = '[[contract]]\nname = "standard"\ncurrency = "KRW"\nfee_rate = "10%"\n'


@pytest.fixture
def embed(environment):
    def embed(data_dir):
        environment.delenv("SETTLEMENT_DATABASE_URL")
        environment.setenv("SETTLEMENT_DATA_DIR", str(data_dir))
        return Folder(data_dir)

    return embed


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving):
    """In steps, since a running Postgres takes space meanwhile."""
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while (spare := shutil.disk_usage(disk).free - leaving) > 0:
            filler.write(bytes(min(spare, MB)))


def readiness(server):
    return server.client.get("/readyz").status_code


def test_a_full_disk_is_named_and_mends_once_space_is_freed(small_disk, embed, start, command, tmp_path):
    folder = embed(small_disk / "books")
    contract, orders = tmp_path / "contract.toml", tmp_path / "orders.csv"
    contract.write_text(CONTRACT)
    rows = "".join(f"o-{n},s-{n % 9},1000,KRW,2026-03-02\n" for n in range(SALES))
    orders.write_text("order_id,seller_id,amount,currency,completed_at\n" + rows)
    command("contracts", "load", contract)

    for leaving in (12 * MB, 0):  # it fills under the command, and then is full before the next
        fill(small_disk, leaving)
        settling = start("settle", orders)
        assert settling.exit_code() == 3
        assert "is full" in settling.err.read_text()
        assert "Traceback" not in settling.err.read_text()
        assert not folder.in_use_by_postgres()

    (small_disk / "filler").unlink()
    assert len(command("settle", orders, "--format", "json").rows) == SALES
    command("verify")


def crash_postgres(connection, folder):
    with suppress(psycopg.OperationalError):  # it ends once the log has no spare file left
        while True:
            connection.execute("select pg_switch_wal(); select pg_logical_emit_message(true, 'x', 'y')")


def leave_postgres_up_but_refusing(connection, folder):
    """A new connection must write this cache, which Postgres drops whenever it analyses its catalogue."""
    for cache in folder.cluster.rglob("pg_internal.init"):
        cache.rename(cache.with_name("set-aside"))  # deleting it would free space
    connection.execute(
        "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'settlement'"
    )


@pytest.mark.parametrize("strike", [crash_postgres, leave_postgres_up_but_refusing])
def test_serve_waits_out_a_full_disk(small_disk, embed, serving, strike):
    folder = embed(small_disk / "books")
    served = serving("serve")
    with (
        EmbeddedPostgres(small_disk / "books") as same,
        psycopg.connect(same.url, autocommit=True) as connection,
    ):
        fill(small_disk, 0)
        strike(connection, folder)
    eventually(lambda: "is full" in served.process.err.read_text())
    eventually(lambda: readiness(served) == 503)  # a backend can outlive the crash by a moment

    (small_disk / "filler").unlink()
    eventually(lambda: readiness(served) == 200)
    assert served.process.terminate() == 0
    assert served.tracebacks() == []


def test_serve_starts_a_killed_postgres_again(embed, serving, tmp_path):
    folder = embed(tmp_path / "books")
    served = serving("serve")
    for how in (signal.SIGKILL, signal.SIGINT):
        killed = folder.postmaster().pid
        os.kill(killed, how)
        eventually(lambda killed=killed: (now := folder.postmaster()) and now.pid != killed)
        eventually(lambda: readiness(served) == 200)
    assert served.process.terminate() == 0
    assert not folder.in_use_by_postgres()
    assert served.tracebacks() == []


def test_a_server_that_waits_for_old_connections_to_end_is_replaced(tmp_path):
    with (
        EmbeddedPostgres(tmp_path) as postgres,
        closing(Database(postgres.url, None, postgres.restart)) as ours,
        psycopg.connect(postgres.url, autocommit=True),
    ):
        os.kill(Folder(tmp_path).postmaster().pid, signal.SIGTERM)
        eventually(lambda: Folder(tmp_path).postmaster().stopping)
        with ours.transaction() as tx:
            assert tx.value("select 1") == 1
    postgres.restart()  # as a late thread might
    assert not Folder(tmp_path).in_use_by_postgres()


def test_a_stop_that_hangs_is_cut_short_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "SLOW_SECONDS", 0.2)
    with EmbeddedPostgres(tmp_path) as postgres, psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("create table kept as select 7")
        [[checkpointer]] = connection.execute(
            "select pid from pg_stat_activity where backend_type = 'checkpointer'"
        )
        os.kill(checkpointer, signal.SIGSTOP)
    with EmbeddedPostgres(tmp_path) as postgres, psycopg.connect(postgres.url) as connection:
        assert connection.execute("table kept").fetchall() == [(7,)]
