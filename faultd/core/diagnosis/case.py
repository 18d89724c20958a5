"""The part of the observations that bears on the failures, and the candidates for their cause."""

from itertools import chain

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask, distinct
from faultd.core.diagnosis.cohorts import Cohorts
from faultd.core.diagnosis.crossings import Entries, crossings_of, probes_on, witnesses_of
from faultd.core.diagnosis.likelihood import FAILED, PASSED, ROWS, UNDISPUTED, likelihood_for
from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.observations import FAILING, NO_CLASS, UNKNOWN, Observations
from faultd.core.diagnosis.priors import ONE_CLASS_ODDS, OPEN_FAULT_ODDS, traits_of, usual_odds
from faultd.core.diagnosis.ranking import distinct_rows, numbered

EVERY_CLASS = -1
_MOST_CLASSES = 16  # those with most failures may have faults of their own
_MOST_SPELT_OUT = 30_000  # candidates times cohorts; up to here one table serves a whole search
_WORTH_SIFTING = 100  # with more verdicts than this, those that cross no candidate are left out
_WORTH_MERGING = 500  # with more counts than this, finding the equal tallies saves time


class Case:
    """A candidate is a fault of one component, for every class of probes or for one scope.

    Candidates lie on a failing probe; finding faults that have failed no probe is the sweep's job.
    The first are those for every class, one for each of the `accused` components. Classes are
    numbered by their place in `classes`, and all others share the next number. Scopes are
    numbered as those classes are, and the wider ones after them.
    """

    def __init__(self, observations: Observations, method: Method) -> None:
        self.observations = observations
        self.crossings = crossings = crossings_of(observations.paths)
        heard_count = len(heard := (observations.verdicts != UNKNOWN).nonzero()[0])
        self.failing: Indices = heard[observations.verdicts[heard] == FAILING]
        failing_classes = self.failing[:0] if method.single_fault else self._failing_classes()
        self._choose_scopes(failing_classes.tolist())
        of_probe = observations.paths.of_probe
        paths = distinct(of_probe if method.single_fault else of_probe[self.failing])
        self.accused = crossings.components_on(paths)
        self._position = np.full(crossings.component_count, len(self.accused))
        self._position[self.accused] = np.arange(len(self.accused))
        if heard_count > _WORTH_SIFTING:
            heard = heard[crossings.paths_across(self.accused).take(of_probe[heard])]
        self.heard = self._cohorts(heard)
        self.tally_row: Indices = self.heard.verdict - 1  # of each cohort that was heard

        counts = self._counts(np.arange(len(self.heard)))
        undisputed = self.failing[:0] if method.single_fault else self._undisputed(counts)
        if len(undisputed):
            every = len(undisputed) == np.count_nonzero(self.tally_row == FAILED)
            moved = (counts if every else self._counts(undisputed))[:, :, FAILED].copy()
            counts[:, :, FAILED] -= moved
            counts[:, :, UNDISPUTED] = moved
            self.tally_row[undisputed] = UNDISPUTED
        self.totals: Floats = np.zeros(ROWS)
        self.totals[PASSED] = heard_count - len(self.failing)
        self.totals[UNDISPUTED] = self.heard.sizes[undisputed].sum()
        self.totals[FAILED] = len(self.failing) - self.totals[UNDISPUTED]

        fails_in_scope = np.asarray(self._by_scope(counts)[:, :, FAILED:].any((2, 3)))
        fails_in_scope[np.equal(self.scope_numbers, NO_CLASS)] = False
        self._narrow = np.flatnonzero(fails_in_scope)
        touched, places = np.divmod(self._narrow, len(self.accused))
        self.components = np.append(self.accused, self.accused[places])
        self.scope = np.append(np.full(len(self.accused), EVERY_CLASS), touched)
        self.counts = self._by_candidate(counts)  # (candidates, rows, levels); level 0 is empty

        priors, watched = traits_of(observations.components).priors, crossings.watched_count or 1
        scale = usual_odds(watched) * watched / (crossings.summed_over_watched(priors) or 1)
        odds = priors[self.components] * scale
        for members in observations.open_faults:
            odds = np.maximum(
                odds, np.isin(self.components, members) * OPEN_FAULT_ODDS / len(members)
            )
        self.log_odds: Floats = np.log(odds)
        self.log_odds[len(self.accused) :] += np.log(ONE_CLASS_ODDS)
        self._likelihood = likelihood_for(
            method, crossings.level_shares, watched, confirmed=observations.confirmed
        )
        self._table = (
            self._spelt_out() if len(self.heard) * len(self.components) <= _MOST_SPELT_OUT else None
        )
        self._heard_across: dict[int, tuple[Indices, Codes]] = {}

    def unheard_across(self, candidates: Indices) -> Cohorts:
        """The probes without a verdict that cross the component of any of these."""
        verdicts = self.observations.verdicts
        probes = probes_on(
            self.observations.paths, self.crossings.paths_of(self.components[candidates])
        )
        return self._cohorts(probes[verdicts[probes] == UNKNOWN])

    def across(self, candidates: Indices, cohorts: Cohorts) -> Entries:
        """The cohorts that each of these candidates touches."""
        asked = candidates if len(cohorts) else candidates[:0]
        owner, cohort, level = cohorts.on(self.crossings.columns(self.components[asked]))
        if not len(self.classes):
            return Entries(owner, cohort, level)
        kept = self.in_scope[self.scope[candidates][owner], cohorts.probe_class[cohort]]
        return Entries(owner[kept], cohort[kept], level[kept])

    def heard_across(self, candidate: int) -> tuple[Indices, Codes]:
        if candidate not in self._heard_across:
            if self._table is None:
                _, cohorts, levels = self.across(np.array([candidate]), self.heard)
            else:
                cohorts, places = self._table[candidate].nonzero()
                levels = places.astype(np.int8)
            self._heard_across[candidate] = cohorts, levels
        return self._heard_across[candidate]

    def summed(self, cohorts: Indices, states: Indices, effects: Floats) -> Floats:
        """For each candidate, the sum of an effect over those of some heard probes that it touches.

        `effects` is (states, levels, n): what one probe adds, by its cohort's state and the level
        at which it crosses the candidate. The result is (candidates, n).
        """
        if self._table is None:
            return self._by_candidate(self._summed_by_class(cohorts, states, effects))
        touched = self._table.take(cohorts, 1).reshape(len(self._table), -1)
        return np.asarray(touched @ effects[states].reshape(-1, effects.shape[2]))

    def log_likelihoods(self, tallies: Floats) -> Floats:
        if tallies.size < _WORTH_MERGING:
            return self._likelihood(tallies)
        first, kind = distinct_rows(tallies)
        return self._likelihood(tallies[first])[kind]

    def _spelt_out(self) -> Floats:
        """(candidates, cohorts heard, levels): a cohort's size, where it crosses a candidate."""
        heard, shape = self.heard, (len(self.accused) + 1, len(self.heard))
        sizes, each = heard.sizes.astype(float), np.arange(len(heard))
        table = self.crossings.counts(heard.path, each, sizes, self._position, shape)
        table = table[self._position[self.components]]
        narrow = slice(len(self.accused), None)
        table[narrow] *= self.in_scope[self.scope[narrow, None], heard.probe_class][:, :, None]
        return np.asarray(table)

    def _summed_by_class(self, cohorts: Indices, states: Indices, effects: Floats) -> Floats:
        """(classes, accused, n)"""
        heard, (state_count, _, width) = self.heard, effects.shape
        sums = np.zeros((len(self.classes) + 1, len(self.accused), width))
        keys = heard.probe_class[cohorts] * state_count + states
        groups, group = numbered(keys, len(sums) * state_count)
        shape = len(self.accused) + 1, len(groups)  # the last row takes those not accused
        sizes = heard.sizes[cohorts].astype(float)
        table = self.crossings.counts(heard.path[cohorts], group, sizes, self._position, shape)
        for place, key in enumerate(groups.tolist()):
            sums[key // state_count] += table[:-1, place] @ effects[key % state_count]
        return sums

    def _by_candidate(self, by_class: Floats) -> Floats:
        if len(by_class) == 1:
            return by_class.reshape(by_class.shape[1:])
        whole, rows = len(self.accused), self._by_scope(by_class).reshape(-1, *by_class.shape[2:])
        by_candidate = np.empty((len(self.components), *rows.shape[1:]))
        by_class.sum(0, out=by_candidate[:whole])
        rows.take(self._narrow, 0, by_candidate[whole:], "clip")
        return by_candidate

    def _by_scope(self, by_class: Floats) -> Floats:
        if not len(wider := self.in_scope[len(by_class) : -1]):
            return by_class
        return np.concatenate([by_class, np.tensordot(wider, by_class, 1)])

    def _counts(self, cohorts: Indices) -> Floats:
        """(classes, accused, rows, levels)"""
        levels = self.crossings.level_count
        each_in_its_cell = np.eye(ROWS * levels).reshape(ROWS, levels, -1)
        counts = self._summed_by_class(cohorts, self.tally_row[cohorts], each_in_its_cell)
        return counts.reshape(len(counts), len(self.accused), ROWS, levels)

    def _undisputed(self, counts: Floats) -> Indices:
        """The failing cohorts that surely cross a component for which no probe speaks.

        A probe that only may cross it, or is of another class, does not speak for it. Failures that
        are not confirmed must also be the only check that the component has. Nor do they count on a
        link, since a large mesh has many links that one probe happens to cross.
        """
        passes, failures = counts[:, :, PASSED, -1], counts[:, :, FAILED, -1]
        if self.observations.confirmed:
            bare: Mask = np.concatenate([passes[:-1] == 0, [passes.sum(0) == 0]]) & (failures > 0)
        else:
            is_link = traits_of(self.observations.components).is_link[self.accused]
            only_check = witnesses_of(self.observations.paths)[self.accused] == 1
            bare = only_check & ~is_link & (failures > 0)
        undisputed = np.zeros(len(self.heard), bool)
        for number in np.flatnonzero(bare.any(1)):
            sure = self.crossings.level_count - 1
            across = self.crossings.paths_across(self.accused[bare[number]], sure)
            undisputed |= across[self.heard.path] & (self.heard.probe_class == number)
        return np.flatnonzero(undisputed & (self.tally_row == FAILED))

    def _failing_classes(self) -> Indices:
        classes = self.observations.classes
        if classes is None or classes.min() == classes.max():
            return self.failing[:0]
        failing, counts = np.unique(classes[self.failing], return_counts=True)
        return failing[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]]

    def _choose_scopes(self, failing: list[int]) -> None:
        wider = {
            number: scope.classes
            for number, scope in enumerate(self.observations.scopes)
            if len(scope.classes) > 1 and not set(failing).isdisjoint(scope.classes)
        }
        self.classes = list(dict.fromkeys(chain(failing, *wider.values())))
        self.scope_numbers = [*self.classes, NO_CLASS, *wider]  # as the observations have them
        # (scopes, classes), with a last row for EVERY_CLASS
        self.in_scope: Mask = np.eye(len(self.scope_numbers) + 1, len(self.classes) + 1, dtype=bool)
        for row, classes in enumerate(wider.values(), len(self.classes) + 1):
            self.in_scope[row, list(map(self.classes.index, classes))] = True
        self.in_scope[EVERY_CLASS] = True

    def _cohorts(self, probes: Indices) -> Cohorts:
        observations, classes = self.observations, np.full(len(probes), len(self.classes))
        if len(self.classes) and observations.classes is not None:
            given = observations.classes[probes]
            for place, number in enumerate(self.classes):
                classes[given == number] = place
        paths, verdicts = observations.paths.of_probe[probes], observations.verdicts[probes]
        return Cohorts(probes, paths, classes, verdicts.astype(np.intp))
