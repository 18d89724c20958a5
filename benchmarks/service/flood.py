"""One agent floods while a link elsewhere is cut."""

import argparse
import multiprocessing
import time
from contextlib import contextmanager, nullcontext

from tqdm import tqdm

from benchmarks.report import print_table
from benchmarks.service.rig import network_of, peak_memory_mb, running
from faultd.protocol.results import write_results
from tests.support.processes import wait_until
from tests.support.site import Agents, Client

HEAD_START_S, PATIENCE_S = 10, 15
# Results in a message, and messages a second.
FLOODS = [(0, 0), (1000, 500), (100, 3000), (1, 5000), (1, 15_000), (1, 50_000)]


def flood(url, topic, payload, rate_per_s, sent):
    """Without acknowledgements, as a script in a tight loop would."""
    with Client(url) as client:
        began_s = time.monotonic()
        while True:
            for _ in range(rate_per_s // 100):
                sending = client.paho.publish(topic, payload)
            sending.wait_for_publish()
            sent.value += rate_per_s // 100
            time.sleep(max(0, began_s + sent.value / rate_per_s - time.monotonic()))


@contextmanager
def flooding(url, agents, length, rate_per_s):
    """Yields the rate of messages that the flooder reached."""
    probe, spawning = agents.network.topology.probes[0], multiprocessing.get_context("spawn")
    payload = write_results([agents.network.measure(probe.id) for _ in range(length)])
    sent, topic = spawning.Value("q", 0), f"faultd/results/{probe.agent}"
    flooder = spawning.Process(target=flood, args=(url, topic, payload, rate_per_s, sent))
    flooder.start()
    try:
        wait_until(lambda: sent.value, "flood")
        time.sleep(HEAD_START_S)
        yield sent.value / HEAD_START_S
    finally:
        flooder.kill()


def time_a_cut(agents):
    topology = agents.network.topology
    link = topology.links[len(topology.links) // 2].id
    agents.network.break_component(link)
    began_s = time.monotonic()
    while time.monotonic() - began_s < PATIENCE_S:
        if any(link in (event["component"], *event["alternatives"]) for event in agents.events):
            return f"{time.monotonic() - began_s:.1f}"
        time.sleep(0.05)
    return f"over {PATIENCE_S}"


def trial(topology, length, rate_per_s):
    with running(topology, interval=1) as daemon, Agents(daemon.broker, topology) as agents:
        agents.teach(daemon)
        noise = flooding(daemon.broker, agents, length, rate_per_s) if length else nullcontext(0)
        with noise as offered_per_s:
            named = time_a_cut(agents)
            lag_s = daemon.total("faultd_mqtt_lag_seconds")
        shed = daemon.total("faultd_results_rejected_total", reason="overload")
        cells = [f"{offered_per_s:,.0f}", named, f"{lag_s:.1f}", f"{shed:,.0f}"]
        return [f"{length:,}" if length else "No flood", *cells, f"{peak_memory_mb(daemon):.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=1000)
    topology = network_of(parser.parse_args().probes)
    rows = [trial(topology, *each) for each in tqdm(FLOODS)]
    print_table(
        ["Results a message", "Messages a second", "Cut named, s", "Lag, s", "Shed", "Peak MB"],
        rows,
    )


if __name__ == "__main__":
    main()
