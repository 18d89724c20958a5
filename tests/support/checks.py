"""Scripts that check one service each and report only changes, and a daemon that hears them."""

import json
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tests.support.daemon import DaemonProcess
from tests.support.site import Client

SERVICES = ("billing", "mail", "shop", "wiki", *(f"service{number}" for number in range(200)))
TOKEN = "operator-token"
CHECKS = {
    "version": 1,
    "components": [{"id": name} for name in SERVICES],
    "probes": [{"id": name, "path": [name], "valid_for_s": "forever"} for name in SERVICES],
}
# libfaketime, which another test uses, slows a daemon's threads so much that it misses heartbeats.
_WITH_A_STEPPED_CLOCK = """
import pathlib, runpy, sys, time
real, step = time.time, pathlib.Path(sys.argv.pop(1))
time.time = lambda: real() + float(step.read_text())
runpy.run_module("faultd", run_name="__main__")
"""


class Checks(Client):
    def __init__(self, url):
        super().__init__(url, "faultd/events")

    @property
    def events(self):
        return [json.loads(message.payload) for message in self.messages]

    def report(self, service, *, ok):
        self.publish("faultd/results/cron", {"probe": service, "ok": ok})


class Replica(DaemonProcess):
    """Its state is where it is by default."""

    def __init__(self, folder, broker, *urls, **settings):
        folder.mkdir(exist_ok=True)
        self._offset_file, self.token_file = folder / "offset", folder / "token"
        self.token_file.write_text(TOKEN)
        self.set_clock(0)
        usual = {"notify": urls, "operator_token_file": self.token_file, "blind_after_s": 3600}
        super().__init__(folder, CHECKS, broker, **usual | settings)
        self.command[:3] = [sys.executable, "-c", _WITH_A_STEPPED_CLOCK, str(self._offset_file)]

    def set_clock(self, step_s):
        (draft := self._offset_file.with_suffix(".new")).write_text(f"{step_s:+}")
        draft.replace(self._offset_file)

    def api(self, route, body=None, method=None):
        """A refusal has its status under `status`."""
        data, headers = body and json.dumps(body).encode(), {"Authorization": f"Bearer {TOKEN}"}
        request = Request(f"{self.url}/api/v1/{route}", data, headers, method=method)
        try:
            with urlopen(request, timeout=30) as reply:
                return json.load(reply)
        except HTTPError as refusal:
            with refusal:
                return json.load(refusal) | {"status": refusal.code}

    def history(self):
        keys = ("id", "component", "started", "closed", "reason", "acknowledged")
        return sorted(tuple(each[k] for k in keys) for each in self.api("incidents")["incidents"])

    def troubles(self):
        return {each["kind"]: each["description"] for each in self.api("status")["troubles"]}
