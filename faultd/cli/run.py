"""`faultd run`."""

import argparse
import asyncio
import ctypes
import gc
import os
import platform
import signal
import sys
from functools import partial
from pathlib import Path

import structlog

from faultd.cli.setting_flags import BROKER_FLAGS, add_flags, settings_from
from faultd.cli.terminal import counted
from faultd.errors import did_you_mean
from faultd.service.configuration import load_without_secrets
from faultd.service.daemon import Daemon
from faultd.service.settings import Settings
from faultd.transport.logs import set_up_logging
from faultd.transport.systemd import notify

_SWITCH_S = 0.001  # the event loop waits this long for the engine's thread after each system call
_M_ARENA_MAX = -8  # from malloc.h
_FLAGS = (
    "topology",
    "broker",
    "listen",
    "state_dir",
    "interval",
    "max_rate",
    *BROKER_FLAGS,
    "embedded_broker_port",
    "prometheus_url",
    "record_file",
    "notify",
    "notify_file",
    "public_url",
    "operator_token_file",
    "log_level",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Without --broker it starts its own, on loopback. Flags beat variables such as "
        "FAULTD_STATE_DIR, which beat the settings file. The file and the variables take more "
        "settings than these: see docs/reference/settings.md. SIGHUP reloads."
    )
    parser.add_argument("--config", metavar="FILE", help="The settings file, in YAML or JSON.")
    add_flags(parser, Settings, _FLAGS)
    parser.add_argument(
        "--check", action="store_true", help="Validate the settings, topology and models, and exit."
    )


def read_settings(arguments: argparse.Namespace) -> Settings:
    settings = settings_from(Settings, arguments)
    if settings.state_dir is None and (from_systemd := os.environ.get("STATE_DIRECTORY")):
        return settings.model_copy(update={"state_dir": Path(from_systemd.split(":")[0])})
    return settings


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)
    if arguments.check:
        loaded = load_without_secrets(settings)
        probes, models = loaded.topology.probe_count, len(loaded.models)
        print(f"The settings are valid: {counted(probes, 'probe')}, {counted(models, 'model')}.")
        return 0
    set_up_logging(settings.log_level, settings.log_format)
    _warn_of_misspelt_variables()
    _share_one_heap()
    sys.setswitchinterval(_SWITCH_S)
    asyncio.run(_serve(settings, arguments))
    return 0


def _warn_of_misspelt_variables() -> None:
    """Only a warning: Kubernetes sets FAULTD_PORT and the like for a service of that name."""
    known = ["CONFIG", "URL", *map(str.upper, Settings.model_fields)]
    for variable in os.environ:
        if variable.startswith("FAULTD_") and (name := variable[len("FAULTD_") :]) not in known:
            hint = did_you_mean(name, known).replace("'", "'FAULTD_", 1)
            structlog.get_logger().warning(f"ignored an unknown variable{hint}", variable=variable)


def _share_one_heap() -> None:
    """glibc gives each thread a heap, and what a reload's thread frees would serve no other."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


async def _serve(settings: Settings, arguments: argparse.Namespace) -> None:
    signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
    for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, signals.put_nowait, each)
    async with Daemon(settings) as daemon:
        # The topology lives on, and searching it for garbage would pause every large batch.
        gc.collect()
        gc.freeze()
        notify("READY=1")
        while await signals.get() == signal.SIGHUP:
            if await daemon.reload(partial(read_settings, arguments)):
                gc.collect(1)  # a full search would hold the loop; the old engine has no cycles
                gc.freeze()
                reloaded = daemon.configuration.settings
                set_up_logging(reloaded.log_level, reloaded.log_format)
                notify("STATUS=Reloaded")
            else:
                notify("STATUS=The last reload failed; see the log")
        notify("STOPPING=1")
    structlog.get_logger().info("stopped")
