"""The getting-started page runs as written, and the manual's links lead somewhere."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.support.processes import Process, free_port, program, wait_until

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# Stands for a reader who asks again until the answer is the one that the page promises.
SOON = """
soon() {
  for _ in $(seq 100); do
    faultd status > status.txt || true
    if [[ "$(head -n 1 status.txt)" == ${1//.../*} ]]; then return; fi
    sleep 0.3
  done
  cat status.txt; return 1
}
"""


def shell_blocks(heading):
    sections = re.split("^## ", (ROOT / "docs/getting-started.md").read_text(), flags=re.MULTILINE)
    [section] = [text for text in sections if text.startswith(f"{heading}\n")]
    return [code for language, code in FENCED.findall(section) if language == "sh"]


def on_ports(code, http_port, broker_port):
    listen = f"--listen 127.0.0.1:{http_port}"
    return (
        code.replace(":21469", f":{http_port}")
        .replace("faultd demo", f"faultd demo {listen}")
        .replace("faultd run", f"faultd run {listen} --embedded-broker-port {broker_port}")
        .replace("mosquitto_pub", f"mosquitto_pub -p {broker_port}")
    )


JOBS = {
    "ospf": ["From an OSPF database", "Real probes"],
    "is-is": ["From an IS-IS database"],
    "fabric": ["A BGP fabric"],
    "branches": ["Branches and SaaS"],
    "scripts": ["Checks in shell scripts"],
}


@pytest.mark.parametrize("job", JOBS)
def test_a_job_leads_to_a_topology_or_to_a_fault_and_its_repair(job, tmp_path):
    bash, curl = program("bash"), program("curl")
    program("mosquitto_pub")
    ports = free_port(), free_port()
    url = f"http://127.0.0.1:{ports[0]}"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "FAULTD_URL": url}}
    ready = [curl, "-fso", os.devnull, f"{url}/-/ready"]
    blocks = [on_ports(code, *ports) for heading in JOBS[job] for code in shell_blocks(heading)]
    assert "".join(blocks).count("# soon: ") >= 2 or "faultd check" in blocks[-1]
    with contextlib.ExitStack() as running:
        for code in blocks:
            if "# keeps running" in code:
                command = [bash, "-c", f"exec {code}"]
                running.enter_context(Process(command, tmp_path / "log", **options))
                wait_until(lambda: subprocess.call(ready) == 0, "ready daemon")
                continue
            script = SOON + re.sub(r"faultd status +# soon: (.*)", r"soon '\1'", code)
            done = subprocess.run(
                [bash, "-ec", script], capture_output=True, text=True, timeout=600, **options
            )
            assert done.returncode == 0, code + done.stdout + done.stderr


def test_every_command_of_the_page_belongs_to_a_job():
    page = (ROOT / "docs/getting-started.md").read_text()
    tested = [code for job in JOBS.values() for heading in job for code in shell_blocks(heading)]
    assert sorted(tested) == sorted(code for _, code in FENCED.findall(page))


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)", FENCED.sub("", page.read_text()))
    assert [link for link in links if not resolves(page, link)] == []
