"""From a broken link to a webhook, through real Mosquitto, Prometheus and Alertmanager."""

import json
import signal
import subprocess
from urllib.request import Request, urlopen

from tests.support.daemon import DaemonProcess
from tests.support.networks import geant_document
from tests.support.processes import program, wait_until
from tests.support.prometheus import DEPLOY, Alerting
from tests.support.served import Served
from tests.support.site import Agents
from tests.view.networks import BUSY_LINK, HOSTILE, hostile


def dashboard_queries(instance):
    """With the variables filled in, as Grafana does."""
    dashboard = json.loads((DEPLOY / "grafana/dashboards/faultd.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = variable["query"].removeprefix("label_values(")[:-1].rsplit(", ", 1)
            queries.append(f"count by ({label}) ({series}) unless on ({label}) vector(0)")
    values = {"$instance": instance, "$prefix": "faultd", "$__rate_interval": "1m"}
    for name, value in values.items():
        queries = [query.replace(name, value) for query in queries]
    return queries


def test_a_cut_pages_once_and_resolves_once(tmp_path, mosquitto):
    topology = geant_document()
    (link,) = [link for link in topology["links"] if "--".join(sorted(link["ends"])) == BUSY_LINK]
    link["labels"] = {"team": "optical"}
    with (
        DaemonProcess(tmp_path, topology, mosquitto.url, interval=1) as daemon,
        Agents(mosquitto.url, topology) as agents,
        Alerting(tmp_path, [daemon.address]) as alerting,
    ):
        agents.teach(daemon)
        agents.network.break_component(BUSY_LINK)
        (page,) = daemon.wait(lambda: alerting.notifications("FaultdFault"), "notification")
        assert page["receiver"] == "pager"
        (alert,) = page["alerts"]
        assert alert["labels"] == {
            **{"alertname": "FaultdFault", "job": "faultd", "prefix": "faultd"},
            **{"component": BUSY_LINK, "kind": "link", "label_team": "optical"},
            "severity": "critical",
        }
        assert alert["annotations"]["description"].startswith(f"link {BUSY_LINK} is broken (")
        assert alert["annotations"]["page"].startswith(f"{daemon.url}/#fault={BUSY_LINK}&at=")
        daemon.wait(lambda: alerting.query("sum(faultd_probe_failing) >= 50"), "50 failing probes")

        for query in dashboard_queries(daemon.address):
            wait_until(lambda query=query: alerting.query(query), f"data for {query}")

        daemon.popen.send_signal(signal.SIGSTOP)
        wait_until(lambda: not alerting.query("faultd_fault"), "missed scrape")
        alerting.wait_for_evaluations(3)
        daemon.popen.send_signal(signal.SIGCONT)
        wait_until(lambda: alerting.query("faultd_fault"), "scrape")
        alerting.wait_for_evaluations(3)
        assert alerting.notifications("FaultdFault") == [page]

        agents.network.repair(BUSY_LINK)
        daemon.wait(lambda: alerting.notifications("FaultdFault")[1:], "resolution", 120)
        alerting.wait_for_evaluations(3)
        sent = alerting.notifications("FaultdFault")
        assert [(body["status"], body["commonLabels"]) for body in sent] == [
            ("firing", alert["labels"]),
            ("resolved", alert["labels"]),
        ]


def test_prometheus_scrapes_the_demo_and_returns_the_top_suspect(tmp_path, demo):
    with Alerting(tmp_path, [demo]) as alerting:
        cut = json.dumps({"component": BUSY_LINK, "action": "cut"}).encode()
        urlopen(Request(f"http://{demo}/demo", cut, {"Content-Type": "application/json"})).close()
        wait_until(lambda: alerting.query("faultd_fault"), "fault")
        ((labels, probability),) = alerting.query("topk(1, faultd_suspect_probability)")
    assert (labels["component"], labels["kind"], probability > 0.5) == (BUSY_LINK, "link", True)
    with urlopen(f"http://{demo}/metrics") as reply:
        command = [program("promtool"), "check", "metrics"]
        done = subprocess.run(command, input=reply.read(), capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_hostile_ids_reach_the_webhook_as_text(tmp_path):
    with Served(hostile(graph=False)) as served:
        served.break_component(HOSTILE)
        served.run(10)  # until it is held
        with Alerting(tmp_path, [served.address]) as alerting:
            (page,) = wait_until(lambda: alerting.notifications("FaultdFault"), "notification")
    assert page["commonLabels"]["component"] == HOSTILE
    assert f"{HOSTILE} is broken (down)." in page["commonAnnotations"]["description"]
