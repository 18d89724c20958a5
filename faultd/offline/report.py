"""What a training found: a few lines for the terminal, and one page with plots."""

import base64
import math
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from faultd.core.detection.calibration import Search, budget_of
from faultd.core.detection.model import MeasurementTest, feature
from faultd.core.detection.scoring import GRID, Learned
from faultd.core.detection.training import Training
from faultd.errors import OperationError
from faultd.offline.figures import BLUE, GREY, RED, new_figure, plain, rendered

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RISES = (3, 5, 10, 30)  # in spreads
_TICKS = (0, 1, 3, 10, 30, 100)
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 66rem; margin: 1.5rem auto;
       padding: 0 1rem; color: #1b1b1b; background: #fff; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; margin-bottom: 0 }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { text-align: left; padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid #ddd }
img { max-width: 100% }
.warning { border-left: 4px solid #d98200; padding-left: .6rem }
.note { color: #555 }
"""


def summary(training: Training) -> list[str]:
    model, days = training.model, training.probe_days
    lines = [
        f"Healthy data: {training.healthy_samples:,} samples over {days:,.1f} probe-days, "
        f"usually {model.period_s:g} s apart.",
        f"False alarms in replay: {training.false_alarms}, or "
        f"{training.false_alarms / max(days, 1e-9):.3g} a probe and day "
        f"(the budget is {model.false_alarms_per_day:g}); "
        f"{training.share_in_alarm:.1%} of the samples were in alarm.",
    ]
    if len(delays := training.fault_delays):
        caught = delays[~np.isnan(delays)]
        after = f", after a median of {np.median(caught):g} samples" if len(caught) else ""
        lines.append(f"Labelled faults caught in replay: {len(caught)} of {len(delays)}{after}.")
    return lines


def table_of_tests(training: Training) -> list[list[str]]:
    rises = "/".join(map(str, _RISES))
    header = [
        "Measurement",
        "Bad side",
        "Faults",
        "Threshold",
        f"Samples to fail at {rises} spreads",
    ]
    return [header] + [
        [
            learned.test.name,
            learned.test.bad,
            "labelled" if learned.used_labels else "made",
            f"{learned.test.threshold:.1f}",
            " / ".join(_samples_to_fail(learned.test, rise) for rise in _RISES),
        ]
        for learned in training.learned
    ]


def _samples_to_fail(test: MeasurementTest, rise: float) -> str:
    score = np.interp(feature(np.array(rise, float)), GRID, test.score.table(len(GRID)))
    return str(math.ceil(test.threshold / score)) if score > 0 else "never"


def page(training: Training, source: str) -> str:
    """One HTML file that needs no other."""
    header, *rows = table_of_tests(training)
    table = "".join(
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in [("th", header), *(("td", row) for row in rows)]
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>faultd training report</title><style>{_STYLE}</style>",
        f'<h1>Training report</h1><p class="note">{escape(source)}</p>',
        "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in summary(training)) + "</ul>",
        *(f'<p class="warning">Warning: {escape(warning)}.</p>' for warning in training.warnings),
        f"<table>{table}</table>",
        '<p class="note">A spread is how far a probe\'s worst 3% of samples lie from its median. '
        "Each sample adds its evidence to a sum, and the probe fails at the threshold. Every "
        "figure here comes from the data that was trained on.</p>",
        _plots(training),
    ]
    return "\n".join(parts) + "\n</html>\n"


def _plots(training: Training) -> str:
    try:
        figure = new_figure(10.5, 2.7 * len(training.learned))
    except OperationError as problem:
        return f'<p class="warning">{escape(str(problem))}</p>'
    rows = figure.subplots(len(training.learned), 3, squeeze=False)
    for (classes, score, budget), learned in zip(rows, training.learned, strict=True):
        _draw_fit(classes, score, learned)
        _draw_search(budget, training.searches[budget_of(learned.test.name)], training.probe_days)
    image = base64.b64encode(rendered(figure, "png")).decode()
    described = "For each measurement: both classes, the learned score, and alarms by threshold"
    return f'<img alt="{described}" src="data:image/png;base64,{image}">'


def _draw_fit(classes: "Axes", score: "Axes", learned: Learned) -> None:
    classes.fill_between(GRID, learned.healthy, step="mid", color=BLUE, alpha=0.6, label="healthy")
    faults = "labelled and made faults" if learned.used_labels else "made faults"
    classes.step(GRID, learned.faulty, where="mid", color=RED, label=faults)
    classes.set(yscale="log", ylim=(1e-5, 1), ylabel="Share of samples")
    classes.set_title(plain(learned.test.name), loc="left", weight="bold")
    classes.legend(fontsize=8)
    score.plot(GRID, learned.test.score.table(len(GRID)), color=BLUE)
    score.axhline(0, color=GREY, lw=0.8)
    score.set(ylabel="Evidence for a fault, nats")
    for panel in (classes, score):
        panel.set_xticks(feature(np.array(_TICKS, float)), list(map(str, _TICKS)))
        panel.set_xlabel("Spreads from the baseline")


def _draw_search(panel: "Axes", search: Search, probe_days: float) -> None:
    thresholds, alarms = np.array(sorted(search.tried.items())).T
    panel.plot(thresholds, alarms / probe_days, "o-", color=BLUE, ms=3, label="replayed")
    panel.axhline(search.allowed / probe_days, color=GREY, ls="--", lw=1, label="its budget")
    panel.axvline(search.high, color=RED, lw=1, label="chosen")
    panel.set(xlabel="Threshold, nats", ylabel="False alarms a probe-day")
    panel.margins(y=0.1)
    panel.legend(fontsize=8)
