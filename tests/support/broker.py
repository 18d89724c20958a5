"""Mosquitto on a free loopback port."""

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
