"""How likely components are to be broken before any probe is heard."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Mask
from faultd.topology.model import Component

# The odds of a first fault, shared out among the components that probes watch.
_FIRST_FAULT = 0.7
# Faults come together, in a storm or a botched change, so each adds this to the odds of another.
_FURTHER_FAULT = 0.3
# A component is no more fragile for being in a small network. It shares the odds with these too.
UNSEEN_COMPONENTS = 60
# Faults last, and the passes that ruled out an open one's rivals may since have met other trouble.
# Below even odds, it still gives way to a cause that accounts for more.
OPEN_FAULT_ODDS = 0.5
ONE_CLASS_ODDS = 0.03  # of a fault for one given class of probes, to one for all


class Traits(NamedTuple):
    """What diagnosis reads of each component."""

    components: tuple[Component, ...]
    priors: Floats
    is_link: Mask


_latest: list[Traits] = []  # a tuple of components can be neither hashed nor weakly referred to


def traits_of(components: tuple[Component, ...]) -> Traits:
    for traits in _latest:
        if traits.components is components:
            return traits
    priors = np.array([component.prior for component in components], float)
    is_link = np.array([component.kind == "link" for component in components], bool)
    traits = Traits(components, (priors / priors.max()).clip(min=1e-300), is_link)
    _latest[:] = [traits]
    return traits


def usual_odds(watched_count: int) -> float:
    """That a component with the mean prior is the first fault."""
    return _FIRST_FAULT / (watched_count + UNSEEN_COMPONENTS)


@cache
def log_odds_of_company(fault_count: int) -> float:
    """What a set gains over faults that are independent: the count is negative binomial."""
    shape = _FIRST_FAULT / _FURTHER_FAULT
    return math.lgamma(shape + fault_count) - math.lgamma(shape) - fault_count * math.log(shape)
