"""The two jobs of `faultd discover`, from the broker to their reports."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from faultd.errors import OperationError
from faultd.inputs.discovery.branches import fill_silent_hops, find_flows
from faultd.inputs.discovery.client import Client
from faultd.inputs.discovery.comparison import Expected, trace_params
from faultd.inputs.discovery.document import discovered_document
from faultd.inputs.importers.writing import Imported
from faultd.protocol.traces import Trace
from faultd.topology.model import Topology

Progress = Callable[[int, int], None]  # done, of how many
Outcome = TypeVar("Outcome")


class Difference(NamedTuple):
    probe: str
    what: list[str]
    trace: Trace


class Audit(NamedTuple):
    compared: int
    differences: list[Difference]
    notes: list[str]


async def _all(jobs: Iterable[Awaitable[Outcome]], progress: Progress) -> list[Outcome]:
    tasks = list(map(asyncio.ensure_future, jobs))
    try:
        for done, task in enumerate(asyncio.as_completed(tasks), 1):
            await task
            progress(done, len(tasks))
    finally:
        for unfinished in tasks:
            unfinished.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


async def discover(
    client: Client, agents: Sequence[str], targets: Sequence[str], progress: Progress
) -> Imported:
    if silent := await client.silent_among(agents):
        raise OperationError("\n".join(silent.values()))
    pairs = [(agent, target) for agent in agents for target in targets]
    found = await _all((find_flows(client.trace, *pair) for pair in pairs), progress)
    notes = [
        f"{a}>{t}: {each.note}" for (a, t), each in zip(pairs, found, strict=True) if each.note
    ]
    if not (flows := [flow for each in found for flow in each.flows]):
        raise OperationError("\n".join(["no path could be traced", *notes]))
    by_agent = ([flow for flow in flows if flow.agent == agent] for agent in agents)
    await _all((fill_silent_hops(client.trace, own) for own in by_agent), lambda *_: None)
    hosts = {a: f.own_address for (a, _), f in zip(pairs, found, strict=True) if f.own_address}
    imported = discovered_document(flows, hosts)
    return Imported(imported.document, notes + imported.notes)


async def audit(
    client: Client, topology: Topology, expected: Expected, probes: list[int], progress: Progress
) -> Audit:
    """Traces these probes again. An agent that is away does not stop the others."""
    owner = {index: topology.probes[index].agent or "" for index in probes}
    silent = await client.silent_among(sorted(set(owner.values())))
    asked = {index: topology.probes[index] for index in probes if owner[index] not in silent}
    jobs = (client.trace(owner[i], p.target or "", trace_params(p)) for i, p in asked.items())
    traces = await _all(jobs, progress)
    notes, differences, unplaced, compared = list(silent.values()), [], set(), 0
    for (index, probe), trace in zip(asked.items(), traces, strict=True):
        if trace.error:
            notes.append(f"{probe.id}: not traced: {trace.error}")
            continue
        compared += 1
        comparison = expected.compare(index, trace)
        unplaced |= comparison.unplaced
        if comparison.differences:
            differences.append(Difference(probe.id, comparison.differences, trace))
    if not compared:
        raise OperationError("\n".join(["no path could be traced", *notes]))
    if unplaced:
        notes.append(
            f"{len(unplaced)} of the hops' addresses, such as {min(unplaced, key=int)}, belong to "
            "no known node and were only counted; give the links their `addresses`"
        )
    return Audit(compared, differences, notes)
