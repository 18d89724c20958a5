"""Training from files: recorded results, and the faults in them that the user knows of."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from faultd.arrays import Mask
from faultd.core.detection.model import DELAYS, MAX_MEASUREMENTS, Direction, Model
from faultd.core.detection.training import FALSE_ALARMS_PER_DAY, Training, evenly_timed, train_model
from faultd.errors import InputError
from faultd.files import read_text
from faultd.formats.tables import read_table
from faultd.offline.recording import Recording, load_recording
from faultd.protocol.table_times import TimeColumn

FilePath = str | os.PathLike[str]
Metrics = Mapping[str, Direction | None]
DEFAULT_LABEL = "label"


def train(
    *results: FilePath,
    false_alarms_per_day: float = FALSE_ALARMS_PER_DAY,
    metrics: Metrics | None = None,
    label: str | None = None,
    faults: FilePath | None = None,
    period_s: float | None = None,
) -> Model:
    """Fit and calibrate a model on files of results, as `faultd train` does.

    `metrics` maps each metric to its bad side: "high", "low", "either", or None to find it out.
    """
    recording = training_data(results, metrics, label, faults, period_s)
    return train_on(recording, metrics, false_alarms_per_day).model


def training_data(
    paths: Sequence[FilePath],
    metrics: Metrics | None,
    label: str | None,
    faults: FilePath | None,
    period_s: float | None,
) -> Recording:
    _check_request(paths, metrics or {}, period_s)
    names = None if metrics is None else [name for name in metrics if name not in DELAYS]
    recording = load_recording(paths, names, label or DEFAULT_LABEL)
    for name in names or ():
        if np.isnan(recording.samples.metrics[name]).all():
            raise InputError(f"{recording.source}: has no metric or column {name!r}")
    if label and np.isnan(recording.faulty).all():
        raise InputError(f"{recording.source}: no result has the label {label!r}")
    if faults is not None:
        marked = (recording.faulty == 1) | _in_windows(recording, faults)
        recording = replace(recording, faulty=marked.astype(np.float64))
    if period_s is not None:
        recording = replace(recording, samples=evenly_timed(recording.samples, period_s))
    return recording


def train_on(
    recording: Recording,
    metrics: Metrics | None,
    false_alarms_per_day: float,
    step_done: Callable[[], object] = lambda: None,
) -> Training:
    if not len(recording.samples):
        raise InputError(f"{recording.source}: has only errors, and no measurement")
    try:
        training = train_model(
            recording.samples,
            recording.faulty == 1,
            false_alarms_per_day=false_alarms_per_day,
            directions=metrics,
            step_done=step_done,
        )
    except InputError as problem:
        raise InputError(f"{recording.source}: {problem}") from problem
    description = f"Trained on {len(recording.samples):,} recorded samples."
    return replace(training, model=training.model.model_copy(update={"description": description}))


def _check_request(paths: Sequence[FilePath], metrics: Metrics, period_s: float | None) -> None:
    if not paths:
        raise InputError("training needs at least one file of results")
    if len(metrics) > (most := MAX_MEASUREMENTS - len(DELAYS)):
        raise InputError(f"a model can have at most {most} metrics")
    for name, bad in metrics.items():
        if bad not in (None, *get_args(Direction)):
            raise InputError(f"the bad side of {name} should be high, low or either, not {bad!r}")
    if period_s is not None and not 0.001 <= period_s <= 1e6:
        raise InputError("the period should be from 0.001 to 1000000 seconds")


def _in_windows(recording: Recording, path: FilePath) -> Mask:
    """A CSV of `start`, `end` and, unless a fault struck every probe, `probe`."""
    table = read_table(
        read_text(path),
        str(path),
        lambda columns: {"start", "end"} <= set(columns),
        "`start` and `end` columns",
    )
    if not recording.timed:
        raise InputError(f"{recording.source}: has no times to match with those in {path}")
    samples, starts, ends = recording.samples, TimeColumn(table, "start"), TimeColumn(table, "end")
    marked = np.zeros(len(samples), bool)
    for row in table.rows:
        start_s, end_s = starts.unix_s(row), ends.unix_s(row)
        if start_s is None or end_s is None or end_s < start_s:
            raise table.error(row, "a fault needs a start, and an end that is not before it")
        span = slice(
            samples.time_s.searchsorted(start_s), samples.time_s.searchsorted(end_s, "right")
        )
        if not (probe_id := row.cells.get("probe")):
            marked[span] = True
            continue
        try:
            marked[span] |= samples.probe[span] == recording.probe_number(probe_id)
        except InputError as problem:
            raise table.error(row, str(problem)) from problem
    if not marked.any():
        raise InputError(
            f"{path}: no result lies in any of these faults; times without a zone are UTC"
        )
    return marked
