"""What happens in a world, and what faultd must make of it.

An act returns False if it finds no place where an observer could know of it. Otherwise it returns
how long faultd took, or None where there is nothing to time.
"""

from typing import NamedTuple

from faultd.simulation.harms import HARMS, Harm
from tests.campaign.observer import MOST_TWINS, Observer

MOST_FAULTS = 2
STEADY_S = 30  # after each act
SETTLED_S = 70  # after traffic has moved: paths are to be traced within a minute or so
_HASTY_S = 1, 10
NOTICED_WITHIN_S = 120
_MOST_CUT_OFF = 3  # routers
_SPARE_ALTERNATIVES = 2  # beside those that no probe tells from the cause
_REPORTS_HEARD = 0.8
_REPORT_DELAY_S = 0.3
_DEAR = 100_000  # times its usual cost


class Trouble(NamedTuple):
    """A fault that routing never learns of."""

    harm: Harm
    named_within_s: float
    closed_within_s: float = 90
    is_one_way: bool = False


TROUBLES = {
    trouble.harm.name: trouble
    for trouble in (
        Trouble(HARMS["black_hole"], 60),
        Trouble(Harm("heavy_loss", loss=0.2), 60),
        Trouble(Harm("one_way_loss", loss=0.1), 90, is_one_way=True),
        Trouble(Harm("slight_loss", loss=0.02), 180, 180),
        Trouble(Harm("bursty_loss", loss=0.05, burst_s=0.2), 300, 300),
        Trouble(Harm("slow_link", delay_ms=25), 90),
        Trouble(Harm("ipv6_black_hole", loss=1, is_ipv6=True), 60),
    )
}


class Stage:
    def __init__(self, world, blueprint):
        self.world, self.blueprint, self.random = world, blueprint, world.random
        self.faults = []  # the causes that are not yet repaired
        self._wiring, self._habits = world.network.wiring, blueprint.habits
        self._used = set()  # a second failure would be a flap, which closes slowly on purpose
        self._dear = set()

    # Faults.

    def carrier_loss(self, kinds=("link",)):
        """It is named if a ping or a report can show it. If only traces can, it is noticed."""
        observer = Observer(self.world)
        for component in self._places(kinds, moves=True):
            reporters = self._reporters(component, observer)
            is_known = bool(reporters) or observer.pings_show(component)
            is_lone = component in self._wiring.links and not self._bundles(component)
            if self._may_go_down(component, observer) and (
                is_known or (is_lone and observer.traffic_shows(component, HARMS["lossy"]))
            ):
                cause = self._break(component, HARMS["cut"], observer)
                self._report(reporters, _REPORT_DELAY_S, up=False)
                if is_known:
                    return self._settle(self.world.expect_named(cause, within_s=60))
                self._settle(self.world.expect_noticed(cause, NOTICED_WITHIN_S))
                return None
        return False

    def dead_bundle(self):
        return self.carrier_loss(("bundle",))

    def dead_router(self):
        observer = Observer(self.world)
        for router in self._places(("router",), moves=True):
            if self._may_go_down(router, observer) and observer.pings_show(router):
                reporters = self._reporters(router, observer)
                cause = self._break(router, HARMS["cut"], observer)
                self._report(reporters, _REPORT_DELAY_S, up=False)
                return self._settle(self.world.expect_named(cause, within_s=60))
        return False

    def silent_cut(self):
        """It drops everything and keeps carrier, until routing's timer runs out."""
        observer, harm, dead_s = Observer(self.world), HARMS["silent"], self.world.timers.dead_s
        for link in self._places(("link",), moves=True):
            if (
                not self._bundles(link)
                and self._may_go_down(link, observer)
                and (
                    observer.pings_show(link)
                    or (dead_s >= 30 and observer.traffic_shows(link, harm))
                )
            ):
                self._report(self._reporters(link, observer), dead_s, up=False)
                took_s = self.world.expect_named(self._break(link, harm, observer), within_s=90)
                self.world.run(dead_s - took_s)
                return self._settle(took_s)
        return False

    def two_cuts(self):
        """At the same instant, and if possible at the same router."""
        links = [] if self.faults else self._places(("link",), moves=True)
        for first in links[:4]:
            ends = set(self._wiring.links[first].ends)
            others = [link for link in links if link != first]
            if self.random.random() < 0.5:
                others.sort(key=lambda link: ends.isdisjoint(self._wiring.links[link].ends))
            for pair in ((first, second) for second in others[:3]):
                observers = {a: Observer(self.world, [b]) for a, b in (pair, pair[::-1])}
                if all(
                    self._may_go_down(link, observer)
                    and not observer.cut_off_by(link)
                    and observer.pings_show(link)
                    for link, observer in observers.items()
                ):
                    causes = [self._break(k, HARMS["cut"], o) for k, o in observers.items()]
                    for link, observer in observers.items():
                        self._report(self._reporters(link, observer), _REPORT_DELAY_S, up=False)
                    return self._settle(self.world.expect_named(*causes, within_s=60))
        return False

    def trouble(self, name):
        observer, trouble = Observer(self.world), TROUBLES[name]
        for link in self._places(("link", "unlisted")):
            harm = trouble.harm
            if trouble.is_one_way:
                harm = harm._replace(leaving=self.random.choice(self._wiring.links[link].ends))
            if observer.traffic_shows(link, harm):
                cause = self._break(link, harm, observer)
                took_s = self.world.expect_named(cause, within_s=trouble.named_within_s)
                self._pause(STEADY_S)
                return took_s
        return False

    def two_troubles(self):
        """At the same instant, on links that share no router."""
        links = [] if self.faults else self._places(("link",))
        harms = [TROUBLES[name].harm for name in self.random.choices(_PAIRED, k=2)]
        for pair in list(zip(links[::2], links[1::2], strict=False))[:8]:
            if len({end for link in pair for end in self._wiring.links[link].ends}) < 4:
                continue
            staged = [
                (link, harm, Observer(self.world, [other]))
                for link, other, harm in zip(pair, pair[::-1], harms, strict=True)
            ]
            if all(observer.traffic_shows(link, harm) for link, harm, observer in staged):
                took_s = self.world.expect_named(*(self._break(*s) for s in staged), within_s=90)
                self._pause(STEADY_S)
                return took_s
        return False

    def repair(self):
        """A fault must close if anything can show its repair. If not, it may stay."""
        world, harms = self.world, self.world.routers.harms
        in_traffic = [cause for cause in self.faults if not harms[cause.component].noticed_by]
        cause = self.random.choice(in_traffic or self.faults)
        component, harm = cause.component, harms[cause.component]
        self.faults.remove(cause)
        world.repair(cause)
        if in_traffic:
            took_s = world.expect_closed(cause, TROUBLES[harm.name].closed_within_s)
            self._pause(STEADY_S)
            return took_s
        # No probe is sure to cross one member of a bundle, so only a report takes back its "down".
        heard = 1 if component in self._wiring.links_at_risk else _REPORTS_HEARD
        reporters = self._reporters(component, Observer(world), heard)
        self._report(reporters, _REPORT_DELAY_S, up=True)
        waited_s = world.timers.adjacency_s + 3  # for routes, and for agents to connect
        closed_s = world.run(waited_s, lambda: not world.judge.is_open(cause))
        world.run(waited_s - (waited_s if closed_s is None else closed_s))
        observer = Observer(world)
        is_lone = component in self._wiring.links and not self._bundles(component)
        if (
            observer.pings_show(component)
            or (is_lone and observer.traffic_shows(component, HARMS["lossy"]))
            or (component in self._wiring.links and len(reporters) == 2)
        ):
            took_s = waited_s + world.expect_closed(cause, NOTICED_WITHIN_S)
            return self._settle(took_s if closed_s is None else closed_s)
        return self._settle(None)

    # What must page nobody.

    def cost_change(self):
        """A link's cost is raised, or put back."""
        for link in self._places(("link",), moves=True, again=True):
            self._set_dear([link], link not in self._dear)
            return self._settle(None)
        return False

    def drain(self):
        """Traffic leaves a router, as by prepending or the highest metric. It stays up."""
        for router in self._places(("router",), moves=True, again=True):
            if router not in self._wiring.no_transit:
                self._set_dear(list(self._wiring.ports[router]), True)
                return self._settle(None)
        return False

    def busy_router(self):
        busy_ms = self.world.routers.busy_ms
        router = self.random.choice([r for r in self.blueprint.routers if r not in busy_ms])
        self.world.say(f"{router} answers pings late")
        busy_ms[router] = 30
        self.world.run(45)
        del busy_ms[router]
        self._pause(STEADY_S)

    def agent_restart(self):
        session = self.random.choice(list(self.world.sessions.values()))
        self.world.say(f"{session.agent} stops")
        session.stop(self.random.choice(["offline", "lost"]))
        self.world.run(self.random.choice([3, 20]))
        self.world.say(f"{session.agent} starts")
        session.start()
        self._pause(STEADY_S)

    def new_link(self):
        if not self.world.unplugged or self._pins_traffic():
            return False
        link = self.random.choice(sorted(self.world.unplugged))
        self.world.say(f"plugs in {link}")
        self.world.plug_in(link)
        return self._settle(None)

    def planned_work(self):
        """A link or a router is down for a while, within its window."""
        world, observer = self.world, Observer(self.world)
        is_open = bool(self.faults or world.judge.faults)
        for component in [] if is_open else self._places(("link", "router"), moves=True):
            if self._may_go_down(component, observer):
                world.say(f"plans work on {component}")
                world.plan_work(component)
                world.run(5)
                cause = self._break(component, HARMS["cut"], observer)
                cause.is_planned = True
                self._report(self._reporters(component, observer), _REPORT_DELAY_S, up=False)
                world.run(45)
                self.faults.remove(cause)
                world.repair(cause)
                # A report that said "down" may stand until another says "up", so none is lost.
                self._report(self._reporters(component, Observer(world), 1), 1, up=True)
                world.run(SETTLED_S)
                world.say("the window ends")
                world.plan_work()
                world.judge.causes.remove(cause)
                return self._pause(STEADY_S)
        return False

    def restart(self):
        self.world.say("the daemon restarts")
        self.world.restart()
        return self._settle(None)

    def reload(self):
        """With the links that have been plugged in since, or with the same file."""
        world = self.world
        added = world.unlisted - world.unplugged if self.random.random() < 0.7 else set()
        listed = self.blueprint.unlisted - world.unlisted
        world.say(f"the daemon reloads, and the file gains {sorted(added) or 'nothing'}")
        world.reload(self.blueprint.filed(added | listed))
        world.unlisted -= added
        return self._settle(None)

    # Where, and how.

    def _places(self, kinds, moves=False, again=False):
        """In random order, and clear of the faults that there are."""
        wiring, world = self._wiring, self.world
        if any(cause.behind for cause in self.faults) or (moves and self._pins_traffic()):
            return []
        of_kind = {
            "link": [link for link in wiring.links if link not in world.unlisted],
            "unlisted": sorted(world.unlisted - world.unplugged) * 5,  # or it would seldom be drawn
            "router": [router for router in self.blueprint.routers if router != world.broker_node],
            "bundle": sorted(wiring.links_at_risk),
        }
        taken = [self._touched(cause.component) for cause in world.judge.causes]
        places = [
            place
            for kind in kinds
            for place in of_kind[kind]
            if (again or place not in self._used)
            and all(self._touched(place).isdisjoint(each) for each in taken)
        ]
        self.random.shuffle(places)
        return places

    def _touched(self, component):
        if component in self._wiring.nodes:
            return {component}
        return {end for k in self._wiring.links_of(component) for end in self._wiring.links[k].ends}

    def _pins_traffic(self):
        """Traffic must stay on a link whose fault only traffic shows."""
        return any(not self.world.routers.harms[c.component].noticed_by for c in self.faults)

    def _bundles(self, link):
        return set(self._wiring.links[link].shared_risks) if link in self._wiring.links else set()

    def _may_go_down(self, component, observer):
        """It may cut off a few routers, if nothing else is broken and the broker is elsewhere."""
        cut_off = observer.cut_off_by(component)
        return not observer.splits_fabric(component) and (
            not cut_off
            or (
                len(cut_off) <= _MOST_CUT_OFF
                and not self.faults
                and self.world.broker_node not in cut_off
            )
        )

    def _break(self, component, harm, observer):
        wiring = self._wiring
        bundles = self._bundles(component)
        members = {k for each in (component, *bundles) for k in wiring.links_at_risk.get(each, ())}
        twins = min(len(observer.twins(component, harm)), MOST_TWINS)
        cause = self.world.harm(component, harm)
        cause.largest_group = twins + _SPARE_ALTERNATIVES + len(members)
        if harm.noticed_by:
            cut_off = observer.cut_off_by(component)
            cause.behind = {link for node in cut_off for link in wiring.ports[node]}
        elif bundles:  # no trace tells members apart, and only some of the flows suffer
            cause.aliases, cause.symptoms = bundles, (*cause.symptoms, "loss")
        cause.parts |= {risk for link in cause.parts - {component} for risk in self._bundles(link)}
        cause.words = "IPv6" if harm.is_ipv6 else ""
        self._used |= {component, *members, *bundles, *cause.parts}
        self.faults.append(cause)
        return cause

    def _reporters(self, component, observer, heard=_REPORTS_HEARD):
        """The ends whose reports get through, each with its link."""
        if "reports" not in self._habits:
            return []
        world = self.world
        silent = {*world.dead_routers, *self._wiring.switches}
        if component in world.routers.harms or component not in self._used:  # it is going down
            silent |= {component, *observer.cut_off_by(component)}
        return [
            (link, end)
            for link in sorted(set(self._wiring.links_of(component)) - world.unplugged)
            for end in self._wiring.links[link].ends
            if end not in silent and self.random.random() < heard
        ]

    def _report(self, reporters, after_s, up):
        for link, end in reporters:
            self.world.later(after_s, lambda k=link, node=end: self.world.report(k, node, up=up))

    def _set_dear(self, links, is_dear):
        for link in links:
            self.world.say(f"{'raises' if is_dear else 'restores'} the cost of {link}")
            cost = self._wiring.links[link].cost[0] * (_DEAR if is_dear else 1)
            self.world.network.set_cost(link, cost)
            for member in self._wiring.bundle(link):
                (self._dear.add if is_dear else self._dear.discard)(member)

    def _settle(self, took_s):
        self._pause(SETTLED_S)
        return took_s

    def _pause(self, seconds):
        self.world.hold(self.random.uniform(*_HASTY_S) if "haste" in self._habits else seconds)


_PAIRED = ("black_hole", "heavy_loss", "slow_link")
