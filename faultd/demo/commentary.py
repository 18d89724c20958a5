"""Sets what was broken beside what faultd found. The daemon itself is never told."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from faultd.core.engine.snapshot import Snapshot
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.wording import sentence

_HARM_WORDS = {
    "cut": "is cut",
    "lossy": "loses a quarter of the round trips across it",
    "slow": "adds 25 ms",
    "grey": "loses 1% of its packets, one way",
    "large": "drops packets over 1,400 bytes",
    "costly": "works, but has its cost raised",
}


@dataclass(frozen=True)
class _Moment:
    time_s: float
    requests: int

    def since(self, earlier: "_Moment") -> str:
        probes = self.requests - earlier.requests
        return f"after {self.time_s - earlier.time_s:.1f} s and {probes:,} probes"


class Commentary:
    def __init__(self) -> None:
        self._broken: dict[str, str] = {}
        self._changed: dict[str, _Moment] = {}  # when each component last broke or was repaired
        self._faults: dict[tuple[str, str], Incident] = {}

    def lines(self, now_s: float, broken: Mapping[str, str], snapshot: Snapshot) -> Iterator[str]:
        """What has happened since the last call."""
        now, topology = _Moment(now_s, sum(snapshot.requests_total.values())), snapshot.topology
        for component, how in broken.items() - self._broken.items():
            self._changed[component] = now
            index = topology.component_index[component]
            yield ""
            yield (
                f"broken    {topology.components[index].kind} {component} {_HARM_WORDS[how]};"
                f" probes across it: {len(topology.crossing(index)):,}"
            )
        for component in self._broken.keys() - broken.keys():
            self._changed[component] = now
            yield f"repaired  {component}"
        faults = {(fault.id, fault.component): fault for fault in snapshot.faults}
        for key in faults.keys() - self._faults.keys():
            fault = faults[key]
            truth = next((c for c in (fault.component, *fault.alternatives) if c in broken), None)
            others = f" (or {', '.join(fault.alternatives)})" if fault.alternatives else ""
            verdict = f"right, {now.since(self._changed[truth])}" if truth else "wrong"
            yield (
                f"found     {fault.kind} {fault.component}{others}: {fault.symptom},"
                f" probability {fault.probability:.2f}; {verdict}"
            )
        for key, fault in faults.items():
            before = self._faults.get(key)
            if any(_details(fault)) and (before is None or _details(before) != _details(fault)):
                yield f"          {sentence(fault)}"
        for key in self._faults.keys() - faults.keys():
            fault = self._faults[key]
            members = (fault.component, *fault.alternatives)
            mended = [self._changed[c] for c in members if c in self._changed and c not in broken]
            took = f" {now.since(max(mended, key=lambda moment: moment.time_s))}" if mended else ""
            yield f"closed    {fault.component}{took}"
        self._broken, self._faults = dict(broken), faults


def _details(fault: Incident) -> tuple[object, ...]:
    return fault.loss is not None, fault.direction, fault.largest_packet_bytes
