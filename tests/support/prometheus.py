"""Prometheus, Alertmanager and a webhook on loopback, set up from the files in deploy/."""

import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from tests.support.processes import Process, free_port, program, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        self.bodies = bodies = []

        class Receiver(BaseHTTPRequestHandler):
            def do_POST(self):
                bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Receiver)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Alerting:
    """Scrapes the targets (HOST:PORT). Only addresses and intervals differ from deploy/."""

    def __init__(self, folder, targets):
        self.folder, self.targets = folder / "alerting", list(targets)
        self.address, self._alertmanager_address = (f"127.0.0.1:{free_port()}" for _ in range(2))

    def __enter__(self):
        self.folder.mkdir()
        with ExitStack() as stack:
            self._webhook = stack.enter_context(Webhook())
            stack.enter_context(self._alertmanager())
            self.prometheus = stack.enter_context(self._prometheus())
            for address in (self._alertmanager_address, self.address):
                url = f"http://{address}/-/ready"
                wait_until(lambda url=url: urlopen(url, timeout=5).read(), f"answer from {url}")
            wait_until(lambda: self._api("alertmanagers")["activeAlertmanagers"], "Alertmanager")
            wait_until(lambda: len(self.query("up")) == len(self.targets), "first scrape")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def notifications(self, alert_name):
        """The bodies that the webhook got, oldest first: `status`, `commonLabels`, `alerts`..."""
        bodies = list(self._webhook.bodies)
        return [body for body in bodies if body["groupLabels"]["alertname"] == alert_name]

    def query(self, expression):
        """A list of (labels, value)."""
        found = self._api("query", query=expression)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def wait_for_evaluations(self, count):
        """Give a wrong notification its chance to be sent. The rules run once a second."""
        times = set()

        def enough():
            (group,) = self._api("rules")["groups"]
            assert not [rule for rule in group["rules"] if rule.get("lastError")]
            times.add(group["lastEvaluation"])
            return len(times) > count

        wait_until(enough, f"{count} evaluations of the rules", 60 + count)

    def _api(self, route, **parameters):
        url = f"http://{self.address}/api/v1/{route}?{urlencode(parameters)}"
        with urlopen(url, timeout=30) as reply:
            return json.load(reply)["data"]

    def _alertmanager(self):
        config = yaml.safe_load((DEPLOY / "alertmanager/alertmanager.yml").read_text())
        config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
        for receiver in config["receivers"]:
            receiver["webhook_configs"][0]["url"] = f"http://127.0.0.1:{self._webhook.server_port}/"
        return self._process(
            "prometheus-alertmanager",
            config,
            f"--web.listen-address={self._alertmanager_address}",
            f"--storage.path={self.folder / 'silences'}",
            "--cluster.listen-address=",
        )

    def _prometheus(self):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        (alertmanagers,) = config["alerting"]["alertmanagers"]
        alertmanagers["static_configs"] = [{"targets": [self._alertmanager_address]}]
        config["scrape_configs"][0]["static_configs"] = [{"targets": self.targets}]
        return self._process(
            "prometheus",
            config,
            f"--web.listen-address={self.address}",
            f"--storage.tsdb.path={self.folder / 'series'}",
        )

    def _process(self, name, config, *flags):
        path = self.folder / f"{name}.yml"
        path.write_text(yaml.safe_dump(config))
        return Process([program(name), f"--config.file={path}", *flags], path.with_suffix(".log"))
