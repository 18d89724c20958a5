import pytest

from faultd import load_topology
from tests.support.networks import TOPOLOGIES
from tests.support.timeline import Timeline


@pytest.fixture(scope="session")
def geant():
    return load_topology(TOPOLOGIES / "geant.yaml")


@pytest.fixture
def site(geant):
    """GEANT, healthy, with its baselines learned."""
    return Timeline(geant).learned()
