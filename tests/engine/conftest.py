import pytest

from tests.support.networks import geant_with
from tests.support.timeline import Timeline


@pytest.fixture(scope="session")
def geant():
    return geant_with()


@pytest.fixture
def site(geant):
    """GEANT, healthy, with its baselines learned."""
    return Timeline(geant).learned()
