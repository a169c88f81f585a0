"""A real single-node Kafka broker on loopback."""

import logging
import secrets
import subprocess
import time

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.support.java import JavaProcess, free_ports, write_properties

CLUSTER_ID = "c2V0dGxlbWVudC10ZXN0cw"
MAX_START_SECONDS = 120

SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SECURE:SASL_SSL",
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
}
SECOND_NODE = {"process.roles": "broker", "node.id": 2}
QUICK = {
    "offsets.topic.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    # A killed broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 2**21,
    "log.index.size.max.bytes": 2**20,
}


class KafkaBroker:
    """Keeps its port and its data from one start to the next. It creates topics on demand, as a
    stock broker does, so that tests can see that we never ask it to."""

    def __init__(self, folder, joining=None):
        """`joining` is another broker, whose cluster this one enters as its second node."""
        port, secure_port, controller_port = free_ports(3)
        self._controller = joining._controller if joining else f"127.0.0.1:{controller_port}"
        self._standalone = joining is None
        self.bootstrap_servers = f"127.0.0.1:{port}"
        # The same broker over TLS with `certificate`, for the SASL user `settlement` with `password`.
        self.secure_servers = f"127.0.0.1:{secure_port}"
        self.certificate = folder / "certificate.pem"
        self.password = secrets.token_hex()
        listeners = f"PLAINTEXT://{self.bootstrap_servers},SECURE://{self.secure_servers}"
        if self._standalone:
            listeners += f",CONTROLLER://{self._controller}"
        folder.mkdir(parents=True, exist_ok=True)
        self._data = folder / "data"
        self._log = folder / "broker.log"
        self._properties = folder / "server.properties"
        self._process = None
        addresses = {
            "listeners": listeners,
            "advertised.listeners": listeners,
            "controller.quorum.bootstrap.servers": self._controller,
            "log.dirs": self._data,
        }
        role = {} if self._standalone else SECOND_NODE
        write_properties(self._properties, SINGLE_NODE | QUICK | addresses | role | self._security(folder))

    @property
    def pid(self):
        return self._process.pid

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Return once the broker leads all its partitions. Does nothing if it is running."""
        if self._process and self._process.running:
            return
        if not self._data.exists():
            self._format()
        self._process = JavaProcess("kafka.Kafka", self._properties, log=self._log)
        deadline = time.monotonic() + MAX_START_SECONDS
        while not self._ready():
            if not self._process.running or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{self._process.log_tail()}")

    def kill(self):
        if self._process:
            self._process.kill()

    def stop(self):
        if self._process:
            self._process.stop()

    def _security(self, folder):
        keystore = folder / "keystore.pem"
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kafka -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*request.split(), "-keyout", keystore, "-out", self.certificate], check=True, capture_output=True
        )
        keystore.write_text(keystore.read_text() + self.certificate.read_text())
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.secure.plain.sasl.jaas.config": f'{login} user_settlement="{self.password}";',
        }

    def _format(self):
        arguments = ["format", "-t", CLUSTER_ID, "-c", self._properties, *["--standalone"] * self._standalone]
        tool = JavaProcess("kafka.tools.StorageTool", *arguments, log=self._log)
        if tool.wait():
            raise RuntimeError(f"Kafka's storage was not formatted:\n{tool.log_tail()}")

    def _ready(self):
        unheard = logging.Logger("refused connections are expected while the broker starts")
        unheard.addHandler(logging.NullHandler())
        admin = AdminClient({"bootstrap.servers": self.bootstrap_servers}, logger=unheard)
        try:
            cluster = admin.list_topics(timeout=0.5)
        except KafkaException:
            return False
        partitions = [each for topic in cluster.topics.values() for each in topic.partitions.values()]
        return bool(cluster.brokers) and all(partition.leader >= 0 for partition in partitions)
