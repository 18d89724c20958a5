"""What Telegraf publishes, through Mosquitto to a running daemon."""

import subprocess
import time

from tests.support.daemon import DaemonProcess
from tests.support.processes import program

HOSTS = [f"192.0.2.{number}" for number in range(10, 14)]
TOPOLOGY = {
    "version": 1,
    "nodes": [
        {"id": "lan", "probe": False},
        *({"id": f"h{n}", "address": address} for n, address in enumerate(HOSTS)),
    ],
    "links": [{"ends": ["lan", f"h{n}"]} for n in range(len(HOSTS))],
    "agents": [{"id": "m", "node": "lan"}],
    "mesh": [{"kind": "icmp", "passive": True}],
    "probes": [
        {"id": "dns", "agent": "m", "kind": "dns", "target": "192.0.2.53", "passive": True}
        | {"path": ["lan"]}
    ],
}
GOOD = "packets_transmitted=5i,packets_received=5i,average_response_ms=1.5,result_code=0i"


def publish(broker, lines):
    stamp = int(time.time() * 1000) * 10**6
    text = "".join(f"{line} {stamp}\n" for line in lines)
    command = [program("mosquitto_pub"), "-p", str(broker.port), "-t", "telegraf/m", "-l"]
    subprocess.run(command, input=text, text=True, check=True, timeout=60)


def test_several_domains_all_count_and_a_lost_route_is_a_fault_after_a_reload(tmp_path, mosquitto):
    def ping_all(fields_of_first):
        fields = [fields_of_first] + [GOOD] * (len(HOSTS) - 1)
        publish(mosquitto, map("ping,host=m,url={} {}".format, HOSTS, fields))

    with DaemonProcess(tmp_path, TOPOLOGY, mosquitto.url, telegraf_topics=["telegraf/#"]) as daemon:
        daemon.wait_connected()
        query = "dns_query,host=m,server=192.0.2.53,domain={} result_code=0i,query_time_ms=2"
        publish(mosquitto, map(query.format, ["a.test", "b.test", "c.test", "b.test"]))
        daemon.wait_for_total("faultd_results_rejected_total", 1, reason="duplicate")
        ping_all(GOOD)
        daemon.wait_for_total("faultd_results_total", 3 + len(HOSTS))
        assert daemon.total("faultd_results_rejected_total") == 1
        assert daemon.reload()
        (fault,) = daemon.wait(lambda: ping_all("result_code=2i") or daemon.faults(), "fault")
        assert "h0" in fault
        daemon.wait(lambda: ping_all(GOOD) or not daemon.faults(), "repair", 120)
