from urllib.request import urlopen

import pytest

from tests.support.processes import FAULTD, Process, free_port, wait_until
from tests.support.served import Served
from tests.view.networks import BUSY_LINK, GEANT_FILE, geant


@pytest.fixture(scope="session")
def incident():
    """GEANT with one link cut, and an earlier fault repaired. Tests only read it."""
    with Served(geant()) as served:
        served.break_component("AT--IT", "slow")
        served.repair("AT--IT")
        served.break_component(BUSY_LINK)
        yield served


@pytest.fixture
def demo(tmp_path):
    """The address of a real `faultd demo`, in which nothing breaks by itself."""
    address = f"127.0.0.1:{free_port()}"
    command = [*FAULTD, "demo", "--no-script", "--listen", address, "--topology", GEANT_FILE]
    with Process(command, tmp_path / "demo.log"):
        wait_until(lambda: urlopen(f"http://{address}/-/ready", timeout=5).read(), "demo", 120)
        yield address
