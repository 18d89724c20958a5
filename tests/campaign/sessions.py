"""An agent's connection to the broker, which may cross the network that it watches."""

from collections import deque

from faultd.protocol.presence import write_presence
from faultd.simulation.forwarding import Flow
from faultd.simulation.harms import Packet

_MQTT_PORT = 1883
_GIVEN_UP_AFTER_S = 15  # by the broker: one and a half of the default keepalive
_FIRST_RETRY_S = 0.2  # TCP's, which doubles


class Session:
    """Messages keep their order, wait for retransmissions, and are gone with the connection."""

    def __init__(self, world, agent, announces):
        self.agent, self.announces = agent, announces
        self.is_running, self.is_connected = True, False
        self.presence = None  # as the broker retains it
        self._world, self._network = world, world.network
        self._host = world.network.wiring.agents.get(agent)  # None if only paths name it
        self._port, self._silent_since_s = 32768, None
        self._waiting = deque()
        self._known_under, self._passages = None, ()

    def ways(self):
        """Each direction's flow and way. There are none over a management network."""
        node = self._world.broker_node
        if node is None:
            return []
        flow = Flow(self._host, self._network.wiring.router(node), "tcp", self._port, _MQTT_PORT)
        return [(each, self._network.forwarding.way(each)) for each in (flow, flow.reversed())]

    def send(self, action, *arguments):
        if self.is_connected:
            self._waiting.append((action, arguments))
            if len(self._waiting) == 1:
                self._transmit(self._waiting, _FIRST_RETRY_S)

    def keep_alive(self):
        """Once a second."""
        if not self.is_connected:
            self._port += 1  # so a new connection may take another equal-cost way
            if self.is_running and self._gets_through():
                self.is_connected, self._silent_since_s = True, None
                self._announce("online")
        elif self._gets_through():
            self._silent_since_s = None
        elif self._silent_since_s is None:
            self._silent_since_s = self._world.elapsed_s
        elif self._world.elapsed_s - self._silent_since_s >= _GIVEN_UP_AFTER_S:
            self._end("lost")

    def stop(self, state="offline"):
        self.is_running = False
        if self.is_connected:
            self._end(state)

    def start(self):
        self.is_running = True
        self.keep_alive()

    def _end(self, state):
        self.is_connected, self._waiting = False, deque()
        self._announce(state)

    def _announce(self, state):
        if self.announces:
            self.presence = write_presence(state)
            self._world.tell(f"agents/{self.agent}", self.presence)

    def _transmit(self, waiting, retry_s):
        if waiting is not self._waiting:
            return
        if not self._gets_through():
            self._world.later(retry_s, self._transmit, waiting, 2 * retry_s)
            return
        while waiting:
            action, arguments = waiting.popleft()
            action(*arguments)

    def _gets_through(self):
        network, medium = self._network, self._network.medium
        if self._host and self._host.node in self._world.dead_routers:
            return False
        if self._known_under != (network.forwarding.convergences, medium.harms, self._port):
            self._known_under = network.forwarding.convergences, dict(medium.harms), self._port
            self._passages = [medium.along(*each, Packet("tcp")) for each in self.ways()]
        return all(medium.survives(passage, network.now_s) for passage in self._passages)
