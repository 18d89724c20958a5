"""Time and memory of `faultd import` on a large OSPF or IS-IS network, alone and with more.

Each import is the whole command in a new process. The last rows compare the editing of a file in
`--update` with ruamel.yaml's round trip of it.
"""

import argparse
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from ipaddress import IPv4Address
from pathlib import Path

import networkx as nx
from ruamel.yaml import YAML

from benchmarks.report import print_table
from faultd.formats.documents import read_document
from faultd.formats.editing import edited
from tests.support import isis_databases
from tests.support.ospf_databases import Area, cisco, frr, frr_json, junos

ISIS_FORMS = {
    "frr": "FRR",
    "ios": "IOS",
    "xr": "IOS XR",
    "nxos": "NX-OS",
    "eos": "EOS",
    "junos": "Junos",
}


def router_id(number):
    return str(IPv4Address("10.255.0.1") + number)


def write_sources(folder, routers):
    """Preferential attachment, with three links a router. One link in ten is a transit network."""
    rng, area = random.Random(1), Area().loopbacks(*map(router_id, range(routers)))
    neighbours, level = defaultdict(dict), isis_databases.Level()
    for number in range(routers):
        level.router(f"r{number}", router_id(number), f"2001:db8::{number + 1:x}")
    for number, ends in enumerate(nx.barabasi_albert_graph(routers, 3, seed=1).edges):
        first = IPv4Address("10.0.0.1") + 4 * number
        sides = [(router_id(e), f"{first + i}/30", rng.randint(1, 99)) for i, e in enumerate(ends)]
        (area.link if number % 10 else area.lan)(*sides)
        named = [(f"r{end}", *side[1:]) for end, side in zip(ends, sides, strict=True)]
        (level.link if number % 10 else level.lan)(*named)
        for near, far in (ends, ends[::-1]):
            neighbours[near][f"Ethernet{far}"] = [{"hostname": f"r{far}", "port": f"Et{near}"}]
    for form in (cisco, frr, frr_json, junos):
        (folder / form.__name__).write_text(form(area))
    for form in isis_databases.FORMS:
        (folder / f"isis-{form.__name__}").write_text(form(level))
    for router, found in neighbours.items():
        (folder / f"r{router}.json").write_text(json.dumps(found))
    rows = (f"r{number},{router_id(number)}\n" for number in range(routers))
    (folder / "names.csv").write_text("node,address\n" + "".join(rows))


def run_import(folder, words, output):
    """CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "faultd", "import", *words]
    with (folder / output).open("w") as out, (folder / "notes").open("w") as notes:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=notes)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "notes").read_text())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def edit_by_splicing(text):
    old = read_document(text, "").data
    new = old | {"links": [link | {"prior": 2} for link in old["links"]]}
    return edited(text, "", old, new)


def edit_by_round_trip(text):
    yaml, out = YAML(), io.StringIO()
    document = yaml.load(text)
    for link in document["links"]:
        link["prior"] = 2
    yaml.dump(document, out)
    return out.getvalue()


def cpu_seconds(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--routers", type=int, default=2000)
    routers = parser.parse_args().routers
    others = ["names.csv", *(f"r{number}.json" for number in range(routers))]
    cases = {
        "Cisco": ["cisco"],
        "FRR": ["frr"],
        "FRR, JSON": ["frr_json"],
        "Junos": ["junos"],
        **{f"IS-IS, {name}": [f"isis-{form}"] for form, name in ISIS_FORMS.items()},
        "Cisco, `--agents 10`": ["cisco", "--agents", "10"],
        "Cisco, names, and each router's LLDP": ["cisco", *others],
        "The same as an `--update` of the first": ["--update", "0.yaml", "cisco", *others],
    }
    with tempfile.TemporaryDirectory() as name:
        write_sources(folder := Path(name), routers)
        rows = []
        for number, (case, words) in enumerate(cases.items()):
            cpu_s, peak_mb = run_import(folder, words, f"{number}.yaml")
            links = len(read_document((folder / f"{number}.yaml").read_text(), "").data["links"])
            rows.append([case, f"{links:,}", f"{cpu_s:.1f}", f"{peak_mb:.0f}"])
        print_table(["Input", "Links", "CPU, s", "Peak, MB"], rows)
        text = (folder / "0.yaml").read_text()
    editors = {"faultd": edit_by_splicing, "ruamel.yaml": edit_by_round_trip}
    rows = [[name, f"{cpu_seconds(edit, text):.1f}"] for name, edit in editors.items()]
    print_table(["Adding a key to every link", "CPU, s"], rows)


if __name__ == "__main__":
    main()
