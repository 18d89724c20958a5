"""`faultd syslog`."""

import argparse
import asyncio
import os
import stat
import sys
from functools import partial

from faultd.cli.setting_flags import BROKER_FLAGS, add_flags, settings_from
from faultd.cli.terminal import printable
from faultd.errors import InputError
from faultd.inputs.syslog.log_files import STANDARD_INPUT
from faultd.inputs.syslog.service import listen, read_logs, relay
from faultd.inputs.syslog.settings import SyslogSettings
from faultd.protocol.devices import DeviceReport
from faultd.transport.logs import set_up_logging
from faultd.transport.settings import split_list

_FLAGS = ("node", "timezone", "listen", "broker", "source", *BROKER_FLAGS, "log_level")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It reads the logs of IOS, IOS XR, NX-OS, Junos, EOS, SONiC and FRR. With --broker it "
        "publishes the reports for the daemon; without, it prints them as JSON Lines. "
        "See docs/devices.md."
    )
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="A log, a named pipe, or - for standard input. With none, it listens.",
    )
    parser.add_argument("--config", metavar="FILE", help="The settings file, in YAML or JSON.")
    parser.add_argument(
        "--allow",
        action="extend",
        type=split_list,
        metavar="NETWORK,...",
        help=SyslogSettings.model_fields["allow"].description,
    )
    add_flags(parser, SyslogSettings, _FLAGS)


def _print_reports(reports: list[DeviceReport]) -> None:
    if reports:
        lines = (report.model_dump_json(exclude_defaults=True) for report in reports)
        print("\n".join(lines), flush=True)


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _is_redirected() -> bool:
    mode = os.fstat(0).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


def run(arguments: argparse.Namespace) -> int:
    names = arguments.files
    if names and arguments.listen:
        raise InputError("give files or --listen, not both")
    settings = settings_from(SyslogSettings, arguments)
    if not names and "listen" not in settings.model_fields_set and _is_redirected():
        names = [STANDARD_INPUT]
    if names and not (arguments.broker or arguments.config):
        # A look at an old log must not reach the daemon because FAULTD_BROKER happens to be set.
        settings = settings.model_copy(update={"broker": None})
    set_up_logging(settings.log_level, settings.log_format)
    source = partial(read_logs, names, settings, _note) if names else partial(listen, settings)
    asyncio.run(relay(source, settings, _print_reports))
    return 0
