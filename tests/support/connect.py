"""Real Kafka Connect on loopback, running the connector that ships in deploy/."""

import json
import os
import secrets
import subprocess
import time

import psycopg
from psycopg.conninfo import conninfo_to_dict

from settlement.adapters.postgres.embedded import EmbeddedPostgres
from settlement.adapters.postgres.embedded.server import program_path
from tests.support.jars import CONNECT_PLUGINS, ROOT
from tests.support.java import JavaProcess, free_ports, write_properties

DEPLOY = ROOT / "deploy" / "debezium"
MAX_START_SECONDS = 180
STRINGS = "org.apache.kafka.connect.storage.StringConverter"


def logical_postgres(folder):
    """A Postgres that Debezium can reach and decode. Use it as a context manager."""
    (port,) = free_ports(1)
    return EmbeddedPostgres(
        folder, {"wal_level": "logical", "listen_addresses": "127.0.0.1", "port": str(port)}
    )


class Connect:
    """Keeps its offsets and its slot from one start to the next, and drops the slot on leaving.

    `database_url` names a migrated database of a `logical_postgres`, as its superuser.
    """

    def __init__(self, folder, kafka, database_url, prefix=""):
        folder.mkdir(parents=True, exist_ok=True)
        self._database_url = database_url
        self._environment = {"DEBEZIUM_PASSWORD": secrets.token_hex()}
        self._log = folder / "connect.log"
        self._files = worker, connector = folder / "worker.properties", folder / "connector.json"
        self._process = None
        self._create_role()

        shipped = json.loads((DEPLOY / "connector.json").read_text())
        config, database = shipped["config"], conninfo_to_dict(database_url)
        self.slot = config["slot.name"]
        # Only what docs/debezium.md tells a user to change.
        config["database.hostname"] = "127.0.0.1"
        config["database.port"] = database["port"]
        config["database.dbname"] = database["dbname"]
        for name in ("topic.prefix", "transforms.outbox.route.topic.replacement"):
            config[name] = prefix + config[name]
        connector.write_text(json.dumps(shipped))
        write_properties(
            worker,
            {
                "bootstrap.servers": kafka.bootstrap_servers,
                "listeners": f"http://127.0.0.1:{free_ports(1)[0]}",
                "key.converter": STRINGS,
                "value.converter": STRINGS,
                "offset.storage.file.filename": folder / "offsets",
                "offset.flush.interval.ms": 1000,
                "plugin.path": CONNECT_PLUGINS,
                "plugin.discovery": "service_load",
                "config.providers": "env",
                "config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
            },
        )

    @property
    def pid(self):
        return self._process.pid

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.drop_slot()

    def start(self):
        """Return once the connector streams. Does nothing if Connect is running."""
        if self._process and self._process.running:
            return
        self._process = JavaProcess(
            "org.apache.kafka.connect.cli.ConnectStandalone",
            *self._files,
            log=self._log,
            environment=self._environment,
        )
        deadline = time.monotonic() + MAX_START_SECONDS
        while not self._streaming():
            if not self._process.running or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Debezium did not start:\n{self._process.log_tail()}")
            time.sleep(0.2)

    def kill(self):
        if self._process:
            self._process.kill()
            self._wait_for_release()

    def stop(self):
        if self._process:
            self._process.stop()
            self._wait_for_release()

    def drop_slot(self):
        self._ask("select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = %s")

    def _create_role(self):
        psql = [program_path("psql"), "-qX", "-v", "ON_ERROR_STOP=1", "-f", DEPLOY / "role.sql"]
        subprocess.run([*psql, self._database_url], env=os.environ | self._environment, check=True)

    def _streaming(self):
        return self._ask(
            "select from pg_replication_slots join pg_stat_replication on pid = active_pid"
            " where slot_name = %s and state = 'streaming'"
        )

    def _wait_for_release(self):
        while self._ask("select from pg_replication_slots where slot_name = %s and active"):
            time.sleep(0.05)

    def _ask(self, about_slot):
        with psycopg.connect(self._database_url, autocommit=True) as connection:
            return connection.execute(about_slot, [self.slot]).rowcount > 0
