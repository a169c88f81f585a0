"""Sends a batch, and says of each failure whether the message itself was at fault."""

import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Producer

from settlement.adapters.kafka.cluster import KafkaCluster
from settlement.application.ports.event_bus import Message, Undelivered

PRODUCER_SETTINGS = {
    "enable.idempotence": True,
    "acks": "all",
    # The hash that Java clients and Debezium use, so that a key has one partition whoever sends it.
    "partitioner": "murmur2_random",
    "compression.type": "lz4",
    # A missing topic would otherwise keep each batch waiting for the whole timeout.
    "topic.metadata.propagation.max.ms": 1000,
}
# A broker gives these for a whole batch, so they prove nothing until the message is sent alone.
REJECTIONS = {
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.RECORD_LIST_TOO_LARGE,
    KafkaError.INVALID_RECORD,
    KafkaError._INVALID_DIFFERENT_RECORD,
}
TIMED_OUT = KafkaError(KafkaError._MSG_TIMED_OUT, "the broker did not confirm it in time")


class Publisher:
    """Safe to share between threads, which take turns."""

    def __init__(self, cluster: KafkaCluster) -> None:
        self._cluster = cluster
        self._turn = threading.Lock()
        self._producer: Producer | None = None
        self._client_errors: list[KafkaError] = []

    def publish(self, messages: Sequence[Message]) -> dict[int, Undelivered]:
        with self._turn:
            self._client_errors.clear()
            deadline = time.monotonic() + self._cluster.publish_timeout_seconds
            errors = self._send(messages, range(len(messages)), deadline)
            if len(messages) > 1:
                for suspect in sorted(at for at, error in errors.items() if error.code() in REJECTIONS):
                    del errors[suspect]
                    errors |= self._send(messages, [suspect], deadline)
            return {position: self._explain(error) for position, error in errors.items()}

    def close(self) -> None:
        with self._turn:
            self._discard_producer()

    def _send(
        self, messages: Sequence[Message], positions: Iterable[int], deadline: float
    ) -> dict[int, KafkaError]:
        # Every message has failed until the broker says otherwise.
        errors = dict.fromkeys(positions, TIMED_OUT)
        if not errors or time.monotonic() >= deadline:
            return errors

        def report(position: int, error: KafkaError | None, _record: object) -> None:
            if error is None:
                del errors[position]
            elif error.code() not in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT):
                errors[position] = error

        producer = self._connected_producer()
        reusable = False
        try:
            for position in list(errors):
                try:
                    while not self._enqueue(producer, messages[position], partial(report, position)):
                        if time.monotonic() >= deadline:
                            return errors
                        producer.poll(0.05)
                except KafkaException as refusal:
                    errors[position] = refusal.args[0]
            producer.flush(max(deadline - time.monotonic(), 0))
            # After any other failure it may be broken for good, or believe for minutes in a topic's absence.
            reusable = all(error.code() in REJECTIONS for error in errors.values())
        except KafkaException as fatal:  # the client raises these from poll() and flush()
            self._client_errors.append(fatal.args[0])
        finally:
            if not reusable:
                self._discard_producer()
        return errors

    def _enqueue(self, producer: Producer, message: Message, on_delivery: partial[None]) -> bool:
        topic, key, value = message
        try:
            producer.produce(self._cluster.topic(topic), value, key.encode(), on_delivery=on_delivery)
        except BufferError:
            return False
        return True

    def _connected_producer(self) -> Producer:
        if self._producer is None:
            settings = {**PRODUCER_SETTINGS, "error_cb": self._client_errors.append}
            self._producer = self._cluster.connect(Producer, settings)
        return self._producer

    def _discard_producer(self) -> None:
        """What we report as failed must not be sent later, behind newer messages."""
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.purge()
            with suppress(KafkaException):
                producer.flush(0)

    def _explain(self, error: KafkaError) -> Undelivered:
        reason = f"{error.name()}: {error.str()}"
        if error.code() in REJECTIONS:
            return Undelivered(reason, own_fault=True)
        causes = [cause for cause in self._client_errors if cause.code() != KafkaError._ALL_BROKERS_DOWN]
        return Undelivered(f"{reason} ({causes[-1].str()})" if causes else reason, own_fault=False)
