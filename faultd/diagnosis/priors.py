"""How likely each component is to be broken before any probe is heard."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Mask
from faultd.topology.model import Component

_EXPECTED_FAULTS = 0.7


class Priors(NamedTuple):
    components: tuple[Component, ...]
    log_odds: Floats
    is_link: Mask


_latest: list[Priors] = []  # a tuple of components can be neither hashed nor weakly referred to


def priors_of(components: tuple[Component, ...]) -> Priors:
    for priors in _latest:
        if priors.components is components:
            return priors
    logs = np.log([component.prior for component in components])
    log_odds = logs - np.logaddexp.reduce(logs) + np.log(_EXPECTED_FAULTS)
    priors = Priors(components, log_odds, np.array([each.kind == "link" for each in components]))
    _latest[:] = [priors]
    return priors
