"""CPU time of one poll of 50,000 ports, from Prometheus's answers over HTTP to the engine."""

import asyncio
import gc
import json
import time

from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.report import print_table
from faultd.core.engine.engine import Engine
from faultd.core.engine.instant import Instant
from faultd.inputs.interfaces.client import Prometheus
from faultd.inputs.interfaces.queries import Queries
from faultd.service.port_poller import PollReader
from faultd.topology.build import topology_from

ROUTERS, PORTS, STRIDES = 1000, 50, (1, 7, 31, 127, 293)  # so ten ports of each are links


def network():
    links = [
        {"ends": [f"r{n}", f"r{(n + stride) % ROUTERS}"], "ports": [f"Et{k}", f"Et{k + 5}"]}
        for n in range(ROUTERS)
        for k, stride in enumerate(STRIDES)
    ]
    nodes = [{"id": f"r{n}"} for n in range(ROUTERS)]
    document = {"nodes": nodes, "links": links, "agents": [{"id": "a", "node": "r0"}]}
    return topology_from(document, "generated")


def answers():
    """Half of the ports that are no link are down, half of those shut, and 1% have errors."""
    targets = [{"job": "snmp", "instance": f"10.9.{n // 250}.{n % 250}"} for n in range(ROUTERS)]
    ports = [
        (k, target | {"ifName": f"Ethernet{k}", "ifDescr": f"Ethernet{k}"})
        for target in targets
        for k in range(PORTS)
    ]
    series = {
        "up": [(labels, int(k < 30)) for k, labels in ports],
        "shut": [(labels, 2) for k, labels in ports if k >= 40],
        "errors": [(labels, 0.5) for _, labels in ports[::101]],
        "age": [(target, 20) for target in targets],
        "names": [(each | {"sysName": f"r{n}.example.net"}, 1) for n, each in enumerate(targets)],
    }
    return {
        query: json.dumps(
            {"data": {"result": [{"metric": m, "value": [0, str(v)]} for m, v in series[name]]}}
        ).encode()
        for name, query in Queries()
    }


async def main():
    topology, bodies, app, rows = network(), answers(), web.Application(), []
    reader, engine = PollReader(topology), Engine(topology, 0.0)

    async def answer(request):
        return web.Response(body=bodies[request.query["query"]])

    app.router.add_get("/api/v1/query", answer)
    began_s = time.process_time()
    parsed = [json.loads(body) for body in bodies.values()]
    parse_s = time.process_time() - began_s
    del parsed
    gc.freeze()  # as the daemon does once it has started
    async with TestServer(app) as server:
        for number, name in enumerate(("First", "Second", "Third")):
            began_s = time.process_time()
            ports, status = reader.read(await Prometheus(str(server.make_url(""))).ask(60), "")
            engine.receive_ports(Instant(15.0 * number, 15.0 * number), ports)
            cpu_s = time.process_time() - began_s
            counts = f"{len(ports):,}", f"{status.links_read:,}"
            rows.append([name, *counts, f"{cpu_s:.2f}", f"{cpu_s / parse_s:.1f}"])
    print_table(["Poll", "Ports", "Links", "CPU, s", "Times a bare parse"], rows)


if __name__ == "__main__":
    asyncio.run(main())
