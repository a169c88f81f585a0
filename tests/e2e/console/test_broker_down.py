"""The home page, through the real Kafka client, when no broker answers."""

import socket

import pytest


@pytest.fixture
def environment(environment):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        environment.setenv("SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS", f"127.0.0.1:{ours.getsockname()[1]}")
        yield environment


def test_home_opens_and_says_that_the_broker_is_away(visitor):
    home = visitor("viewer").open()
    assert (home.status, home.said("//h1")) == (200, "4 of 9 checks failing")
    assert "Backlog Fails 0 The broker does not answer" in home.text
    assert "Gateway reports Holds" in home.text
