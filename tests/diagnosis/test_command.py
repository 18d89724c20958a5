"""`faultd diagnose`"""

import json

import numpy as np
import pytest

from faultd.cli.main import main
from tests.diagnosis.cases import TOPOLOGIES

TOPOLOGY = """
version: 1
components: [{id: dns}, {id: web}, {id: disk}, {id: old, state: maintenance}]
probes:
  - {id: shop, path: [dns, web, disk]}
  - {id: admin, path: [dns, web, disk]}
  - {id: resolve, path: [dns]}
  - {id: resolve-again, path: [dns]}
  - {id: legacy, path: [dns, old]}
"""


@pytest.fixture
def diagnose(tmp_path, capsys):
    def run(results, *flags, topology=TOPOLOGY):
        (tmp_path / "topology.yaml").write_text(topology)
        (tmp_path / "results.txt").write_text(results)
        paths = [str(tmp_path / name) for name in ("topology.yaml", "results.txt")]
        return main(["diagnose", *paths, *flags]), *capsys.readouterr()

    return run


def lines(**verdicts):
    return "\n".join(json.dumps({"probe": probe, "ok": ok}) for probe, ok in verdicts.items())


def test_the_report_as_json(diagnose):
    code, out, _ = diagnose(lines(shop=False, admin=False, resolve=True, legacy=False), "--json")
    report = json.loads(out)
    (fault,) = report["faults"]
    assert (code, fault["component"], fault["alternatives"]) == (0, "disk", ["web"])
    assert fault["probability"] > 0.9
    ranked = [(suspect["component"], suspect["rank"]) for suspect in report["suspects"]]
    assert ranked == [("web", 2), ("disk", 2), ("dns", 3)]
    assert report["suspects"][2]["passing"] == ["resolve"]
    assert report["next_probe"] == report["suspects"][2]["settling_probe"] == "resolve-again"
    assert (report["excused_probes"], report["unexplained_probes"]) == (["legacy"], [])


def test_the_report_as_text_from_a_spreadsheet(diagnose):
    _, out, _ = diagnose("Probe;OK\r\nshop;FALSE\r\nadmin;FALSE\r\nresolve;TRUE\r\n")
    assert out.startswith("2 probes failing, 1 passing, 2 without a verdict.\nFault (9")
    assert "): disk, or else web\n" in out and "Probe to run next: resolve-again" in out


def test_measurements_go_through_the_detector(diagnose):
    rows = [
        f"{probe},5,{0 if second >= 40 and probe in ('shop', 'admin') else 5},10.{second % 3}"
        for second in range(45)
        for probe in ("shop", "admin", "resolve", "resolve-again")
    ]
    _, out, _ = diagnose("\n".join(["probe,sent,received,rtt_ms", *rows]), "--json")
    assert [fault["component"] for fault in json.loads(out)["faults"]] == ["disk"]


def test_all_is_well(diagnose):
    assert diagnose(lines(shop=True))[1].endswith("No fault.\n")


def test_an_unknown_probe_is_refused_with_the_nearest_name(diagnose):
    code, out, error = diagnose(lines(shoop=False))
    assert (code, out) == (2, "")
    assert "results.txt" in error and "no probe 'shoop'; did you mean 'shop'?" in error


def test_names_stay_text_in_a_terminal(diagnose):
    topology = 'version: 1\nprobes: [{id: p, path: ["a\\u202eb"]}]'
    _, out, error = diagnose(lines(p=False), topology=topology)
    assert "\u202e" not in out + error and "a\\u202eb" in out + error


def test_the_example_in_the_manual(diagnose):
    manual = (TOPOLOGIES.parent / "docs" / "diagnosis.md").read_text()
    results = manual.split("<<'END'\n")[1].split("END\n")[0]
    _, out, _ = diagnose(results, topology=(TOPOLOGIES / "services.yaml").read_text())
    assert out in manual


def test_a_probe_is_judged_by_the_model_that_it_names(diagnose, tmp_path):
    def readings(volts):
        return "\n".join(json.dumps({"probe": "psu", "metrics": {"volts": v}}) for v in volts)

    healthy = np.random.default_rng(1).normal(48, 0.1, 1000).tolist()
    (tmp_path / "healthy.jsonl").write_text(readings(healthy))
    model = tmp_path / "power.json"
    assert main(["train", f"{tmp_path}/healthy.jsonl", "--period", "60", "-o", str(model)]) == 0
    topology = (
        "{version: 1, components: [{id: rack}], probes: [{id: psu, path: [rack], model: dc}]}"
    )
    sag = readings(healthy[:60] + [40] * 10)

    assert "Fault (" in diagnose(sag, f"--model=dc={model}", topology=topology)[1]
    _, out, errors = diagnose(sag, topology=topology)
    assert "Fault (" not in out
    assert "--model dc=FILE" in errors
    code, _, errors = diagnose(sag, f"--model=ac={model}", topology=topology)
    assert (code, "no probe names the model 'ac'" in errors) == (2, True)
