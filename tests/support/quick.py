"""`pytest --quick` leaves out the slow tests as they show themselves, so that none needs a mark.

A test is slow if it draws examples, needs a program, simulates a network, or computes for long.
"""

import gc
import shutil
import signal
import subprocess
import traceback

import pytest

from faultd.simulation.network import SimulatedNetwork

_MOST_CPU_S = 0.15
_NOT_TO_INTERRUPT = ("importlib.", "asyncio.")  # an import or an event loop would be left broken


def _leave_out(*_arguments, **_options):
    pytest.skip("not in the quick tier")


def _interrupt(_signal, frame):
    modules = [each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame)]
    if modules[0].startswith(("faultd.", "tests.")) and not any(
        name.startswith(_NOT_TO_INTERRUPT) for name in modules
    ):
        signal.setitimer(signal.ITIMER_PROF, 0)
        _leave_out()


def pytest_runtest_setup(item):
    if item.get_closest_marker("hypothesis"):
        _leave_out()


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call():
    signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_S, _MOST_CPU_S / 10)
    try:
        return (yield)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@pytest.fixture(scope="session", autouse=True)
def _without_slow_parts():
    gc.freeze()  # or a pass over all that was imported would count against one test
    signal.signal(signal.SIGPROF, _interrupt)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shutil, "which", _leave_out)
        patch.setattr(subprocess.Popen, "__init__", _leave_out)
        patch.setattr(SimulatedNetwork, "__init__", _leave_out)
        yield
