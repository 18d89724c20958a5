"""`faultd report`."""

import argparse
import json
import sys
import time
from typing import Any

from faultd.cli import times
from faultd.cli.status_client import Client, add_client_flags, client_from, find_incident
from faultd.cli.terminal import table
from faultd.core.incidents.wording import duration
from faultd.errors import InputError

_DAY_S = 86_400
_MOST_LISTED = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Without an incident it prints each component's availability, by default over the last "
        "30 days. A time is such as 2026-01-31 or 2026-01-31T22:00Z, and local without a zone."
    )
    parser.add_argument(
        "incident",
        nargs="?",
        metavar="INCIDENT",
        help="Its id, its page's URL, or a component for its latest incident.",
    )
    period = parser.add_mutually_exclusive_group()
    period.add_argument("--from", dest="start", metavar="TIME", help="The period's start.")
    period.add_argument("--last", metavar="DURATION", help="Such as 24h or 7d.")
    period.add_argument("--month", metavar="YYYY-MM", help="A calendar month.")
    parser.add_argument("--to", dest="end", metavar="TIME", help="Its end. Default: now.")
    parser.add_argument("--list", action="store_true", help="List the period's incidents.")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--csv", action="store_true", help="Print availability as CSV.")
    formats.add_argument("--json", action="store_true", help="Print one line of JSON.")
    add_client_flags(parser, with_token=True)


def run(arguments: argparse.Namespace) -> int:
    client, period = client_from(arguments), _period(arguments)
    if arguments.csv and (arguments.incident or arguments.list):
        raise InputError("--csv is for availability; an incident or a list can be --json")
    if arguments.incident and (period or arguments.list):
        raise InputError("give an incident or a period, not both")
    if arguments.incident:
        route = "incident" if arguments.json else "incident/report"
        text = client.text(route, id=find_incident(client, arguments.incident))
    elif arguments.list:
        text = _list(client, period, arguments.json)
    else:
        form = "csv" if arguments.csv else "json" if arguments.json else "markdown"
        text = client.text("report", format=form, **period)
    sys.stdout.write(text if text.endswith("\n") else f"{text}\n")
    return 0


def _period(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.month and arguments.end:
        raise InputError("--month has its own end; leave out --to")
    if arguments.month:
        return dict(zip(("from", "to"), times.month(arguments.month, "--month"), strict=True))
    period, now_s, zone = {}, time.time(), None
    if arguments.start:
        start = times.read(arguments.start, "--from", now_s).after(now_s - _DAY_S).exact()
        period["from"], zone = start.timestamp(), start.tzinfo
    if arguments.end and arguments.end.lower() != "now":
        end = times.read(arguments.end, "--to", now_s, zone)
        period["to"] = end.after(period.get("from", now_s - _DAY_S)).exact().timestamp()
    if arguments.last:
        period["from"] = period.get("to", now_s) - times.duration_s(arguments.last, "--last")
    return {key: max(unix_s, 0) for key, unix_s in period.items()}


def _list(client: Client, period: dict[str, Any], as_json: bool) -> str:
    answer = client.get("incidents", "incidents", limit=_MOST_LISTED, **period)
    if as_json:
        return json.dumps(answer)
    rows = [
        [
            *(each["id"], times.shown(each["started"]), duration(each["duration_s"])),
            each["reason"] or ("acknowledged" if each["acknowledged"] else "open"),
            each["description"],
        ]
        for each in answer["incidents"]
    ]
    lines = [table([["ID", "STARTED", "LASTED", "STATE", "FAULT"], *rows]) if rows else "None."]
    if answer["total"] > len(rows):
        lines.append(f"{answer['total'] - len(rows):,} older ones are left out; use --to.")
    return "\n".join([*lines, f"The history begins at {times.shown(answer['history_begins'])}."])
