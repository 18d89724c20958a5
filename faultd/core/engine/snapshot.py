"""All that the engine knows at one moment. Metrics, the API and the page read only this."""

from collections.abc import Mapping
from dataclasses import dataclass

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.core.incidents.incident import Incident
from faultd.core.links.tally import DeviceTally
from faultd.core.loss.sensitivity import Sensitivity
from faultd.core.probing.rations import Ration
from faultd.core.probing.scheduler import Purpose
from faultd.core.routing.findings import Routing
from faultd.topology.model import Topology
from faultd.topology.paths import Paths


@dataclass(frozen=True)
class RankedSuspect:
    component: str
    kind: str
    probability: float
    rank: int
    settling_probe: str | None


@dataclass(frozen=True)
class AgentStatus:
    id: str
    up: bool | None  # None until it has answered, announced itself or stayed silent
    # online, offline, lost, silent (requests go unanswered, or results stopped) or unknown
    state: str
    last_heard_unix_s: float | None
    probes: int


@dataclass(frozen=True)
class ProbeColumns:
    """One entry for each probe of the topology. NaN is unknown."""

    verdict: Codes  # a Verdict; UNKNOWN once it is stale
    evidence: Codes  # the Verdict that diagnosis counts; UNKNOWN for a pass from before the onset
    reason: Codes  # a position in `reasons`
    reasons: tuple[str, ...]
    rtt_ms: Floats
    baseline_ms: Floats
    loss_ratio: Floats
    statistic: Floats  # as a share of the threshold: a probe fails at 1
    last_result_unix_s: Floats
    unexplained: Mask  # failing, and neither a fault nor planned work accounts for it
    lying: Mask  # failing, while other probes show that all of its path is well
    errored: Mask  # its agent could not run it, the last time that it tried
    link_ping: Mask  # the daemon's own, to a link's address; no traffic goes that way
    notes: Mapping[int, str]  # the `error` or `detail` of the latest result, where it had one


@dataclass(frozen=True)
class Snapshot:
    unix_s: float
    topology: Topology  # with the daemon's own pings to links' addresses, after the file's probes
    planned_work: Mask  # over components: by the topology's states, or by a window
    paths: Paths  # as they are now; the topology has those of the file
    routing: Routing
    devices: DeviceTally
    connected: bool
    leading: bool  # false on a replica that follows another
    faults: tuple[Incident, ...]
    past_incidents: tuple[Incident, ...]  # newest first
    suspects: tuple[RankedSuspect, ...]  # best first; the faults are always among them
    agents: tuple[AgentStatus, ...]
    probes: ProbeColumns
    asking: Indices  # probes under test for the incident at hand
    wanted_probe: str | None  # the selector's choice, even if nobody can be asked for it
    last_result_unix_s: float | None
    results_total: int
    requests_total: Mapping[Purpose, int]
    sensitivity: Sensitivity
    rationing: tuple[Ration, ...] = ()  # the routers that rate-limit pings
