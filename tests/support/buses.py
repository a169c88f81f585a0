"""Reading from any event bus in a test."""

import time

PATIENCE_SECONDS = 60


def receive(subscription, count, limit=1000):
    """Poll and acknowledge until `count` messages have come."""
    received = []
    deadline = time.monotonic() + PATIENCE_SECONDS
    while len(received) < count:
        assert time.monotonic() < deadline, f"only {len(received)} of {count} messages came"
        received += subscription.poll(limit, 0.1)
        subscription.acknowledge()
    return received


def first_batch(subscription, limit=1000):
    """Poll until something comes, and leave it unacknowledged."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (batch := subscription.poll(limit, 0.1)):
        assert time.monotonic() < deadline, "no message came"
    return batch
