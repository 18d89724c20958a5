"""`faultd discover`."""

import argparse
import asyncio
import sys

from faultd.cli.setting_flags import add_flags, settings_from
from faultd.cli.terminal import counted, printable
from faultd.errors import InputError, did_you_mean
from faultd.inputs.discovery import survey
from faultd.inputs.discovery.client import connected
from faultd.inputs.discovery.comparison import Expected
from faultd.inputs.discovery.document import WHERE_IT_STARTS, discovered_yaml
from faultd.loading import load_topology
from faultd.protocol.targets import read_host
from faultd.topology.schema import NOT_IN_AGENT_ID
from faultd.transport.logs import set_up_logging
from faultd.transport.settings import BrokerSettings, split_list

_MAX_PAIRS = 100_000  # hours of tracing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The agents must be running, and allowed to probe the targets. A target at which an "
        "agent answers UDP echo gets probes on every equal-cost path; any other is pinged."
    )
    parser.add_argument(
        "--agents",
        action="extend",
        type=split_list,
        metavar="ID,...",
        help="The agents that trace.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--targets",
        action="extend",
        type=split_list,
        metavar="HOST,...",
        help="The addresses or names to trace to.",
    )
    source.add_argument(
        "--topology", metavar="FILE", help="Trace its probes, and list the paths that differ."
    )
    add_flags(parser, BrokerSettings)


def _tell(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\rtraced {done:,} of {total:,}", end="\n" * (done == total), file=sys.stderr)


async def _discover(settings: BrokerSettings, agents: list[str], given: list[str]) -> None:
    if not agents or not given:
        raise InputError("name agents and targets, as in --agents ams-1,fra-1 --targets 192.0.2.7")
    for agent in agents:
        if found := NOT_IN_AGENT_ID.search(agent):
            raise InputError(f"--agents: {agent!r} is no agent's id, since it holds {found[0]!r}")
    try:
        targets = list(dict.fromkeys(str(read_host(target)) for target in given))
    except ValueError as problem:
        raise InputError(f"--targets: {problem}") from None
    if len(agents) * len(targets) > _MAX_PAIRS:
        raise InputError(f"more than {_MAX_PAIRS:,} pairs of agent and target; discover in parts")
    async with connected(settings) as client:
        discovered = await survey.discover(client, agents, targets, _show_progress)
    print(discovered_yaml(discovered), end="")
    document, notes = discovered
    sizes = (counted(len(document[f"{noun}s"]), noun) for noun in ("node", "link", "probe"))
    _tell(*notes, f"{', '.join(sizes)}.", WHERE_IT_STARTS)


async def _audit(settings: BrokerSettings, agents: list[str], path: str) -> None:
    topology = load_topology(path).in_use()
    known = [agent.id for agent in topology.agents]
    for agent in agents:
        if agent not in known:
            raise InputError(f"{path}: has no agent {agent!r}{did_you_mean(agent, known)}")
    expected = Expected(topology)
    probes = [p for p in expected.traceable() if not agents or topology.probes[p].agent in agents]
    if not probes:
        raise InputError(f"{path}: no probe has an agent, a target and a node on its path")
    async with connected(settings) as client:
        audit = await survey.audit(client, topology, expected, probes, _show_progress)
    for probe, what, trace in audit.differences:
        print(printable(f"{probe}: {'; '.join(what)}"))
        print("  traced:", *(hop or "*" for hop in trace.hops))
    differing = f"{len(audit.differences):,} of {counted(audit.compared, 'path')} differ"
    _tell(*audit.notes, f"{differing}. Only the forward paths were traced.")


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(BrokerSettings, arguments)
    agents = list(dict.fromkeys(arguments.agents or ()))
    set_up_logging("warning")
    if arguments.topology:
        asyncio.run(_audit(settings, agents, arguments.topology))
    else:
        asyncio.run(_discover(settings, agents, arguments.targets))
    return 0
