"""Mosquitto on a free loopback port, and a way to it that can be cut."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

from tests.support.processes import Process, free_port, program, wait_for_port


class Mosquitto(Process):
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        config = folder / f"mosquitto-{self.port}.conf"
        # As root it would turn into another user, who cannot read the test's files.
        config.write_text(
            "user root\nset_tcp_nodelay true\nmax_queued_messages 1000000\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )
        super().__init__([program("mosquitto"), "-c", config], config.with_suffix(".log"))

    def start(self):
        super().start()
        wait_for_port(self.port)


class Cable(socketserver.ThreadingTCPServer):
    """A client's way to the broker. It is cut by `is_cut`, or by carrying the bytes `breaks_at`."""

    daemon_threads = True

    def __init__(self, broker_port):
        super().__init__(("127.0.0.1", free_port()), None)
        self.url, self._broker_port = f"mqtt://127.0.0.1:{self.server_address[1]}", broker_port
        self.is_cut, self.breaks_at = False, None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, client, _address):
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self._broker_port)) as broker,
        ):
            while not self.is_cut:
                for end in select.select([client, broker], [], [], 0.05)[0]:
                    data = end.recv(2**16)
                    if self.breaks_at and self.breaks_at in data:
                        self.is_cut = True
                    if not data or self.is_cut:
                        return
                    (broker if end is client else client).sendall(data)

    def __exit__(self, *_):
        self.is_cut = True
        self.shutdown()
        self.server_close()
