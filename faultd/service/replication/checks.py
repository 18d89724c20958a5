"""The last word of each check that reports only changes. It has no clock or socket.

Such a check does not repeat itself. So a replica that has missed a change, or lost it in a crash,
takes it from the others, or it would close their fault or raise one that is over.
"""

import math
from collections.abc import Iterable

from faultd.protocol.results import Result
from faultd.protocol.shared import CheckEntry
from faultd.service.replication.shared import Shared
from faultd.topology.model import Topology


class Checks:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._known = {entry.probe: entry.ok for entry in shared.checks.values()}  # to the engine
        self._heard: set[str] = set()  # on this connection, and so no older than the others' word
        self._taken: list[Result] = []  # from the others, for the present step
        self._compared_digest = ""

    def start_afresh(self) -> None:
        self._heard, self._compared_digest = set(), ""

    def enter(self, accepted: Iterable[Result], topology: Topology, unix_s: float) -> None:
        """After each step."""
        taken, self._taken = set(map(id, self._taken)), []
        latest = {r.probe: r.ok for r in accepted if r.ok is not None and id(r) not in taken}
        for name, ok in latest.items():
            place = topology.probe_index.get(name)
            if place is None or topology.probes[place].valid_for_s != math.inf:
                continue
            self._heard.add(name)
            self._known[name], entry = ok, CheckEntry.of(name, ok, unix_s)
            before = self._shared.checks.get(entry.id)
            if before is None:
                self._shared.write(entry)
            elif before.ok != ok:  # it is the later word, whatever the other's clock said
                self._shared.write(CheckEntry.of(name, ok, max(unix_s, before.time + 0.001)))

    def missed(self, topology: Topology) -> list[tuple[str, Result]]:
        """Results for the engine, each with its agent. Call it once the backlog has been read."""
        if self._compared_digest == self._shared.digest:
            return []
        self._compared_digest, missed = self._shared.digest, []
        for entry in self._shared.checks.values():
            if entry.probe not in self._heard and self._known.get(entry.probe) != entry.ok:
                self._known[entry.probe] = entry.ok
                if (place := topology.probe_index.get(entry.probe)) is not None:
                    agent = topology.probes[place].agent or "replica"
                    missed.append((agent, Result(probe=entry.probe, ok=entry.ok)))
        self._taken = [result for _, result in missed]
        return missed
