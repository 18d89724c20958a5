"""Finds the command, and turns its failures into messages and exit codes.

A command's module has `configure(parser)` and `run(arguments) -> int`. Only the chosen one is
imported.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from faultd.cli.terminal import printable
from faultd.errors import InputError, OperationError

# name: (module, summary)
COMMANDS = {
    "demo": ("demo", "Watch faultd find faults in a simulated backbone."),
    "run": ("run", "Run the daemon."),
    "agent": ("agent", "Run the probes that the daemon asks for."),
    "syslog": ("syslog", "Turn routers' logs into reports of ports and adjacencies."),
    "status": ("status", "Show the faults, suspects and agents of a running daemon."),
    "ack": ("ack", "Acknowledge an incident, or add a note to it."),
    "maintenance": ("maintenance", "Plan, list or end windows of planned work."),
    "report": ("report", "Print an incident's post-mortem, or availability over a period."),
    "notify-test": ("notify_test", "Send a test message to each webhook, chat or mail URL."),
    "check": ("check", "Validate a topology, and report what its probes cannot see."),
    "import": ("import_", "Print a topology made from an inventory or from traced paths."),
    "refresh": ("refresh", "Run a command for routers' output, and update a topology with it."),
    "discover": ("discover", "Have the agents trace their paths, and print a topology."),
    "detect": ("detect", "Replay a file of results through the detector."),
    "diagnose": ("diagnose", "Rank the suspects for a file of results."),
    "train": ("train", "Fit and calibrate a detection model from recorded results."),
}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="faultd", description="Names the link, router or service that is broken."
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"faultd.cli.{module_name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # what is printed may be saved as a topology
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _parser(words[0] if words else None)
    arguments = parser.parse_args(words)
    if arguments.version:
        from importlib.metadata import version

        print(f"faultd {version('faultd')}")
        return 0
    if "run" not in arguments:
        parser.print_help(sys.stderr)
        return 2
    try:
        return int(arguments.run(arguments))
    except (InputError, OperationError) as problem:
        lines = map(printable, str(problem).split("\n"))
        print("faultd: " + "\n".join(lines), file=sys.stderr)
        return 2 if isinstance(problem, InputError) else 1
    except KeyboardInterrupt:
        return 1
    except BrokenPipeError:
        # The reader left, as `head` does. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
