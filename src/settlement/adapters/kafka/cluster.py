"""Where Kafka is, and what every client of ours has in common."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from confluent_kafka import KafkaException

from settlement.domain.errors import Invalid

log = logging.getLogger("settlement.kafka")

Client = TypeVar("Client")

# What may be set, not what may not: librdkafka knows each delivery setting by several names.
CONNECTION_OPTIONS = (
    "security.",
    "sasl.",
    "ssl.",
    "https.",
    "enable.sasl.",
    "enable.ssl.",
    "socket.",
    "client.",
    "connections.",
    "broker.address.",
    "debug",
)


@dataclass(frozen=True)
class KafkaCluster:
    bootstrap_servers: str
    # Put before every topic and group name on the broker, so that deployments can share one.
    prefix: str = ""
    partitions: int = 6
    replication_factor: int = -1  # the broker's default
    session_timeout_seconds: int = 45
    publish_timeout_seconds: int = 10  # and for any other answer from a broker
    client_options: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name in self.client_options:
            if not name.startswith(CONNECTION_OPTIONS):
                allowed = ", ".join(CONNECTION_OPTIONS)
                raise Invalid("Kafka client options", f"{name} may not be set; names begin with {allowed}")

    def topic(self, name: str) -> str:
        return self.prefix + name

    def group(self, consumer: str) -> str:
        return f"{self.prefix}settlement.{consumer}"

    def connect(self, kind: Callable[..., Client], settings: Mapping[str, Any]) -> Client:
        common = {
            "client.id": "settlement",
            "socket.keepalive.enable": True,
            **self.client_options,
            "bootstrap.servers": self.bootstrap_servers,
            "allow.auto.create.topics": False,
            "reconnect.backoff.max.ms": 1000,
        }
        try:
            return kind({**common, **settings}, logger=log)
        except KafkaException as error:
            raise Invalid("Kafka settings", error.args[0].str()) from None
