"""The files in deploy/: by their programs' own checkers, and against each other."""

import json
import re
import subprocess
from itertools import product

import pytest
import yaml

from tests.support.processes import faultd, program
from tests.support.prometheus import DEPLOY
from tests.view.networks import ROOT


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


@pytest.mark.parametrize(
    "command",
    [
        "promtool check config prometheus/prometheus.yml",
        "promtool test rules prometheus/faults.test.yml prometheus/health.test.yml",
        "amtool check-config alertmanager/alertmanager.yml",
    ],
)
def test_the_programs_accept_their_files(command):
    name, *words = command.split()
    done = subprocess.run([program(name), *words], cwd=DEPLOY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_rule_test_and_a_runbook_section():
    (group,) = read("prometheus/faultd.rules.yml")["groups"]
    alerts = [rule for rule in group["rules"] if "alert" in rule]
    tested = {
        case["alertname"]
        for path in DEPLOY.glob("prometheus/*.test.yml")
        for test in read(path)["tests"]
        for case in test.get("alert_rule_test", [])
        if case["exp_alerts"]
    }
    sections = re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert {rule["alert"] for rule in alerts} == tested == set(sections)
    for rule in alerts:
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"


def test_the_dashboard_has_distinct_panels_that_fill_the_grid():
    panels = json.loads((DEPLOY / "grafana/dashboards/faultd.json").read_text())["panels"]
    boxes = [panel["gridPos"] for panel in panels]
    cells = [
        cell
        for box in boxes
        for cell in product(
            range(box["y"], box["y"] + box["h"]), range(box["x"], box["x"] + box["w"])
        )
    ]
    assert sorted(cells) == list(product(range(max(cells)[0] + 1), range(24)))
    assert len({panel["id"] for panel in panels}) == len(panels)


def test_no_tile_is_green_without_data():
    """Grafana gives a missing value the colour of the first threshold."""
    panels = json.loads((DEPLOY / "grafana/dashboards/faultd.json").read_text())["panels"]
    looks = [panel["fieldConfig"]["defaults"] for panel in panels if panel["type"] == "stat"]
    assert {look["thresholds"]["steps"][0]["color"] for look in looks} == {"gray", "red"}
    assert all(look["noValue"] for look in looks)


def test_compose_mounts_what_its_programs_are_told_to_read():
    services = read("compose.yaml")["services"]
    binds = [v for s in services.values() for v in s.get("volumes", []) if str(v).startswith("./")]
    folders = {target: DEPLOY / source for source, target, _ in (v.split(":") for v in binds)}
    (provider,) = read("grafana/provisioning/dashboards/faultd.yml")["providers"]
    wanted = [
        provider["options"]["path"],
        services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"],
        *(
            services[name]["command"][0].partition("=")[2]
            for name in ("prometheus", "alertmanager")
        ),
    ]
    for path in wanted:
        (target,) = [target for target in folders if path.startswith(target)]
        assert (folders[target] / path.removeprefix(target).lstrip("/")).exists()


@pytest.mark.parametrize("service", ["faultd", "agent"])
def test_compose_gives_faultd_only_flags_that_it_has(service):
    command, *flags = read("compose.yaml")["services"][service]["command"]
    known = re.findall(r"--[\w-]+", faultd(command, "--help").stdout)
    assert {flag.partition("=")[0] for flag in flags} <= set(known)


def test_the_containerfile_copies_all_that_the_package_is_built_from():
    lines = re.findall(r"^COPY (?!--)(.+) \S+$", (DEPLOY / "Containerfile").read_text(), re.M)
    copied = set(" ".join(lines).split())
    needed = {path.resolve().relative_to(ROOT).parts[0] for path in ROOT.glob("faultd/**/*")}
    admitted = re.findall(r"^!(.+)$", (DEPLOY / "Containerfile.dockerignore").read_text(), re.M)
    assert needed | {"pyproject.toml", "README.md"} <= copied == set(admitted)
