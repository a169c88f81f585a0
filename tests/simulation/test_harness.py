"""Faults strike the product alone, and a mistake in the simulation is reported as its own."""

import weakref
from types import SimpleNamespace

import pytest

from settlement.application.errors import Unavailable
from settlement.application.ports.gateway import Gateway as GatewayPort
from tests.simulation import faults as dice
from tests.simulation.faults import Crash, Faults
from tests.simulation.processes import Processes, Role
from tests.simulation.simulation import Simulation


def test_the_gateway_crashes_only_in_calls_that_the_product_makes(monkeypatch):
    monkeypatch.setattr(dice, "ARMED_SHARE", 1)
    gateway = Simulation(0).system.gateway
    armed = {name for name in vars(type(gateway)) if name[0] != "_"}
    assert "refund" in armed
    assert armed <= set(dir(GatewayPort))


@pytest.mark.parametrize("error", [Crash("stray"), Unavailable("stray"), KeyError("stray")])
def test_an_error_during_a_pause_is_reported_and_leaves_no_process_paused(error):
    def meanwhile(within):
        raise error

    def step(patience):
        processes.pause(1)
        return 1

    faults = Faults(0)
    faults.on = True
    processes = Processes(faults, meanwhile)
    processes.roles = [Role("payment-calls", lambda: SimpleNamespace(step=step), 1, 1)]
    processes.take_turns()
    assert faults.problems == [f"the simulation raised {error!r} during a pause"]
    assert not processes.any_paused("payment-")


def test_an_armed_store_is_freed_without_the_collector(monkeypatch):
    monkeypatch.setattr(dice, "ARMED_SHARE", 1)
    simulation = Simulation(0)
    simulation.faults.on = True
    with simulation.system.begin() as uow:
        store = weakref.ref(uow.holds)
        assert "active" in vars(type(store()))
    del uow
    assert store() is None
