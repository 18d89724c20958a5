"""The MQTT topics of one domain."""

from dataclasses import dataclass

DEFAULT_PREFIX = "faultd"


@dataclass(frozen=True)
class Topics:
    """Pass `+` as the name to subscribe to all of a kind."""

    prefix: str = DEFAULT_PREFIX

    def results(self, agent: str) -> str:
        return f"{self.prefix}/results/{agent}"

    def requests(self, agent: str) -> str:
        return f"{self.prefix}/requests/{agent}"

    def presence(self, agent: str) -> str:
        return f"{self.prefix}/agents/{agent}"

    def traces(self, agent: str) -> str:
        return f"{self.prefix}/traces/{agent}"

    def devices(self, source: str) -> str:
        return f"{self.prefix}/devices/{source}"

    def replica(self, name: str) -> str:
        return f"{self.prefix}/replicas/{name}"

    @property
    def events(self) -> str:
        return f"{self.prefix}/events"

    @property
    def routes(self) -> str:
        return f"{self.prefix}/routes"
