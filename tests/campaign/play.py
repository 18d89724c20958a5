"""One world from its cold start to its end, or to the first thing that faultd gets wrong."""

import time
from functools import partial
from typing import NamedTuple

from tests.campaign.acts import MOST_FAULTS, TROUBLES, Stage
from tests.campaign.judge import WrongError
from tests.campaign.networks import random_world

WARM_UP_S, ACTS = 180, 6
HEALTHY_S = 1800
HEALTHY_HABITS = {"packet_limits": True, "bursts": True, "haste": False}

_FAULTS = {
    "carrier_loss": 4,
    "silent_cut": 2,
    "dead_router": 3,
    "dead_bundle": 2,
    "two_cuts": 2,
    "two_troubles": 1,
    **dict.fromkeys(TROUBLES, 1),
    "black_hole": 2,
    "ipv6_black_hole": 4,
}
_HARMLESS = {
    "cost_change": 2,
    "drain": 1.5,
    "busy_router": 1,
    "agent_restart": 1,
    "new_link": 8,
    "planned_work": 2,
    "restart": 2,
    "reload": 1.5,
}


class Outcome(NamedTuple):
    seed: int
    habits: list[str]
    acts: list[tuple[str, float | None]]  # those that went right, with the time that faultd took
    mistakes: list[tuple[str, str, str]]  # the act, the kind of mistake, and all of it in words
    simulated_s: float
    engine_cpu_s: float
    other_cpu_s: float


def play(seed, forced=None, say=None):
    began_s = time.process_time()
    world, blueprint = random_world(seed, forced or {}, say)
    stage, acts, mistakes, name = Stage(world, blueprint), [], [], "warm_up"
    try:
        world.hold(WARM_UP_S)
        while len(acts) < ACTS:
            name = _draw_act(stage)
            act = partial(stage.trouble, name) if name in TROUBLES else getattr(stage, name)
            if (took_s := act()) is not False:
                acts.append((name, took_s))
    except WrongError as mistake:
        mistakes.append((name, mistake.kind, str(mistake)))
    return _outcome(seed, world, blueprint, acts, mistakes, began_s)


def play_healthy(seed, forced=None, say=None):
    """Half an hour in which nothing breaks. Every fault that opens is a mistake."""
    began_s = time.process_time()
    world, blueprint = random_world(seed, HEALTHY_HABITS | (forced or {}), say)
    world.is_judged = False
    stage, acts = Stage(world, blueprint), []
    while world.elapsed_s < HEALTHY_S - 300:
        world.run(world.random.uniform(30, 200))
        name = world.random.choice(["cost_change", "agent_restart", "busy_router"])
        getattr(stage, name)()
        acts.append((name, None))
    world.run(HEALTHY_S - world.elapsed_s)
    opened = [event for event in world.events if event["type"] == "opened"]
    mistakes = [("healthy", "blamed", f"blamed: {e['component']} ({e['symptom']})") for e in opened]
    return _outcome(seed, world, blueprint, acts, mistakes, began_s)


def _draw_act(stage):
    faults, draw = len(stage.faults), stage.random
    if draw.random() < (0, 0.4, 0.7)[faults]:
        return "repair"
    weights = _HARMLESS | (_FAULTS if faults < MOST_FAULTS else {})
    return draw.choices(list(weights), list(weights.values()))[0]


def _outcome(seed, world, blueprint, acts, mistakes, began_s):
    other_cpu_s = time.process_time() - began_s - world.engine_cpu_s
    habits = sorted(blueprint.habits)
    return Outcome(seed, habits, acts, mistakes, world.elapsed_s, world.engine_cpu_s, other_cpu_s)
