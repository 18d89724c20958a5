"""What a viewer can do to the simulated network from the page."""

from collections.abc import Mapping

from faultd.errors import InputError
from faultd.simulation.harms import Harm
from faultd.simulation.network import SimulatedNetwork

_GREY_LOSS = 0.01
_LARGEST_DATA_BYTES = 1372  # an IP packet of 1,400


class Controls:
    def __init__(self, network: SimulatedNetwork) -> None:
        self._network = network
        self._links = {link.id: link for link in network.topology.links}
        self._costly: set[str] = set()
        sizes = (probe.params.get("size_bytes", 0) for probe in network.topology.probes)
        sends_large = any(size > _LARGEST_DATA_BYTES for size in sizes)
        self._actions = {
            "link": ["cut", "lossy", "grey", *["large"] * sends_large, "slow"],
            "other": ["cut", "lossy", "slow"],
        }
        self._actions["link"] += ["costly"] * network.reroutes

    def actions(self) -> Mapping[str, list[str]]:
        return self._actions

    def broken(self) -> Mapping[str, str]:
        return {**self._network.broken(), **dict.fromkeys(self._costly, "costly")}

    def break_component(self, component: str, how: str) -> None:
        offered = self._actions["link" if component in self._links else "other"]
        if how not in offered:
            raise InputError(f"the actions for {component!r} are {', '.join(offered)} and repair")
        self.repair(component)
        if how == "costly":
            self._costly.add(component)
            self._network.set_cost(component, sum(max(x.cost) for x in self._links.values()))
        elif how == "grey":
            one_way = Harm(how, _GREY_LOSS, leaving=self._links[component].ends[0])
            self._network.break_component(component, one_way)
        elif how == "large":
            self._network.break_component(component, Harm(how, 1, over_bytes=_LARGEST_DATA_BYTES))
        else:
            self._network.break_component(component, how)

    def repair(self, component: str) -> None:
        self._network.repair(component)
        if component in self._costly:
            self._costly.remove(component)
            link = self._links[component]
            for end, cost in zip(link.ends, link.cost, strict=True):
                self._network.set_cost(component, cost, leaving=end)
