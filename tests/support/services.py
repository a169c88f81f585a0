"""Tests that need something this machine may lack."""

import os
import shutil

import pytest

from tests.support import jars


def need(condition, reason):
    """Skip the test unless `condition` holds. With REQUIRE_SERVICES=1, fail it instead."""
    __tracebackhide__ = True
    if condition:
        return
    if os.environ.get("REQUIRE_SERVICES") == "1":
        pytest.fail(f"REQUIRE_SERVICES=1, but: {reason}", pytrace=False)
    pytest.skip(reason)


def need_kafka():
    """Java, and the jars of Kafka, Connect and Debezium."""
    obstacle = jars.obstacle()
    need(obstacle is None, obstacle)


def need_program(name):
    """One that .ci/install-services provides. Returns its path."""
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}{jars.ROOT / 'build' / 'bin'}")
    need(path, f"{name} is not on the PATH")
    return path
