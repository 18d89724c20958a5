"""`faultd agent`."""

import argparse
import asyncio
import sys

from faultd.agent.configuration import Configuration, load_configuration
from faultd.agent.service import serve
from faultd.agent.settings import AgentSettings
from faultd.cli.setting_flags import BROKER_FLAGS, add_flags, settings_from
from faultd.cli.terminal import printable, table
from faultd.errors import OperationError
from faultd.protocol.targets import Target
from faultd.transport.logs import set_up_logging
from faultd.transport.settings import split_list

_FLAGS = (
    "id",
    "broker",
    "topology",
    "echo_listen",
    "blackbox_modules",
    *BROKER_FLAGS,
    "log_level",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It probes nothing but what --allow and --topology permit. Flags beat variables such as "
        "FAULTD_ALLOW, which beat the settings file. The file and the variables take more "
        "settings than these: see docs/agent.md. SIGHUP reloads the allow list."
    )
    parser.add_argument("--config", metavar="FILE", help="The settings file, in YAML or JSON.")
    parser.add_argument(
        "--allow",
        action="extend",
        type=split_list,
        metavar="RULE,...",
        help="What it may probe: networks such as 192.0.2.0/24, addresses, and names such as "
        "*.shop.example, each with an optional :PORT.",
    )
    add_flags(parser, AgentSettings, _FLAGS)
    parser.add_argument(
        "--check",
        action="store_true",
        help="Validate the settings, list what they allow, and exit.",
    )


def run(arguments: argparse.Namespace) -> int:
    def load() -> Configuration:
        return load_configuration(settings_from(AgentSettings, arguments))

    configuration = load()
    if arguments.check:
        print(printable(f"The settings are valid. Agent {configuration.settings.id!r} may probe:"))
        print(table(configuration.allowed.described(), indent="  "))
        for echo in configuration.echo:
            print(f"It answers UDP echo on {Target(*echo)}.")
        return 0
    if sys.platform != "linux":
        raise OperationError("the agent runs on Linux; elsewhere, see docs/results.md for Telegraf")
    set_up_logging(configuration.settings.log_level, configuration.settings.log_format)
    asyncio.run(serve(configuration, load))
    return 0
