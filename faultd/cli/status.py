"""`faultd status`."""

import argparse
import json
import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from faultd.cli.status_client import Client, add_client_flags, client_from
from faultd.cli.terminal import counted, printable, table
from faultd.core.incidents.wording import probability
from faultd.errors import OperationError

_WATCH_EVERY_S = 1
_MOST_SHOWN = 10
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print one line of JSON.")
    parser.add_argument("--watch", action="store_true", help="Go on, until interrupted.")
    add_client_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    client = client_from(arguments)
    if not arguments.watch:
        print(_report(client, arguments.json))
        return 0
    with suppress(KeyboardInterrupt):
        _watch(client, arguments.json)
    return 0


def _watch(client: Client, as_json: bool) -> None:
    """JSON comes every time, and text when it changes. A daemon that is away is waited for."""
    shown = None
    while True:
        try:
            report = _report(client, as_json)
        except OperationError as problem:
            report = json.dumps({"error": str(problem)}) if as_json else printable(str(problem))
        if as_json:
            print(report, flush=True)
        elif report != shown:
            print(f"{_CLEAR_SCREEN if sys.stdout.isatty() else ''}{report}\n", flush=True)
        shown = report
        time.sleep(_WATCH_EVERY_S)


def _report(client: Client, as_json: bool) -> str:
    status = client.get("status", "summary") | client.get("agents", "agents")
    return json.dumps(status) if as_json else _text(status)


def _text(status: dict[str, Any]) -> str:
    counts = status["counts"]
    verdicts = ", ".join(f"{counts[name]:,} {name}" for name in ("healthy", "failing", "unknown"))
    faults = [
        [
            " or ".join(sorted([fault["component"], *fault["alternatives"]])[:3])
            + " or ..." * (len(fault["alternatives"]) > 2),
            fault["symptom"],
            probability(fault["probability"]),
            _clock(fault["since"]),
            f"{fault['failing_probes']:,}",
            _remarks(fault),
        ]
        for fault in status["faults"]
    ]
    suspects = [
        [
            suspect["component"],
            suspect["kind"],
            probability(suspect["probability"]),
            str(suspect["rank"]),
        ]
        for suspect in status["suspects"]
    ]
    bypassed = [
        [link["component"], _health(link), _clock(link["since"])] for link in status["bypassed"]
    ]
    planned = [[work["component"], work["state"]] for work in status["planned_work"]]
    unmatched = [
        [f"{each['count']:,}", each["source"], each["description"]]
        for each in status["device_reports"]["unmatched"]
    ]
    agents = [[agent["id"], agent["state"], f"{agent['probes']:,}"] for agent in status["agents"]]
    parts = [
        f"{printable(status['summary'])}\n{counted(counts['probes'], 'probe')}: {verdicts}"
        + _sight(status)
        + _sensitivity(status["sensitivity"]),
        "\n".join(printable(trouble["description"]) for trouble in status["troubles"]),
        _gaps(status),
        _example(status["example"]),
        _refused(status["refused"]),
        _table(
            ["FAULT", "SYMPTOM", "PROBABILITY", "SINCE", "PROBES", "REMARKS"], faults, most=None
        ),
        _quotations(status["faults"]),
        _table(["SUSPECT", "KIND", "PROBABILITY", "RANK"], suspects),
        _table(["BYPASSED", "HEALTH", "SINCE"], bypassed, counts["bypassed_links"]),
        _table(["PLANNED WORK", "STATE"], planned, counts["in_planned_work"]),
        _table(["REPORTS", "FROM", "THAT FIT NOTHING"], unmatched),
        _table(["AGENT", "STATE", "PROBES"], agents),
    ]
    return "\n\n".join(filter(None, parts))


def _sight(status: dict[str, Any]) -> str:
    sight = status["sight"]
    line = f"\n{counted(sight['watched'], 'component')} watched: {sight['seen']:,} seen now"
    if sight["unseen"]:
        line += f", but not {_first_few(sight['unseen'], sight['watched'] - sight['seen'])}"
    if errored := status["counts"]["errored"]:
        line += f"; {counted(errored, 'probe')} cannot be run"
    return line


def _gaps(status: dict[str, Any]) -> str:
    """What an operator could mend in the topology file or on the routers."""
    counts, limited = status["counts"], [each["node"] for each in status["rate_limited"]]
    lines = (
        (status["unlisted"], "unlisted_components", "Seen in traces, but not in the topology: {}."),
        (limited, "rate_limited_nodes", "Rate-limiting ICMP, so pinged more slowly: {}."),
        (
            status["unwatched"],
            "unwatched_links",
            "A failure would look like a reroute on {}. "
            "Link addresses that answer pings, syslog or port state would show it.",
        ),
    )
    return "\n".join(words.format(_first_few(ids, counts[key])) for ids, key, words in lines if ids)


def _sensitivity(sensitivity: dict[str, Any] | None) -> str:
    return f"\n{printable(sensitivity['description'])}" if sensitivity else ""


def _remarks(fault: dict[str, Any]) -> str:
    """What the symptom's one word leaves out."""
    details = ("loss", "direction", "probe_class", "largest_packet_bytes", "flapping", "shut")
    remarks = [fault["condition"].removeprefix("is ")] if any(fault[key] for key in details) else []
    flags = ("direction_unknown", "recovering", "acknowledged")
    return "; ".join(remarks + [flag.replace("_", " ") for flag in flags if fault[flag]])


def _quotations(faults: list[dict[str, Any]]) -> str:
    latest = (report for fault in faults for report in fault["reports"][-2:])
    lines = [f"{_clock(each['time'])}  {each['description']}" for each in latest]
    lines += (f"{fault['component']}: {hint}." for fault in faults for hint in fault["hints"])
    return "\n".join(map(printable, lines))


def _health(link: dict[str, Any]) -> str:
    return "may be down" if link["in_doubt"] else str(link["health"])


def _example(example: dict[str, str | None] | None) -> str:
    if not example:
        return ""
    ways = {"agent_command": "Start an agent:", "result_command": "Send a result by hand:"}
    return "\n".join(
        f"{words}\n  {printable(command)}"
        for key, words in ways.items()
        if (command := example[key])
    )


def _refused(refused: dict[str, Any] | None) -> str:
    if not refused:
        return ""
    where = f"{_clock(refused['time'])} on {printable(refused['topic'])}"
    why = printable(f"{refused['reason']}: {refused['detail']}")
    return f"{counted(refused['total'], 'result')} refused, the latest at {where}\n{why}"


def _clock(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s).astimezone().strftime("%b %d %H:%M:%S %Z")


def _table(
    header: list[str], rows: list[list[str]], total: int = 0, most: int | None = _MOST_SHOWN
) -> str:
    if not rows:
        return ""
    rest = max(total, len(rows)) - len(rows[:most])
    return table([header, *rows[:most]]) + (f"\nand {rest:,} more" if rest else "")


def _first_few(names: list[str], total: int) -> str:
    return printable(", ".join(names[:3])) + (f" and {total - 3:,} more" if total > 3 else "")
