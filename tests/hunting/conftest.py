import pytest

from tests.hunting.sites import site_of


@pytest.fixture
def site():
    return site_of()
