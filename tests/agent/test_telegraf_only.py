"""A network whose only agents are Telegraf, which cannot be asked for anything."""

import itertools
import json
import time

from tests.support.asker import Asker
from tests.support.daemon import DaemonProcess

NODES = {name: f"192.0.2.{number}" for number, name in enumerate("abcde", 1)}
TOPOLOGY = {
    "nodes": [{"id": name, "address": address} for name, address in NODES.items()],
    "links": [{"ends": ends} for ends in itertools.pairwise(NODES)],
    "agents": [{"id": f"{name}-1", "node": name} for name in "ace"],
    "mesh": [{"kind": "icmp", "passive": True}],
}


def test_a_cut_is_named_from_unrequested_pings(tmp_path, mosquitto):
    with (
        DaemonProcess(tmp_path, TOPOLOGY, mosquitto.url, telegraf_topics=["telegraf/#"]) as daemon,
        Asker(mosquitto.url, ["faultd/requests/+"]) as telegraf,
    ):

        def ping_all(cut_after="", sources="ace"):
            for source in sources:
                lines = []
                for name, address in NODES.items():
                    is_cut = (source <= cut_after) != (name <= cut_after)
                    fields = "0i,result_code=1i" if is_cut else "5i,average_response_ms=8.1"
                    lines += [
                        f"ping,host={source}-1,url={address} "
                        f"packets_transmitted=5i,packets_received={fields} {time.time_ns()}"
                    ] * (name != source)
                telegraf.publish(f"telegraf/{source}-1/ping", "\n".join(lines))
            return daemon.faults()

        daemon.wait_connected()
        assert not any(ping_all() for _ in range(35))

        def wanted_after_one_agents_pings():
            ping_all(cut_after="b", sources="a")
            return json.loads(daemon.get("/api/v1/status"))["wanted_probe"]

        assert daemon.wait(wanted_after_one_agents_pings, "wish").startswith(("c-1>", "e-1>"))
        assert daemon.wait(lambda: ping_all(cut_after="b"), "fault") == ["b--c"]
        daemon.wait(lambda: not ping_all(), "repair")
        assert daemon.total("faultd_results_rejected_total") == 0
        assert daemon.total("faultd_requests_total") == 0
