import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests.support.broker import Mosquitto

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
# For a longer search: pytest --hypothesis-profile long
settings.register_profile("long", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="see tests/support/quick.py")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.import_plugin("tests.support.quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every program, so a skip there hides a test that should have run."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.config.getoption("quick"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _state_out_of_the_home(tmp_path_factory):
    """For the daemons that several tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("STATE_DIRECTORY", raising=False)
        yield


@pytest.fixture(autouse=True)
def _state_of_its_own(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", f"{os.environ['XDG_STATE_HOME']}/{uuid.uuid4().hex}")


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker
