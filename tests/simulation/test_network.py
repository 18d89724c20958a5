import numpy as np
import pytest

from faultd import InputError, load_topology
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.support.networks import TOPOLOGIES


@pytest.fixture
def network():
    probes = [{"id": "p", "path": {"sure": 1, "half": 0.5}}, {"id": "q", "path": ["other"]}]
    return SimulatedNetwork(topology_from({"version": 1, "probes": probes}), background_loss=0)


@pytest.mark.parametrize(
    ("component", "how", "loss"),
    [("sure", "cut", 1), ("sure", "lossy", 0.25), ("half", "cut", 0.5), ("other", "cut", 0)],
)
def test_a_probe_loses_its_share_of_what_a_component_drops(network, component, how, loss):
    network.break_component(component, how)
    assert 1 - network.measure("p", 10_000).received / 10_000 == pytest.approx(loss, abs=0.02)
    network.repair(component)
    assert network.measure("p", 100).received == 100


def test_an_unknown_component_or_harm_breaks_nothing(network):
    with pytest.raises(InputError, match="did you mean 'sure'"):
        network.break_component("shure")
    with pytest.raises(InputError, match="cut, lossy, slow"):
        network.break_component("sure", "melted")
    assert network.broken() == {}


def test_delay_follows_distance():
    network = SimulatedNetwork(load_topology(TOPOLOGIES / "network.yaml"))
    # Amsterdam and Frankfurt are 365 km apart: 3.65 ms there and back, and 0.2 ms a component.
    assert np.median([network.measure("ams-1>fra").rtt_ms for _ in range(9)]) == pytest.approx(
        4.45, abs=0.2
    )
