"""Real Prometheus, snmp_exporter with snmpd, and node_exporter, on a namespace's loopback.

Its one cable, swp1 to swp2, is read by both exporters: as router `a` by SNMP, and as `b`.
"""

import asyncio
import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from faultd.inputs.interfaces.client import PollError, Prometheus
from faultd.inputs.interfaces.queries import Queries, read_poll
from tests.lab.namespaces import Namespace, forwarded, why_not_possible
from tests.support.browser import chromium
from tests.support.daemon import DaemonProcess
from tests.support.processes import Process, faultd, program, wait_until
from tests.support.receiver import Webhook

IF_ENTRY, IF_NAME = "1.3.6.1.2.1.2.2.1", "1.3.6.1.2.1.31.1.1.1.1"
LOOKUPS = [
    {"labels": ["ifIndex"], "labelname": name, "oid": oid, "type": "DisplayString"}
    for name, oid in (("ifDescr", f"{IF_ENTRY}.2"), ("ifName", IF_NAME))
]
COLUMNS = ("ifAdminStatus", 7, "gauge"), ("ifOperStatus", 8, "gauge"), ("ifInErrors", 14, "counter")
IF_MIB = {
    "walk": [IF_ENTRY, IF_NAME],
    "get": ["1.3.6.1.2.1.1.5.0"],
    "metrics": [
        {"name": "sysName", "oid": "1.3.6.1.2.1.1.5", "type": "DisplayString"},
        *(
            {"name": name, "oid": f"{IF_ENTRY}.{column}", "type": kind, "lookups": LOOKUPS}
            | {"indexes": [{"labelname": "ifIndex", "type": "gauge"}]}
            for name, column, kind in COLUMNS
        ),
    ],
}
SCRAPES = [
    {
        "job_name": "snmp",
        "metrics_path": "/snmp",
        "params": {"module": ["if_mib"], "target": ["127.0.0.1"]},
        # As in the exporter's README, the instance is the management address.
        "static_configs": [{"targets": ["127.0.0.1:9116"], "labels": {"instance": "192.0.2.200"}}],
    },
    {
        "job_name": "node",
        "static_configs": [{"targets": ["127.0.0.1:9100"], "labels": {"instance": "b.lab:9100"}}],
    },
]
TOPOLOGY = {
    "version": 1,
    "nodes": [{"id": "a", "address": "192.0.2.1"}, {"id": "b", "address": "192.0.2.2"}],
    "links": [{"id": "cable", "ends": ["a", "b"], "ports": ["swp1", "swp1"]}],
    "agents": [{"id": "at-a", "node": "a"}],
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if reason := why_not_possible():
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("exporters")
    settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": SCRAPES}
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    (folder / "snmp.yml").write_text(json.dumps({"if_mib": IF_MIB}))
    (folder / "snmpd.conf").write_text("rocommunity public 127.0.0.1\nsysName a.example.net\n")
    commands = {
        "snmpd": ["-f", "-Lo", "-C", "-c", "snmpd.conf", f"--persistentDir={folder}", "127.0.0.1"],
        "prometheus-snmp-exporter": ["--config.file=snmp.yml", "--web.listen-address=:9116"],
        "prometheus-node-exporter": [
            "--collector.disable-defaults",
            *(f"--collector.{name}" for name in ("netclass", "netdev", "uname", "textfile")),
            f"--collector.textfile.directory={folder}",
        ],
        "prometheus": ["--config.file=prometheus.yml", f"--storage.tsdb.path={folder}/series"],
    }
    with ExitStack() as stack:
        space = stack.enter_context(Namespace("ports"))
        space.ip("link add swp1 type veth peer name swp2", "link set swp1 up", "link set swp2 up")
        processes = {
            name: stack.enter_context(
                Process(space.command(program(name), *flags), folder / f"{name}.log", cwd=folder)
            )
            for name, flags in commands.items()
        }
        url = f"http://127.0.0.1:{stack.enter_context(forwarded(space, '127.0.0.1', 9090))}"
        yield SimpleNamespace(space=space, url=url, folder=folder, processes=processes)


def poll(site):
    try:
        answers = asyncio.run(Prometheus(site.url).ask(30))
    except PollError:
        return None
    return read_poll(answers, {"a.example.net": "a", "b.lab": "b"}.get)


def port(site, node, name):
    polled = poll(site)
    return (
        next((p for p in polled.ports if (p.node, p.port) == (node, name)), None)
        if polled
        else None
    )


def wait_for(site, **states):
    def shown(node, name):
        found = port(site, node, name)
        return found and ("up" if found.up else "shut" if found.admin_down else "down")

    def all_hold():
        return all(shown(node, name) == state for node in "ab" for name, state in states.items())

    wait_until(all_hold, f"ports {states}")


def export(site, text):
    """Through the real exporter, what no virtual port can be made to do."""
    (site.folder / "draft").write_text(text)
    (site.folder / "draft").replace(site.folder / "more.prom")


def test_both_exporters_tell_up_from_down_from_shut(site):
    wait_for(site, swp1="up", swp2="up", lo="up")  # whose operstate is "unknown"
    site.space.ip("link set swp2 down")
    wait_for(site, swp1="down", swp2="shut")
    site.space.ip("link set swp2 up")
    wait_for(site, swp1="up", swp2="up")
    assert {each.errors_per_s for each in poll(site).ports} == {0}


def test_a_counters_reset_is_no_error_and_its_rise_is(site):
    def count(errors):
        states = 'ifOperStatus{ifName="Gi1"} 1\nifOperStatus{ifName="Gi2"} 5\n'
        export(site, f'{states}ifInErrors{{ifName="Gi1"}} {errors}\n')
        raw = Prometheus(site.url, queries=Queries(errors='ifInErrors{ifName="Gi1"}'))
        seen = f'"{errors}"]'.encode()
        wait_until(lambda: seen in asyncio.run(raw.ask(30))["errors"], f"scrape of {errors}")

    wait_for(site, swp1="up")
    count(4_000_000_000)
    count(0)
    assert port(site, "b", "Gi1").errors_per_s == 0
    assert port(site, "b", "Gi2") is None  # it is dormant
    count(500)
    assert 1 < port(site, "b", "Gi1").errors_per_s < 1000
    export(site, "")


def test_a_wrong_query_is_refused_in_prometheuss_words(site):
    wait_for(site, swp1="up")
    with pytest.raises(PollError, match=r"refused the `shut` query: .*parse error"):
        asyncio.run(Prometheus(site.url, queries=Queries(shut="ifAdminStatus ==")).ask(30))


def test_what_was_scraped_minutes_ago_is_stale(site):
    wait_for(site, swp1="up")
    # Prometheus goes on giving a sample for five minutes.
    polled = poll(SimpleNamespace(url=f"{site.url}/graph?time={time.time() + 200}"))
    assert polled == ([], ["a", "b"])


def test_the_daemon_names_a_link_by_its_port_and_says_when_prometheus_is_gone(site, tmp_path):
    def shown_everywhere(words):
        expect(page.locator("main")).to_contain_text(words, timeout=60_000)
        assert words in faultd("status", "--url", daemon.url).stdout

    def has_errors():
        export(site, f'ifInErrors{{ifName="swp1"}} {int(time.monotonic() * 1000)}\n')
        return port(site, "b", "swp1").errors_per_s > 1

    wait_for(site, swp1="up")
    wait_until(has_errors, "errors")
    url, webhook = site.url.replace("//", "//reader:hunter2@"), Webhook()
    settings = {"prometheus_url": url, "prometheus_interval_s": 1, "notify": webhook.url}
    with webhook, DaemonProcess(tmp_path, TOPOLOGY, **settings) as daemon, chromium() as browser:
        daemon.wait_for_total("faultd_port_poll_duration_seconds_count", 3)
        assert daemon.total("faultd_port_poll_state", state="ok") == 1
        assert (daemon.total("faultd_port_poll_links"), daemon.faults()) == (1, [])
        page = browser.new_page()
        page.goto(daemon.url)

        site.space.ip("link set swp2 down")
        daemon.wait_for_faults("cable")
        shown_everywhere("b swp1 has ")
        daemon.wait(lambda: "input errors a second" in str(webhook.messages), "message")
        site.space.ip("link set swp2 up")
        daemon.wait_for_faults()

        site.processes["prometheus"].kill()
        daemon.wait_for_total("faultd_port_poll_state", 1, state="down")
        shown_everywhere(f"Prometheus at {site.url} is not usable")
        assert daemon.faults() == []
        assert "hunter2" not in daemon.log + daemon.get("/metrics") + daemon.get("/api/v1/status")
