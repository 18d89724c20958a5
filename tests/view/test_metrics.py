import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from faultd.core.detection.samples import Verdict
from faultd.core.probing.rations import Ration
from faultd.core.routing.findings import BypassedLink, Routing
from faultd.protocol.events import Direction, LossRate
from faultd.service.metrics.series import render_metrics, users_labels
from tests.support.processes import program
from tests.support.served import Served
from tests.support.timeline import Timeline
from tests.view.networks import BUSY_LINK, HOSTILE, fault, hostile, ring


def samples(text, name):
    families = text_string_to_metric_families(text)
    return [(s.labels, s.value) for family in families for s in family.samples if s.name == name]


def scrape(served):
    return served.request("/metrics")[2]


def promtool_remarks(text):
    command = [program("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_fault_is_one_series_with_its_details_beside_it(incident):
    text, (fault,) = scrape(incident), incident.timeline.snapshot.faults
    named = {"component": BUSY_LINK}
    assert samples(text, "faultd_fault") == [(named | {"kind": "link"}, 1)]
    assert samples(text, "faultd_fault_symptom") == [(named | {"symptom": "down"}, 1)]
    assert samples(text, "faultd_fault_failing_probes") == [(named, fault.failing_probes)]
    assert samples(text, "faultd_suspect_rank")[0] == (named | {"kind": "link"}, 1)
    ((_, started),) = samples(text, "faultd_fault_start_time_seconds")
    assert started == pytest.approx(fault.started_unix_s, abs=1e-3)
    assert promtool_remarks(text) == (0, "")


def test_alternatives_and_labels_are_published_and_leave_with_the_fault():
    with Served(ring()) as served:
        served.break_component("f")
        served.break_component("a--b")
        text = scrape(served)
        alternative = {"component": "e--f", "alternative": "f"}
        assert samples(text, "faultd_fault_alternative_info") == [(alternative, 1)]
        labelled = {"component": "a--b", "label_team": "optical"}
        assert (labelled, 1) in samples(text, "faultd_component_info")
        served.repair("f")
        served.repair("a--b")
        assert "\nfaultd_fault" not in scrape(served)


def test_a_grey_fault_has_its_rate_direction_and_class(incident):
    grey = fault(
        symptom="loss",
        loss=LossRate(0.005, 0.003, 0.008),
        direction=Direction("b", "a"),
        probe_class="large",
        largest_packet_bytes=1400,
    )
    snapshot = replace(incident.timeline.snapshot, faults=(grey, fault("c--d", flapping=True)))
    text, named = render_metrics(snapshot, 0).decode(), {"component": "a--b"}
    assert samples(text, "faultd_fault_loss_ratio") == [(named, 0.005)]
    one_way = named | {"source": "b", "target": "a"}
    assert samples(text, "faultd_fault_direction_info") == [(one_way, 1)]
    assert samples(text, "faultd_fault_class_info") == [(named | {"probes": "large"}, 1)]
    assert samples(text, "faultd_fault_largest_packet_bytes") == [(named, 1400)]
    assert samples(text, "faultd_fault_flapping") == [(named, 0), ({"component": "c--d"}, 1)]
    assert promtool_remarks(text) == (0, "")


def test_unlisted_and_unwatched_links_and_rate_limits():
    routing = Routing(True, unlisted=("unlisted:a--f",), unwatched=("a--b", "b--c"))
    snapshot = replace(Timeline(ring()).snapshot, routing=routing, rationing=(Ration("b", 2.5),))
    text = render_metrics(snapshot, 0).decode()
    assert samples(text, "faultd_unlisted_info") == [({"component": "unlisted:a--f"}, 1)]
    assert samples(text, "faultd_links_unwatched") == [({}, 2)]
    assert samples(text, "faultd_ping_budget_per_second") == [({"component": "b"}, 2.5)]


def test_a_bypassed_link_is_in_doubt_unless_something_accounts_for_it():
    healths = {"a--b": "unknown", "b--c": "working", "b--d": "unknown", "e--f": "unknown"}
    routing = Routing(True, tuple(BypassedLink(link, 0, how) for link, how in healths.items()))
    calm = Timeline(ring(bd="drained")).snapshot
    text = render_metrics(replace(calm, routing=routing, faults=(fault("f"),)), 0).decode()
    assert samples(text, "faultd_bypassed") == [({"component": link}, 1) for link in healths]
    assert samples(text, "faultd_bypassed_unknown") == [({"component": "a--b"}, 1)]
    labelled = {"component": "a--b", "label_team": "optical"}
    assert (labelled, 1) in samples(text, "faultd_component_info")


def test_planned_work_raises_no_fault_and_hides_none():
    with Served(ring(ab="maintenance")) as served:
        served.network.break_component("a--b")
        served.run(20)
        assert samples(scrape(served), "faultd_fault") == []
        assert samples(scrape(served), "faultd_probes_unexplained") == [({}, 0)]
        served.break_component("c--d")
        assert samples(scrape(served), "faultd_fault") == [
            ({"component": "c--d", "kind": "link"}, 1)
        ]


def test_times_are_seconds_and_unknown_probes_are_absent(incident):
    snapshot = incident.timeline.snapshot
    verdict = np.zeros_like(snapshot.probes.verdict)
    verdict[3] = Verdict.HEALTHY
    columns = replace(snapshot.probes, verdict=verdict, rtt_ms=np.full(len(verdict), 12.5))
    text = render_metrics(replace(snapshot, probes=columns), 5000).decode()
    probe = snapshot.topology.probes[3]
    labels = {"probe": probe.id, "agent": probe.agent}
    assert samples(text, "faultd_probe_failing") == [(labels, 0)]
    assert samples(text, "faultd_probe_rtt_seconds") == [(labels, 0.0125)]


@pytest.mark.parametrize("cap", [0, 7, 70, 150, 400, 5000])
def test_the_cap_holds_and_keeps_failing_probes(incident, cap):
    snapshot = incident.timeline.snapshot
    text = render_metrics(snapshot, cap).decode()
    verdicts = [value for _, value in samples(text, "faultd_probe_failing")]
    assert text.count("\nfaultd_probe_") <= cap
    assert sum(verdicts) == min(cap, (snapshot.probes.verdict == Verdict.FAILING).sum())
    omitted = np.count_nonzero(snapshot.probes.verdict) - len(verdicts)
    assert samples(text, "faultd_probes_omitted") == [({}, omitted)]


def test_hostile_ids_stay_text():
    with Served(hostile(graph=False)) as served:
        served.break_component(HOSTILE)
        text = scrape(served)
    assert samples(text, "faultd_fault") == [({"component": HOSTILE, "kind": "<i>kind</i>"}, 1)]
    assert promtool_remarks(text) == (0, "")


@given(st.dictionaries(st.text(max_size=4), st.text(), max_size=6))
def test_any_keys_become_valid_label_names(labels):
    named = users_labels(labels)
    assert sorted(named.values()) == sorted(labels.values())
    assert all(name.isascii() and name.isidentifier() for name in named)


def test_a_valid_key_keeps_its_name():
    named = users_labels({"on-call": "x", "onCall": "y", "on_call": "z"})
    assert named == {"label_on_call": "z", "label_on_call_2": "x", "label_on_call_3": "y"}


def test_health_and_readiness():
    with Served(ring()) as served:
        assert [served.request(path)[0] for path in ("/-/healthy", "/-/ready")] == [200, 200]
        served.lose_broker()
        assert [served.request(path)[0] for path in ("/-/healthy", "/-/ready")] == [200, 503]
        assert samples(scrape(served), "faultd_mqtt_connected") == [({}, 0)]
