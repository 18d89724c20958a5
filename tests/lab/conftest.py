import pytest

from faultd.core.detection.model import default_model
from tests.lab import plan
from tests.lab.lab import Lab
from tests.lab.namespaces import why_not_possible
from tests.support.asker import Asker


@pytest.fixture(scope="package")
def new_lab(tmp_path_factory):
    if reason := why_not_possible():
        pytest.skip(reason)
    return lambda network: Lab(tmp_path_factory.mktemp("lab"), network)


@pytest.fixture(scope="package")
def shared_lab(new_lab):
    with new_lab(plan.OSPF) as lab:
        yield lab


@pytest.fixture(scope="package")
def tolerant(tmp_path_factory):
    """Settings. The routers share their processor with other tests, so a millisecond is noise."""
    model = default_model()
    tests = tuple(test.model_copy(update={"least_spread": 1.0}) for test in model.tests)
    path = tmp_path_factory.mktemp("model") / "model.json"
    path.write_text(model.model_copy(update={"tests": tests}).to_json())
    return {"models": {"default": path}}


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
