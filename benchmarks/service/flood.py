"""One agent floods while a link elsewhere is cut."""

import argparse
import json
import multiprocessing
import time

from tqdm import tqdm

from benchmarks.report import print_table
from benchmarks.service.rig import network_of, peak_memory_mb, running
from tests.support.site import Agents, Client

HEAD_START_S, PATIENCE_S = 10, 30
# Results in a message, and messages a second.
FLOODS = [(1000, 0), (1000, 500), (100, 3000), (1, 5000), (1, 20_000)]


def flood(url, probe, length, rate_per_s, sent):
    """Without acknowledgements, as a script in a tight loop would."""
    result = {"probe": probe.id, "sent": 5, "received": 5, "rtt_ms": 1.0}
    payload = json.dumps([result] * length)
    with Client(url) as client:
        began_s = time.monotonic()
        while rate_per_s:
            for _ in range(rate_per_s // 100):
                sending = client.paho.publish(f"faultd/results/{probe.agent}", payload)
            sending.wait_for_publish()
            sent.value += rate_per_s // 100
            time.sleep(max(0, began_s + sent.value / rate_per_s - time.monotonic()))


def trial(topology, length, rate_per_s):
    spawning = multiprocessing.get_context("spawn")
    with running(topology, interval=1) as daemon, Agents(daemon.broker, topology) as agents:
        agents.teach(daemon)
        network, sent = agents.network.topology, spawning.Value("q", 0)
        loud = network.probes[0]._replace(params=None)
        link = next(
            c for c in network.path(-2 % len(network.probes)) if "--" in network.components[c].id
        )
        flooder = spawning.Process(
            target=flood, args=(daemon.broker, loud, length, rate_per_s, sent)
        )
        flooder.start()
        try:
            while rate_per_s and not sent.value and flooder.is_alive():
                time.sleep(0.01)
            time.sleep(HEAD_START_S)
            offered_per_s = sent.value / HEAD_START_S
            agents.network.break_component(network.components[link].id)
            began_s = time.monotonic()
            while not agents.story and time.monotonic() - began_s < PATIENCE_S:
                time.sleep(0.05)
            named = f"{time.monotonic() - began_s:.1f}" if agents.story else f"over {PATIENCE_S}"
        finally:
            flooder.kill()
        shed = daemon.total("faultd_results_rejected_total", reason="overload")
        memory = f"{peak_memory_mb(daemon):.0f}"
    return [
        f"{length:,}" if rate_per_s else "No flood",
        f"{offered_per_s:,.0f}",
        named,
        f"{shed:,.0f}",
        memory,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=1000)
    topology = network_of(parser.parse_args().probes)
    rows = [trial(topology, *each) for each in tqdm(FLOODS)]
    print_table(["Results a message", "Messages a second", "Cut named, s", "Shed", "Peak MB"], rows)


if __name__ == "__main__":
    main()
