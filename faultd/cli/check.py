"""`faultd check`"""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

from faultd.cli.terminal import counted, printable
from faultd.loading import load_topology
from faultd.topology.coverage import coverage_of, hideable_links
from faultd.topology.model import Topology
from faultd.topology.placement import best_further_agent

_REPORT_VERSION = 1
_MOST_LINES_A_LIST = 20
_MOST_NAMES_A_LINE = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topology", metavar="TOPOLOGY", help="a YAML or JSON topology file")
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")


def run(arguments: argparse.Namespace) -> int:
    report = _report(topology := load_topology(arguments.topology))
    for warning in _first(report["warnings"], _MOST_LINES_A_LIST):
        print(printable(f"warning: {warning}"), file=sys.stderr)
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        print("\n".join(map(printable, _lines(arguments.topology, topology.in_use(), report))))
    return 0


def _report(topology: Topology) -> dict[str, Any]:
    def ids(components: Sequence[int]) -> list[str]:
        return [topology.components[component].id for component in components]

    in_use = topology.in_use()
    coverage, advice = coverage_of(in_use), best_further_agent(in_use)
    return {
        "version": _REPORT_VERSION,
        "nodes": len(topology.nodes),
        "links": len(topology.links),
        "agents": len(topology.agents),
        "components": len(topology.components),
        "probes": topology.probe_count,
        "probes_in_use": len(in_use.probes),
        "identifiable": coverage.identifiable,
        "blind_spots": ids(coverage.blind_spots),
        "indistinguishable": [ids(group) for group in coverage.groups],
        "icmp_only_links": ids(coverage.icmp_only_links),
        "unwatched_links": [
            link.id
            for link in (topology.links[number] for number in hideable_links(topology))
            if not any((*link.addresses, *link.addresses6))
        ],
        "probes_without_target": [
            p.id for p in in_use.probes if p.agent and p.kind and not p.target and not p.passive
        ],
        "further_agent": advice and advice._asdict(),
        "warnings": list(topology.warnings),
    }


def _lines(path: str, topology: Topology, report: dict[str, Any]) -> list[str]:
    nouns = ("node", "link", "agent", "component", "probe")
    counts = (counted(report[f"{n}s"], n) for n in nouns if report[f"{n}s"] or n == "probe")
    lines = [
        f"{path} is valid: {', '.join(counts)}.",
        f"{report['identifiable']:,} of the components can be told from every other.",
    ]
    if report["probes_in_use"] < report["probes"]:
        lines.append(
            f"The daemon covers the network with {report['probes_in_use']:,} of the probes."
        )
    lines += _section("Blind spots, which no probe crosses", report["blind_spots"])
    addressed = {link.id for link in topology.links if any((*link.addresses, *link.addresses6))}
    if topology.probes and not addressed.isdisjoint(report["blind_spots"]):
        lines.append("The daemon also pings links' `addresses`, and so can see those links die.")
    lines += _section(
        "Groups that the same probes cross, so that a fault names the whole group",
        [", ".join(_first(group, _MOST_NAMES_A_LINE)) for group in report["indistinguishable"]],
    )
    lines += _section(
        "Equal-cost links covered by ICMP alone",
        report["icmp_only_links"],
        "A ping stays on one path and may never cross these. UDP flows between agents spread over",
        *_how_to_get_flows(topology),
    )
    lines += _section(
        "Links that could die unnoticed, because routing would go round them",
        report["unwatched_links"],
        "Give them `addresses` that agents can ping, send the routers' syslog to `faultd syslog`,",
        "or have the daemon read port state from your Prometheus.",
        most=_MOST_NAMES_A_LINE,
    )
    lines += _section(
        "Probes with no target, which `faultd agent` cannot run",
        report["probes_without_target"],
        "Give each node an `address`, and each listed probe a `target`.",
        most=3,
    )
    if advice := report["further_agent"]:
        gain = f"tell {counted(advice['more_told_apart'], 'more fault')} apart"
        if advice["blind_spots_seen"]:
            gain = f"see {counted(advice['blind_spots_seen'], 'blind spot')} and {gain}"
        lines += ["", f"A further agent would help most at {advice['node']}: it would {gain}."]
    elif report["links"] and (report["blind_spots"] or report["indistinguishable"]):
        lines += ["", "No further agent was found that would tell more apart."]
    return lines


def _how_to_get_flows(topology: Topology) -> list[str]:
    if any(probe.kind == "udp" and probe.mesh for probe in topology.probes):
        return ["all the paths between them. Place an agent on either side of these."]
    return [
        "all the paths between them. With an agent on either side, add to the file:",
        "  mesh: [{kind: icmp}, {kind: udp, flows: 8}]"
        if topology.nodes
        else "  a `udp` probe for each path; `faultd discover` finds them",
    ]


def _section(title: str, items: list[str], *fix: str, most: int = _MOST_LINES_A_LIST) -> list[str]:
    if not items:
        return []
    listed = [f"  {item}" for item in _first(items, most)]
    return ["", f"{title} ({len(items):,}):", *listed, *fix]


def _first(items: list[str], limit: int) -> list[str]:
    if len(items) <= limit + 1:
        return items
    return [*items[:limit], f"and {len(items) - limit:,} more (--json has them all)"]
