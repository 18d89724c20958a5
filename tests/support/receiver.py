"""A webhook's receiver on loopback, which can be down, refuse or hang."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.processes import free_port

SECRET = "s3cr3t-t0ken"


class Webhook:
    """It listens only within a `with` block, and keeps what it was told between them.

    `status` gives the answer to a message, or None to hang up.
    """

    def __init__(self, tls=None):
        self.headers, self._tls = {}, tls
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/hook/{SECRET}?key={SECRET}"
        self.messages, self.attempts, self.status = [], 0, lambda message: 200

    @property
    def story(self):
        return [(m["type"], m["component"]) for m in self.messages if m["type"] != "changed"]

    def __enter__(self):
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                webhook.attempts += 1
                if (status := webhook.status(message)) == 200:
                    webhook.messages.append(message)
                if status is None:
                    return
                self.send_response(status)
                for header in webhook.headers.items():
                    self.send_header(*header)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
