"""One probe's samples, baselines, statistic and verdicts, as a figure."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats
from faultd.core.detection.blocks import REFRESH_EVERY, packet_counts
from faultd.core.detection.detector import Detector
from faultd.core.detection.model import DELAYS
from faultd.core.detection.samples import Change, Samples, new_verdicts
from faultd.offline.figures import BLUE, GREY, ORANGE, RED, new_figure, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED_ALARMS = 12
_TITLES = {"rtt_ms": "Round trip, ms", "jitter_ms": "Jitter, ms"}


class Trace(NamedTuple):
    """One row a sample."""

    level: Floats  # (samples, measurements)
    spread: Floats
    statistic: Floats
    changes: list[Change]


def follow(detector: Detector, samples: Samples) -> Trace:
    """Replay one probe through a new detector of one probe, watching its state."""
    samples = replace(samples, probe=np.zeros(len(samples), np.intp))
    level, spread = np.empty((2, len(samples), len(DELAYS) + len(detector.metric_names)))
    statistic, changes = np.empty(len(samples)), []
    for start in range(0, len(samples), REFRESH_EVERY):
        span = slice(start, start + REFRESH_EVERY)
        detector.catch_up()
        level[span], spread[span] = detector.baselines.level[0], detector.baselines.spread[0]
        outcome = detector.update(samples.take(span))
        statistic[span] = [s.statistic for s in detector.recent(0)[-len(outcome.verdict) :]]
        changes += [replace(change, sample=start + change.sample) for change in outcome.changes]
    return Trace(level, spread, statistic, list(new_verdicts(changes, set())))


def plot_probe(probe_id: str, samples: Samples, detector: Detector, limit_ms: float) -> "Figure":
    trace = follow(detector, samples)
    timed = samples.time_s[-1] > samples.time_s[0]
    x = (samples.time_s * 1000).astype("datetime64[ms]") if timed else np.arange(len(samples)) + 1
    names = enumerate((*DELAYS, *detector.metric_names))
    shown = [(i, name) for i, name in names if not np.isnan(samples.measurement(name)).all()]
    figure = new_figure(11, 3.0 + 2.4 * len(shown))
    panels = figure.subplots(len(shown) + 2, sharex=True, height_ratios=[2] * len(shown) + [0.7, 1])
    panels[0].set_title(plain(probe_id), loc="left", weight="bold")

    for panel, (place, name) in zip(panels, shown, strict=False):
        values = samples.measurement(name)
        _draw_measurement(panel, x, values, trace.level[:, place], trace.spread[:, place])
        panel.set_ylabel(_TITLES.get(name) or plain(name))
        if name == "rtt_ms" and not np.isnan(limit_ms):
            panel.axhline(limit_ms, color=RED, ls="--", lw=1, label="max_rtt_ms")
    sent, lost = packet_counts(samples)
    panels[-2].vlines(x[lost > 0], 0, (100 * lost / sent)[lost > 0], color=BLUE)
    panels[-2].set(ylabel="Loss, %", ylim=(0, 105))
    panels[-1].plot(x, trace.statistic, color=BLUE, lw=1, drawstyle="steps-post")
    panels[-1].axhline(1, color=GREY, ls="--", lw=1)
    panels[-1].set(ylabel="Statistic\n(fails at 1)", ylim=(0, 1.45), yticks=[0, 0.5, 1])
    panels[-1].set_xlabel("Time, UTC" if timed else "Sample")
    _draw_alarms(list(panels), x, trace.changes)
    if timed:
        from matplotlib import dates

        axis = panels[-1].xaxis
        axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator()))  # type: ignore[no-untyped-call]
    if shown:
        figure.legend(
            *panels[0].get_legend_handles_labels(),
            loc="outside upper right",
            ncols=5,
            frameon=False,
        )
    return figure


def _draw_measurement(
    panel: "Axes", x: NDArray[Any], values: Floats, level: Floats, spread: Floats
) -> None:
    panel.plot(x, values, ".", color=BLUE, ms=3, label="sample", rasterized=len(x) > 5_000)
    panel.plot(x, level, color=ORANGE, lw=1.2, drawstyle="steps-post", label="baseline")
    low, high = level - spread, level + spread
    panel.fill_between(x, low, high, step="post", color=ORANGE, alpha=0.25, lw=0, label="spread")
    if np.nanmax(values) > 20 * np.nanmedian(values) and np.nanmin(values) > 0:
        panel.set_yscale("log")


def _draw_alarms(panels: list["Axes"], x: NDArray[Any], changes: list[Change]) -> None:
    ends: list[Change | None] = [*changes[1::2], None]
    for number, (alarm, end) in enumerate(zip(changes[::2], ends, strict=False)):
        for panel in panels:
            label = None if number else "failing"
            span = x[alarm.sample], x[end.sample if end else -1]
            panel.axvspan(*span, color=RED, alpha=0.12, label=label)
        if len(changes) <= 2 * _MOST_NAMED_ALARMS:
            words = alarm.reason + (", new level" if end and end.reason == "level_change" else "")
            height = 1.06 + 0.18 * (number % 2)
            panels[-1].text(x[alarm.sample], height, plain(words), color=RED, fontsize=8)
