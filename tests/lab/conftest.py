import pytest

from tests.lab import plan
from tests.lab.lab import Lab
from tests.lab.namespaces import why_not_possible
from tests.support.asker import Asker


@pytest.fixture(scope="package")
def shared_lab(tmp_path_factory):
    if reason := why_not_possible():
        pytest.skip(reason)
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    shared_lab.repair()


@pytest.fixture(scope="package")
def discovered(shared_lab):
    return shared_lab.discover([*plan.AGENTS, *plan.ROUTERS])


@pytest.fixture
def asker(lab):
    with Asker(lab.broker_url) as asker:
        yield asker
