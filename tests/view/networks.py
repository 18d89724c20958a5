"""The topologies that these tests show."""

from dataclasses import replace
from pathlib import Path

from faultd.core.incidents.incident import Incident
from faultd.topology.build import topology_from
from tests.support.networks import geant_document

ROOT = Path(__file__).resolve().parents[2]
GEANT_FILE = ROOT / "topologies/geant.yaml"
BUSY_LINK = "DE--NL"  # over 50 of GEANT's probes cross it
HOSTILE = '<img src=x onerror="alert(1)">\\"}\n\x1b[2J&a=b#%41/../São'


def geant():
    """With routes that never move."""
    return topology_from(geant_document())


def ring(**states):
    """Five nodes with an agent each, a spur that cannot be told from its link, and a link that
    no probe crosses. `states` gives links such as `ab` their planned work."""
    links = [
        {"ends": list(ends), "cost": 10 + number, "state": states.get(ends, "active")}
        for number, ends in enumerate(["ab", "bc", "cd", "de", "ae", "bd", "ef"])
    ]
    links[0]["labels"] = {"team": "optical"}
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": node} for node in "abcdef"],
            "links": [*links, {"ends": ["a", "c"], "cost": 999}],
            "agents": [{"id": node, "node": node} for node in "abcde"],
        }
    )


def hostile(*, graph):
    """A component, its kind, its label and its probes are all named to break out of their text."""
    probes = [{"id": f"{HOSTILE}{n}", "agent": "<a>", "path": [HOSTILE]} for n in range(4)]
    component = {"id": HOSTILE, "labels": {HOSTILE: HOSTILE}}
    if graph:
        other = {"id": "<b>other</b>", "probe": False}
        parts = {"nodes": [component, other], "links": [{"ends": [HOSTILE, other["id"]]}]}
    else:
        parts = {"components": [component | {"kind": "<i>kind</i>"}]}
    return topology_from({"version": 1, "probes": probes, **parts})


def fault(component="a--b", **changes):
    """An open incident on a link that is down."""
    plain = Incident("f1", component, "link", (), 0.999, "down", 7, 1000.0, 1003.0, ())
    return replace(plain, **changes)
