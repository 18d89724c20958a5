"""The names under which a detector's state is saved. They do not depend on the order of models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultd.core.detection.cusum import Progress
from faultd.core.detection.weighing import FIXED_TESTS

Columns = dict[str, NDArray[Any]]

# As the first version of the state file has them, before any `/`.
_FORMER_NAMES = {
    "uneven": "fails_as_jitter",
    "lost": "packets_lost",
    "sent": "packets_sent",
    "total": "sum",
    "run": "bad_run",
    "calm": "good_run",
}

_BLOCK_ROWS = 4096  # they stay in the processor's cache from one column to the next


def pack_rows(columns: Mapping[str, NDArray[Any]]) -> NDArray[np.void]:
    """One field for each column. All have the same length."""
    layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    rows = np.empty(len(next(iter(columns.values()))), layout)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        for name, column in columns.items():
            rows[name][block] = column[block]
    return rows


def columns_of_tests(tests: Progress, measurements: Sequence[str]) -> Columns:
    parts = {
        "sum": tests.total,
        "failing": tests.failing,
        "bad_run": tests.run,
        "good_run": tests.calm,
    }
    subjects = [*FIXED_TESTS, *(f"of/{name}" for name in measurements)]
    return {
        f"{name}/{subject}": part[:, place]
        for place, subject in enumerate(subjects)
        for name, part in parts.items()
    }


def read_columns(rows: NDArray[np.void]) -> Columns:
    """Under today's names, whichever version saved them."""
    names = rows.dtype.names or ()
    if "baseline_path" in names:
        return {name: rows[name] for name in names}
    split = (name.partition("/") for name in names)
    return {
        _FORMER_NAMES.get(head, head) + slash + rest: rows[head + slash + rest]
        for head, slash, rest in split
    }
