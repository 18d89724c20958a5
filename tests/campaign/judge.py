"""What must hold at every step. It knows what is truly broken, and nothing of how faultd works."""

import json
import re
from dataclasses import dataclass, field

BRIEF_S = 5  # a false fault that ends sooner has still paged someone, but is told apart
SHOWN_DOWN_S = 10  # for a link that is shown as down to become a fault


class WrongError(AssertionError):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


@dataclass(eq=False)
class Cause:
    """Something that is broken, or was until a moment ago."""

    component: str
    symptoms: tuple[str, ...] = ("down",)
    largest_group: int = 3  # of the components that its fault may list
    aliases: set[str] = field(default_factory=set)  # other right names, as a member's bundle
    parts: set[str] = field(default_factory=set)  # not healthy either, as a dead router's links
    behind: set[str] = field(default_factory=set)  # the links that it cuts off
    unlisted: tuple[set[str], set[str]] | None = None  # its ends, and its addresses
    words: str = ""  # that its fault must have
    is_planned: bool = False
    is_repaired: bool = False
    incident: str | None = None
    was_named: bool = False


def group_of(event):
    return {event["component"], *event["alternatives"]}


class Judge:
    def __init__(self, listed):
        self.causes = []
        self.faults = {}  # the open ones' latest events
        self._listed = listed  # the components of the first topology file
        self._false_since_s, self._false, self._down_since_s = None, None, {}

    def is_named(self, cause):
        return any(self._names(event, cause) for event in self.faults.values())

    def is_open(self, cause):
        return cause.incident in self.faults

    def hear(self, event):
        fault = event["fault"]
        if (event["type"] == "opened") == (fault in self.faults):
            raise WrongError("garbled", f"{event} is out of turn")
        self.faults[fault] = event
        if event["type"] == "closed":
            del self.faults[fault]
            self._check_closing(event)
        elif all(cause.incident != fault for cause in self.causes):
            self._attribute(event)
        else:
            self._check_change(event)

    def check_step(self, now_s):
        false = [e for e in self.faults.values() if not self._causes_of(e)]
        if false and self._false_since_s is None:
            self._false_since_s, self._false = now_s, _described(false)
        if self._false_since_s is not None:
            if not false:
                lasted_s = now_s - self._false_since_s
                raise WrongError("flickered", f"{self._false} for {lasted_s:.1f} s")
            if now_s - self._false_since_s > BRIEF_S:
                raise WrongError("blamed", _described(false))
        for cause in self.causes:
            is_named = self.is_named(cause)
            if cause.was_named and not is_named and not cause.is_repaired:
                raise WrongError("dropped", f"{cause.component}; has {self.described()}")
            cause.was_named |= is_named

    def check_end(self):
        if self._false_since_s is not None:
            raise WrongError("blamed", self._false)

    def check_snapshot(self, snapshot, links, now_s):
        """The page must say what the events say."""
        if {fault.id for fault in snapshot.faults} != self.faults.keys():
            raise WrongError("garbled", f"shows {snapshot.faults}; told {self.described()}")
        covered = set().union(*map(group_of, self.faults.values()))
        for cause in self.causes:
            if cause.is_planned or self.is_open(cause):
                covered |= cause.behind
        planned = snapshot.planned_work.nonzero()[0]
        covered |= {snapshot.topology.components[number].id for number in planned}
        self._down_since_s = {
            name: self._down_since_s.get(name, now_s)
            for name in (each.link for each in snapshot.routing.bypassed if each.health == "down")
            if name not in covered
            and not (name in links and covered & {*links[name].ends, *links[name].shared_risks})
        }
        for name, since_s in self._down_since_s.items():
            if now_s - since_s > SHOWN_DOWN_S:
                raise WrongError("unowned", f"{name} is shown as down; has {self.described()}")

    def described(self):
        return _described(self.faults.values())

    def _attribute(self, event):
        if causes := self._causes_of(event):
            first = next((cause for cause in causes if cause.incident is None), None)
            if first is None:
                raise WrongError("twice", f"{_described([event])} for {causes[0].component}")
            first.incident = event["fault"]

    def _check_change(self, event):
        for cause in (cause for cause in self.causes if cause.incident == event["fault"]):
            if cause.is_repaired and event["symptom"] not in cause.symptoms:
                raise WrongError("misdescribed", f"{_described([event])} after its repair")

    def _check_closing(self, event):
        for cause in (cause for cause in self.causes if cause.incident == event["fault"]):
            if event["reason"] == "repaired" and not cause.is_repaired:
                raise WrongError("closed_early", f"{cause.component} is still broken")
            if event["reason"] != "repaired" and cause.is_repaired:
                raise WrongError("misclosed", f"{cause.component} closed as {event['reason']}")

    def _causes_of(self, event):
        """Those that it names come first."""
        group, causes = group_of(event), [c for c in self.causes if not c.is_planned]
        named = [cause for cause in causes if self._holds(group, cause)]
        return named + [cause for cause in causes if cause.parts & group and cause not in named]

    def _names(self, event, cause):
        group = group_of(event)
        return (
            self._holds(group, cause)
            and sum(not name.startswith("agent:") for name in group) <= cause.largest_group
            and event["symptom"] in cause.symptoms
            and (not cause.words or cause.words.lower() in json.dumps(event).lower())
        )

    def _holds(self, group, cause):
        if cause.component in group or cause.aliases & group:
            return True
        if cause.unlisted is None:
            return False
        ends, addresses = cause.unlisted
        return any(
            all(_has_word(name, end) for end in ends) or any(_has_word(name, a) for a in addresses)
            for name in group - self._listed
        )


def _has_word(name, word):
    return re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", name)


def _described(events):
    groups = (
        " | ".join([e["component"], *e["alternatives"]]) + f" ({e['symptom']})" for e in events
    )
    return ", ".join(groups) or "nothing"
