"""What reading has in common, for a consumer and for a replay."""

from confluent_kafka import Message as Record

from settlement.application.ports.event_bus import Message

READER_SETTINGS = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "earliest",
    "isolation.level": "read_committed",
    "enable.partition.eof": True,
    "check.crcs": True,
    "queued.max.messages.kbytes": 16_384,
    # By default, a reader that has filled its queue stops fetching for a whole second.
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
}


def message_from(record: Record, prefix: str) -> Message:
    """Others write to our topics too: a key or a value may be missing, and a key may be any bytes."""
    key = (record.key() or b"").decode(errors="backslashreplace").replace("\0", r"\x00")
    return Message((record.topic() or "").removeprefix(prefix), key, record.value() or b"")


def place_of(record: Record) -> tuple[str, int, int]:
    """Topic, partition and offset, which every message and every end-of-partition notice has."""
    topic, partition, offset = record.topic(), record.partition(), record.offset()
    assert topic is not None
    assert partition is not None
    assert offset is not None
    return topic, partition, offset
