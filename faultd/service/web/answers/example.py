"""How to send a first result to this very daemon."""

import json
import shlex

import numpy as np

from faultd.core.engine.snapshot import Snapshot
from faultd.protocol.topics import Topics
from faultd.service.web.replies import Json
from faultd.topology.model import Topology
from faultd.transport.settings import BrokerSettings


def has_never_heard(snapshot: Snapshot) -> bool:
    """After a restart no result has come either, but incidents and baselines show that some did."""
    has_learned = np.isfinite(snapshot.probes.baseline_ms).any()
    has_heard = snapshot.last_result_unix_s or snapshot.faults or snapshot.past_incidents
    return not (has_heard or has_learned)


def example_answer(topology: Topology, broker: BrokerSettings) -> Json | None:
    if not topology.probes:
        return None
    probe, endpoint = topology.probes[0], broker.endpoint
    topic = Topics(broker.prefix).results(probe.agent or "me")
    publish = ["mosquitto_pub", "-h", endpoint.host, "-p", str(endpoint.port)]
    publish += ["--cafile", "CA_FILE"] * endpoint.tls
    publish += ["-u", "USER", "-P", "PASSWORD"] * bool(broker.username)
    publish += ["-t", topic, "-m", json.dumps({"probe": probe.id, "ok": True})]
    agent = next((p.agent for p in topology.probes if p.agent and p.target and not p.passive), None)
    start = ["faultd", "agent", f"--id={agent}", "--topology=FILE", f"--broker={endpoint}"]
    start += [f"--prefix={broker.prefix}"] * (broker.prefix != Topics().prefix)
    return {"result_command": shlex.join(publish), "agent_command": agent and shlex.join(start)}
