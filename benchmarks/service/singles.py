"""One result a message: the daemon against a subscriber that only counts.

Each is stopped while Mosquitto queues the messages, and then timed as it drains them, so that the
publisher's speed plays no part.
"""

import argparse
import signal
import statistics
import sys
import time

from tqdm import trange

from benchmarks.report import print_table
from benchmarks.service.rig import cpu_s, network_of, running
from faultd.protocol.results import write_result
from tests.support.processes import Process, wait_until
from tests.support.site import Agents

BARE_SUBSCRIBER = """
import asyncio, socket, sys, aiomqtt

async def main(port, expected):
    options = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    async with aiomqtt.Client("127.0.0.1", port, socket_options=options) as client:
        await client.subscribe("bare/results/+", qos=1)
        print("subscribed", flush=True)
        async for _ in client.messages:
            if not (expected := expected - 1):
                print("drained", flush=True)

asyncio.run(main(*map(int, sys.argv[1:])))
"""


def drain(subscriber, agents, prefix, messages, is_drained, poll_s):
    """Messages a second, of the clock and of CPU time."""
    probes = agents.network.topology.probes
    subscriber.popen.send_signal(signal.SIGSTOP)
    for number in range(messages):
        probe = probes[number * 7919 % len(probes)]
        payload = write_result(agents.network.measure(probe.id))
        sending = agents.paho.publish(f"{prefix}/results/{probe.agent}", payload, 1)
        if number % 1000 == 999 or number == messages - 1:
            sending.wait_for_publish()
    began_s, began_cpu_s = time.monotonic(), cpu_s(subscriber)
    subscriber.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: time.sleep(poll_s) or is_drained(), "drained queue", 600)
    return messages / (time.monotonic() - began_s), messages / (cpu_s(subscriber) - began_cpu_s)


def one_round(daemon, agents, messages):
    command = [sys.executable, "-c", BARE_SUBSCRIBER, daemon.broker.rpartition(":")[2], messages]
    log_path = daemon.log_path.with_name(f"bare-{time.monotonic()}.log")
    with Process(command, log_path) as bare:
        wait_until(lambda: "subscribed" in bare.log, "subscription")
        theirs = drain(bare, agents, "bare", messages, lambda: "drained" in bare.log, 0)
    goal = daemon.total("faultd_results_total") + messages
    ours = drain(
        daemon,
        agents,
        "faultd",
        messages,
        lambda: daemon.total("faultd_results_total") >= goal,
        0.5,
    )
    return *theirs, *ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=100_000)
    parser.add_argument("--messages", type=int, default=30_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    topology = network_of(options.probes)
    with (
        running(topology, broker_keepalive_s=120) as daemon,
        Agents(daemon.broker, topology) as agents,
    ):
        agents.network.silent_agents = {agent["id"] for agent in topology["agents"]}
        rounds = [one_round(daemon, agents, options.messages) for _ in trange(options.rounds)]
    bare, bare_by_cpu, ours, ours_by_cpu = map(statistics.median, zip(*rounds, strict=True))
    print_table(
        ["Subscriber", "Messages a second", "Messages a CPU second"],
        [
            ["Bare aiomqtt", f"{bare:,.0f}", f"{bare_by_cpu:,.0f}"],
            [f"faultd, {options.probes:,} probes", f"{ours:,.0f}", f"{ours_by_cpu:,.0f}"],
            ["Ratio", f"{ours / bare:.0%}", f"{ours_by_cpu / bare_by_cpu:.0%}"],
        ],
    )


if __name__ == "__main__":
    main()
