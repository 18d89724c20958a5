"""`faultd maintenance`."""

import argparse
import json
import time
from typing import Any

from faultd.cli import times
from faultd.cli.status_client import add_client_flags, author, client_from
from faultd.cli.terminal import table
from faultd.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Without components it lists the windows. A time is such as 22:00, '2026-01-31 22:00' or "
        "2026-01-31T22:00Z, and is local unless it has a zone."
    )
    parser.add_argument("components", nargs="*", metavar="COMPONENT", help="What is worked on.")
    parser.add_argument("--start", metavar="TIME", help="Default: now.")
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--end", metavar="TIME", help="When the window ends by itself.")
    ending.add_argument("--for", dest="length", metavar="DURATION", help="Such as 90m or 2h.")
    parser.add_argument("--note", default="", metavar="TEXT", help="What is done, and why.")
    parser.add_argument("--by", metavar="NAME", help="Default: your user name.")
    parser.add_argument("--stop", metavar="ID", help="End this window now, or cancel it.")
    parser.add_argument("--past", action="store_true", help="List recent windows too.")
    parser.add_argument("--json", action="store_true", help="Print one line of JSON.")
    add_client_flags(parser, with_token=True)


def run(arguments: argparse.Namespace) -> int:
    is_plan = any(
        getattr(arguments, key) for key in ("components", "start", "end", "length", "note")
    )
    if is_plan and arguments.stop:
        raise InputError("--stop takes only a window's id; plan a new window separately")
    client = client_from(arguments)
    if is_plan:
        answer = client.send("POST", "maintenance", "id", body=_plan(arguments))
    elif arguments.stop:
        answer = client.send("DELETE", "maintenance", "id", id=arguments.stop)
    else:
        answer = client.get("maintenance", "windows", past=arguments.past)
    print(json.dumps(answer) if arguments.json else _text(answer.get("windows", [answer])))
    return 0


def _plan(arguments: argparse.Namespace) -> dict[str, Any]:
    if not arguments.components or not (arguments.end or arguments.length):
        raise InputError("name the components and an end, as in: faultd maintenance ams --for 2h")
    plan = {"components": arguments.components, "note": arguments.note, "by": author(arguments)}
    start_s = time.time()
    if arguments.start and arguments.start.lower() != "now":
        plan["start"] = start_s = times.unix_s(arguments.start, "--start", start_s)
    if arguments.end:
        return plan | {"end": times.unix_s(arguments.end, "--end", start_s)}
    return plan | {"end": start_s + times.duration_s(arguments.length, "--for")}


def _text(windows: list[dict[str, Any]]) -> str:
    rows = [
        [
            *(window["id"], window["state"]),
            *(times.local(window["start"]), times.local(window["end"])),
            *(", ".join(window["components"]), window["by"], window["note"]),
        ]
        for window in windows
    ]
    header = ["ID", "STATE", "START", "END", "COMPONENTS", "BY", "NOTE"]
    return table([header, *rows]) if rows else "No work is planned."
