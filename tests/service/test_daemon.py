import asyncio
import json
import time
import weakref
from urllib.request import urlopen

import pytest

from faultd.errors import OperationError
from faultd.loading import collector_paused
from faultd.service.daemon import Daemon
from faultd.service.settings import Settings
from faultd.service.state import keeper as state_keeper
from faultd.service.state.file import StateFile
from tests.support.networks import addressed
from tests.support.processes import wait_until
from tests.support.site import RING, Agents


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "ring.json").write_text(json.dumps(RING))
    return Settings(topology=tmp_path / "ring.json", listen="0", embedded_broker_port=0)


async def test_a_bug_in_the_core_ends_the_daemon_for_its_supervisor_to_restart(settings):
    with pytest.raises(ZeroDivisionError):
        async with Daemon(settings) as daemon:
            await daemon.engine.run(lambda engine: setattr(engine, "step", lambda now: 1 / 0))
            await asyncio.Event().wait()


async def test_a_port_in_use_is_named(settings):
    async with Daemon(settings) as first:
        taken = settings.model_copy(update={"listen": first.http_url.removeprefix("http://")})
        with pytest.raises(OperationError, match=f"cannot listen on {taken.listen}"):
            async with Daemon(taken):
                pass


async def test_a_fault_is_on_disk_before_anyone_hears_of_it(settings, tmp_path, monkeypatch):
    def slow_save(file, state, unsaved):
        time.sleep(0.3 * bool(state.faults))
        save(file, state, unsaved)
        on_disk.update(fault.component for fault in state.faults)

    def hear(url):
        while not agents.story and b"faultd_fault{" not in urlopen(f"{url}/metrics").read():
            time.sleep(0.01)
        return set(on_disk)

    save, on_disk = StateFile.save, set()
    monkeypatch.setattr(StateFile, "save", slow_save)
    monkeypatch.setattr(state_keeper, "_PATIENCE_S", 60)
    changes = {"state_dir": tmp_path, "interval": 0.2, "request_timeout_s": 2}
    async with Daemon(settings.model_copy(update=changes)) as daemon:
        agents = Agents(daemon.broker.broker)
        agents.network.break_component("a--b")
        await asyncio.to_thread(agents.__enter__)
        try:
            assert await asyncio.to_thread(hear, daemon.http_url) == {"a--b"}
        finally:
            await asyncio.to_thread(agents.__exit__)


async def test_a_reload_frees_the_old_engine_without_the_garbage_collector(settings):
    """`faultd run` freezes what is there after a reload, so a cycle would be kept for good."""

    def look():
        for view in ["status", "components", "probes", "agents", "coverage", "routes", "map"]:
            urlopen(f"{daemon.http_url}/api/v1/{view}").read()
        return b"faultd_fault{" in urlopen(f"{daemon.http_url}/metrics").read()

    def break_and_reload(loop):
        with Agents(daemon.broker.broker, addressed(RING)) as agents:
            agents.wait_for_requests(200)  # until the links' addresses have answered
            agents.network.break_component("a--b")
            wait_until(look, "fault")
            assert asyncio.run_coroutine_threadsafe(daemon.reload(lambda: settings), loop).result()
            wait_until(lambda: look() and not any(each() for each in old), "release", 20)

    settings.topology.write_text(json.dumps(addressed(RING)))
    settings = settings.model_copy(update={"interval": 0.2, "request_timeout_s": 2})
    with collector_paused():
        async with Daemon(settings) as daemon:
            old = await daemon.engine.run(lambda m: [weakref.ref(m), weakref.ref(m.topology)])
            await asyncio.to_thread(break_and_reload, asyncio.get_running_loop())
