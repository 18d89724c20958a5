import asyncio
import json

import pytest

from faultd.errors import OperationError
from faultd.service.daemon import Daemon
from faultd.service.settings import Settings
from tests.support.site import RING


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "ring.json").write_text(json.dumps(RING))
    return Settings(topology=tmp_path / "ring.json", listen="0", embedded_broker_port=0)


async def test_a_bug_in_the_core_ends_the_daemon_for_its_supervisor_to_restart(settings):
    with pytest.raises(ZeroDivisionError):
        async with Daemon(settings) as daemon:
            daemon.monitor.step = lambda now: 1 / 0
            await asyncio.Event().wait()


async def test_a_port_in_use_is_named(settings):
    async with Daemon(settings) as first:
        taken = settings.model_copy(update={"listen": first.http_url.removeprefix("http://")})
        with pytest.raises(OperationError, match=f"cannot listen on {taken.listen}"):
            async with Daemon(taken):
                pass
