import pytest

from tests.loss.sites import site_of


@pytest.fixture
def site():
    return site_of()
