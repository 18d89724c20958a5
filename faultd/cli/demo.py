"""`faultd demo`."""

import argparse
import asyncio
import signal
from contextlib import nullcontext, suppress
from pathlib import Path

from faultd.cli.setting_flags import add_flags, given_values, validated
from faultd.cli.terminal import printable
from faultd.demo.show import backbone, run_show
from faultd.service.settings import Settings
from faultd.transport.logs import set_up_logging


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--topology",
        type=Path,
        metavar="FILE",
        help="Simulate this network in place of GEANT. Nothing is sent to its addresses.",
    )
    add_flags(parser, Settings, ["listen"])
    parser.add_argument("--no-script", action="store_true", help="Break only what you click.")
    parser.add_argument("--duration", type=float, metavar="SECONDS", help="End after this long.")
    parser.add_argument("--seed", type=int, default=1, help="Another seed stages other faults.")


def run(arguments: argparse.Namespace) -> int:
    with nullcontext(arguments.topology) if arguments.topology else backbone() as topology:
        arguments.topology, kept = topology, ("topology", "listen")
        given = given_values(Settings, arguments)
        settings = validated(Settings, {key: given[key] for key in kept if key in given})
        set_up_logging("warning", "auto")
        asyncio.run(_until_stopped(arguments, settings.listen))
    return 0


async def _until_stopped(arguments: argparse.Namespace, listen: str) -> None:
    loop = asyncio.get_running_loop()
    show = asyncio.create_task(
        run_show(arguments.topology, listen, not arguments.no_script, arguments.seed, _say)
    )
    for stop in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(stop, show.cancel)
    if arguments.duration is not None:
        loop.call_later(arguments.duration, show.cancel)
    with suppress(asyncio.CancelledError):
        await show


def _say(line: str) -> None:
    print(printable(line), flush=True)
