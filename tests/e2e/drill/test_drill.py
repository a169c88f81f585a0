import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from settlement.entrypoints.tools.drill.run import Drill, run_drill
from tests.e2e.drill.servers import on_debezium
from tests.support.kafka import KafkaBroker
from tests.support.patience import eventually
from tests.support.services import need, need_kafka


@contextmanager
def started(folder, *options, **environment):
    """All its processes have `folder` in their environment or their working directory."""
    command = [sys.executable, "-m", "settlement", "drill", *options]
    environment = os.environ | {"TMPDIR": str(folder)} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A test run in the background ignores SIGINT, and its children would too.
    as_from_a_terminal = {
        "process_group": 0,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen(command, env=environment, text=True, **pipes, **as_from_a_terminal) as drill:
        try:
            yield drill
        finally:
            drill.kill()


def states_of_processes(folder):
    states = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if bytes(folder) in (process / "environ").read_bytes() + (process / "cmdline").read_bytes():
                states.append((process / "stat").read_text().rpartition(")")[2].split()[0])
    return states


def names_on(broker):
    admin = AdminClient({"bootstrap.servers": broker.bootstrap_servers})
    groups = admin.list_consumer_groups(request_timeout=30).result().valid
    return {*admin.list_topics(timeout=30).topics, *(group.group_id for group in groups)}


def test_a_drill_loses_and_doubles_nothing_and_heeds_none_of_the_users_settings(tmp_path):
    users = {
        "SETTLEMENT_DATABASE_URL": f"postgresql:///books?host={tmp_path}/nowhere",
        "SETTLEMENT_DATA_DIR": str(tmp_path / "books"),
        "SETTLEMENT_GATEWAY": "toss",
        "SETTLEMENT_OUTBOX_MODE": "debezium",
        "PGOPTIONS": "-c default_transaction_read_only=on",
    }
    with started(tmp_path, "--orders=100", "--seconds=12", "--format=json", **users) as drill:
        out, err = drill.communicate()

    assert drill.returncode == 0, err
    (row,) = json.loads(out)
    assert (row["orders"], row["lost"], row["doubled"], row["problems"]) == (100, 0, 0, 0)
    assert row["faults"] >= 4
    assert row["absorbed_natural_key"] > 0
    assert row["webhooks"] > 500
    assert re.search("receiver failed ×[1-9].*, hung ×[1-9].*, restarted ×[1-9]", err)
    assert "Traceback" not in err
    assert (list(tmp_path.iterdir()), states_of_processes(tmp_path)) == ([], [])


def test_the_command_drills_on_a_given_broker_and_leaves_it_as_it_was(tmp_path, kafka, kafka_prefix):
    admin = AdminClient({"bootstrap.servers": kafka.bootstrap_servers})
    users_topic = f"{kafka_prefix}orders"
    admin.create_topics([NewTopic(users_topic, 1)])[users_topic].result()

    def it_has_topics_of_its_own():
        return any(name.startswith("drill-") for name in names_on(kafka))

    options = "--orders=30", "--seconds=4", "--format=json", f"--kafka={kafka.bootstrap_servers}"
    with started(tmp_path, *options) as drill:
        eventually(it_has_topics_of_its_own)
        out, err = drill.communicate()

    assert drill.returncode == 0, err
    (row,) = json.loads(out)
    assert (row["orders"], row["lost"], row["doubled"]) == (30, 0, 0)
    assert [n for n in names_on(kafka) if n.startswith(("drill-", users_topic))] == [users_topic]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "sigkill"])
def test_a_drill_that_is_ended_leaves_nothing_behind_not_even_a_paused_worker(tmp_path, number):
    need(Path("/proc/self/stat").exists(), "there is no /proc")

    def one_is_paused():
        return "T" in states_of_processes(tmp_path)

    def nothing_is_left():
        assert (list(tmp_path.iterdir()), states_of_processes(tmp_path)) == ([], [])
        return True

    with started(tmp_path, "--seconds=175") as drill:
        eventually(one_is_paused, seconds=200)
        os.killpg(drill.pid, number)
        assert drill.wait() != 0
    eventually(nothing_is_left)


@pytest.mark.timeout(600)  # it starts four JVMs in turn
def test_a_drill_on_debezium_outlives_the_broker_and_connect_and_deletes_its_topics(tmp_path):
    need_kafka()
    struck, prefixes = set(), []

    def noted(fault):
        def strike(interrupted):
            fault.strike(interrupted)
            struck.add(fault.name)

        return fault._replace(strike=strike)

    with KafkaBroker(tmp_path / "kafka") as broker:
        # Orders keep coming until both have been killed, however slow the machine.
        plain = Drill(2000, seed=1, seconds=175, cut_short=lambda: len(struck) == 2)
        drill = on_debezium(plain, broker, tmp_path / "connect")

        @contextmanager
        def extras(site, processes):
            prefixes.append(site.scratch.topic_prefix)
            assert any(name.startswith(prefixes[0]) for name in names_on(broker))
            with drill.extras(site, processes) as faults:
                yield list(map(noted, faults))

        report = run_drill(replace(drill, extras=extras))

        assert [name for name in names_on(broker) if name.startswith(prefixes[0])] == []
    assert struck == {"kill broker", "kill connect"}
    assert report.orders > 20
    assert (report.findings.lost, report.findings.doubled, report.findings.problems) == (0, 0, [])
