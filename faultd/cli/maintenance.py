"""`faultd maintenance`."""

import argparse
import json
import time
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from datetime import time as time_of_day
from typing import Any
from zoneinfo import ZoneInfo

from faultd.cli import times
from faultd.cli.status_client import add_client_flags, author, client_from
from faultd.cli.terminal import printable, table
from faultd.core.incidents.wording import duration
from faultd.errors import InputError
from faultd.protocol.schedule import rule_of, zone_named

_OF_A_PLAN = ("components", "start", "end", "length", "note", "every", "until")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Without components it lists the windows. A time is such as 22:00, 'tomorrow 22:00', "
        "'2026-01-31 22:00 Europe/Berlin' or 2026-01-31T22:00Z. A start without a zone is local, "
        "and an end without one is in the start's. A start in the past counts in availability."
    )
    parser.add_argument("components", nargs="*", metavar="COMPONENT", help="What is worked on.")
    parser.add_argument("--start", metavar="TIME", help="Default: now.")
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--end", metavar="TIME", help="When the window ends by itself.")
    ending.add_argument("--for", dest="length", metavar="DURATION", help="Such as 90m or 2h.")
    parser.add_argument(
        "--every",
        metavar="DAYS",
        help="Repeat it: day, sun, mon-fri, '2 weeks', month, 'second tue' or 'last fri'.",
    )
    parser.add_argument("--until", metavar="DATE", help="The last day on which it recurs.")
    parser.add_argument("--zone", help="Such as Europe/Berlin. Default: this host's.")
    parser.add_argument("--note", default="", metavar="TEXT", help="What is done, and why.")
    parser.add_argument("--by", metavar="NAME", help="Default: your user name.")
    stopping = parser.add_mutually_exclusive_group()
    stopping.add_argument("--stop", metavar="ID", help="End this window now, or cancel it.")
    stopping.add_argument(
        "--withdraw", metavar="ID", help="Also take back the time before it was entered."
    )
    parser.add_argument("--past", action="store_true", help="List recent windows too.")
    parser.add_argument("--json", action="store_true", help="Print one line of JSON.")
    add_client_flags(parser, with_token=True)


def run(arguments: argparse.Namespace) -> int:
    is_plan = any(getattr(arguments, key) for key in _OF_A_PLAN)
    if is_plan and (arguments.stop or arguments.withdraw):
        raise InputError("--stop takes only a window's id; plan a new window separately")
    client, now_s = client_from(arguments), time.time()
    zone: tzinfo | None = zone_named(arguments.zone) if arguments.zone else None
    if is_plan:
        plan, zone = plan_of(arguments, now_s, zone)
        answer = client.send("POST", "maintenance", "id", body=plan)
    elif name := arguments.stop or arguments.withdraw:
        answer = client.send("DELETE", "maintenance", "id", id=name, withdraw=not arguments.stop)
    else:
        answer = client.get("maintenance", "windows", past=arguments.past)
    text = _listing(answer.get("windows", [answer]), zone)
    text += f"\n{_meaning(answer, now_s)}" if is_plan else ""
    print(json.dumps(answer) if arguments.json else text)
    return 0


def plan_of(
    arguments: argparse.Namespace, now_s: float, zone: tzinfo | None
) -> tuple[dict[str, Any], tzinfo | None]:
    """The API's plan, and the zone in which it was given."""
    if not arguments.components or not (arguments.end or arguments.length):
        raise InputError("name the components and an end, as in: faultd maintenance ams --for 2h")
    if arguments.until and not arguments.every:
        raise InputError("--until is the last day of a window that recurs; did you mean --end?")
    plan = {"components": arguments.components, "note": arguments.note, "by": author(arguments)}
    start = times.read(arguments.start or "now", "--start", now_s, zone)
    if arguments.every:
        start = replace(start, zone=_zone_of_series(start))
        return plan | _series(arguments, start, now_s), start.zone

    def end_of(began: datetime) -> float:
        if arguments.length:
            return began.timestamp() + times.duration_s(arguments.length, "--for")
        end = times.read(arguments.end, "--end", now_s, began.tzinfo)
        return end.after(began.timestamp()).exact().timestamp()

    began = times.window_start(start, now_s, end_of)
    if began.timestamp() != datetime.fromtimestamp(now_s).timestamp():  # or the daemon's now
        plan["start"] = began.timestamp()
    name = began.tzinfo.key if isinstance(began.tzinfo, ZoneInfo) else None
    name = name or (None if began.tzinfo else times.host_zone_name())
    return plan | {"end": end_of(began), "zone": name}, began.tzinfo


def _zone_of_series(start: times.Typed) -> ZoneInfo:
    """An offset alone would drift by an hour with summer time."""
    if isinstance(start.zone, ZoneInfo):
        return start.zone
    name = "UTC" if start.zone is UTC else None if start.zone else times.host_zone_name()
    if name is None:
        raise InputError("--every needs a time zone by name, as in --zone Europe/Berlin")
    return zone_named(name)


def _series(arguments: argparse.Namespace, start: times.Typed, now_s: float) -> dict[str, Any]:
    try:
        rule = rule_of(arguments.every)
    except InputError as problem:
        raise InputError(f"--every: {problem}") from None
    began = start.after(now_s - times.JUST_BEGUN_S, lambda day: rule(day, day)).exact()
    if began.tzinfo is not start.zone:
        raise InputError("--every needs a time zone by name, as in --zone Europe/Berlin")
    plan: dict[str, Any] = {"every": arguments.every, "zone": str(start.zone)}
    plan["start"] = start_s = began.timestamp()
    if arguments.length:
        plan["end"] = start_s + times.duration_s(arguments.length, "--for")
    else:
        end = times.read(arguments.end, "--end", now_s, start.zone).after(start_s)
        plan["end"] = end.wall.isoformat() if end.zone is start.zone else end.exact().timestamp()
    if arguments.until:
        until = times.read(arguments.until, "--until", now_s, start.zone).after(start_s)
        last_second = replace(until, clock=until.clock or time_of_day(23, 59, 59))
        plan["until"] = last_second.wall.replace(tzinfo=until.zone).timestamp()
    return plan


def _listing(windows: list[dict[str, Any]], zone: tzinfo | None) -> str:
    def row(window: dict[str, Any]) -> list[str]:
        own = zone_named(window["zone"]) if window["every"] else zone
        return [
            *(window["id"], window["state"]),
            *(times.shown(window["start"], own), times.shown(window["end"], own)),
            *(duration(window["end"] - window["start"]), _recurrence(window)),
            *(", ".join(window["components"]), window["by"], window["note"]),
        ]

    header = ["ID", "STATE", "START", "END", "LENGTH", "REPEATS", "COMPONENTS", "BY", "NOTE"]
    return table([header, *map(row, windows)]) if windows else "No work is planned."


def _recurrence(window: dict[str, Any]) -> str:
    if not window["every"]:
        return "no"
    last_day = window["until"] and times.shown(window["until"], zone_named(window["zone"]))[:10]
    return f"every {window['every']} ({window['zone']}){f' until {last_day}' if last_day else ''}"


def _meaning(window: dict[str, Any], now_s: float) -> str:
    """What a slip in the date would otherwise hide."""
    if window["state"] == "planned":
        words = f"It starts in {duration(window['start'] - now_s)}, and faults page until then."
    elif window["backdated"] and now_s - window["start"] >= 1:
        words = (
            f"It began {duration(now_s - window['start'])} ago, and counts as planned work from "
            f"then. To take that back: --withdraw {window['occurrence'] or window['id']}"
        )
    else:
        words = "It has begun."
    if window["every"]:
        words += f"\nTo end or skip only this occurrence: --stop {window['occurrence']}"
    return "\n".join(map(printable, words.splitlines()))
