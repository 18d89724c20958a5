"""`faultd agent`."""

import argparse
import asyncio
import os
import sys
from pathlib import Path

from faultd.agent.configuration import Configuration, load_configuration
from faultd.agent.service import serve
from faultd.agent.settings import AgentSettings, split_list
from faultd.cli.setting_flags import add_flags, given_values, validated
from faultd.errors import OperationError
from faultd.files import read_text
from faultd.formats.documents import read_document
from faultd.transport.logs import set_up_logging

_MAX_SETTINGS_BYTES = 2**20
_FLAGS = (
    "id",
    "broker",
    "topology",
    "echo_listen",
    "blackbox_modules",
    "prefix",
    "broker_username",
    "broker_password_file",
    "broker_ca_file",
    "broker_cert_file",
    "broker_key_file",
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


def _load(arguments: argparse.Namespace) -> Configuration:
    given = given_values(AgentSettings, arguments)
    if path := arguments.config or os.environ.get("FAULTD_CONFIG"):
        file = read_document(read_text(path, _MAX_SETTINGS_BYTES), path)
        settings = validated(AgentSettings, given, file)
        files = {k: v for k, v in settings if isinstance(v, Path) and k not in given}
        settings = settings.model_copy(update={k: Path(path).parent / v for k, v in files.items()})
    else:
        settings = validated(AgentSettings, given)
    return load_configuration(settings)


def run(arguments: argparse.Namespace) -> int:
    configuration = _load(arguments)
    if sys.platform != "linux":
        raise OperationError("the agent runs on Linux; elsewhere, see docs/results.md for Telegraf")
    set_up_logging(configuration.settings.log_level, configuration.settings.log_format)
    asyncio.run(serve(configuration, lambda: _load(arguments)))
    return 0
