"""The baselines of paths that probes have left, kept so that a return needs no learning."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Indices, Mask

PathKeys = NDArray[np.uint64]
Values = NDArray[np.float32]

PATHS_KEPT = 4  # for each probe, besides the present one


class ParkedBaselines:
    """A baseline is a row of numbers, which is empty if its first is NaN.

    Only a probe that has parked one has a shelf. On a shelf, the path left last comes first.
    """

    def __init__(self, probe_count: int, names: tuple[str, ...]) -> None:
        self._names = names
        self._shelf_of = np.zeros(probe_count, np.int32)  # shelf 0 stays empty
        self._shelves = 1
        self._keys: PathKeys = np.zeros((1, PATHS_KEPT), np.uint64)
        self._values: Values = np.full((1, PATHS_KEPT, len(names)), np.nan, np.float32)

    def holds(self, probes: Indices, keys: PathKeys) -> Mask:
        return np.asarray(self._matches(self._shelf_of[probes], keys).any(axis=1))

    def take(self, probes: Indices, keys: PathKeys) -> tuple[Mask, Values]:
        """Which probes have a baseline under their key, and those baselines, which are removed."""
        shelf = self._shelf_of[probes]
        matches = self._matches(shelf, keys)
        found = np.asarray(matches.any(axis=1))
        place = shelf[found], matches[found].argmax(axis=1)
        values = self._values[place]
        self._values[place] = np.nan
        return found, values

    def park(self, probes: Indices, keys: PathKeys, values: Values) -> None:
        """Older ones shift back as far as the first gap. Without one, the oldest is forgotten."""
        learned = ~np.isnan(values[:, 0])
        shelf = self._shelves_for(probes[learned])
        shifts = np.logical_and.accumulate(~np.isnan(self._values[shelf, :, 0]), axis=1)
        for place in reversed(range(PATHS_KEPT - 1)):
            shifted = shelf[shifts[:, place]]
            self._keys[shifted, place + 1] = self._keys[shifted, place]
            self._values[shifted, place + 1] = self._values[shifted, place]
        self._keys[shelf, 0], self._values[shelf, 0] = keys[learned], values[learned]

    def columns(self) -> dict[str, NDArray[Any]]:
        """(probes, PATHS_KEPT) each; none at all while no probe has moved."""
        if self._shelves == 1:
            return {}
        values = self._values.take(self._shelf_of, axis=0)
        columns = {f"parked/{name}": values[..., i] for i, name in enumerate(self._names)}
        return {"parked/path": self._keys.take(self._shelf_of, axis=0), **columns}

    def restore(self, probes: Indices, columns: Mapping[str, NDArray[Any]]) -> None:
        self._values[self._shelf_of[probes]] = np.nan
        if "parked/path" not in columns:
            return
        moved = ~np.isnan(columns[f"parked/{self._names[0]}"]).all(axis=1)
        shelf = self._shelves_for(probes[moved])
        self._keys[shelf] = columns["parked/path"][moved]
        for i, name in enumerate(self._names):
            if f"parked/{name}" in columns:
                self._values[shelf, :, i] = columns[f"parked/{name}"][moved]

    def _matches(self, shelf: NDArray[np.int32], keys: PathKeys) -> Mask:
        return np.asarray(
            (self._keys[shelf] == keys[:, None]) & ~np.isnan(self._values[shelf, :, 0])
        )

    def _shelves_for(self, probes: Indices) -> Indices:
        new = probes[self._shelf_of[probes] == 0]
        self._shelf_of[new] = self._shelves + np.arange(len(new))
        self._shelves += len(new)
        if self._shelves > len(self._keys):
            more = min(2 * self._shelves, len(self._shelf_of) + 1) - len(self._keys)
            self._keys = np.concatenate([self._keys, self._keys[:1].repeat(more, axis=0)])
            self._values = np.concatenate([self._values, self._values[:1].repeat(more, axis=0)])
        return self._shelf_of[probes].astype(np.intp)
