"""faultd detect: replay a file of results through the detector."""

import argparse
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from faultd.arrays import Floats
from faultd.cli.terminal import counted, printable, table
from faultd.core.detection.detector import Detector
from faultd.core.detection.model import Model, default_model
from faultd.core.detection.samples import Change, Verdict, new_verdicts
from faultd.core.detection.states import ADOPT_LEVEL_AFTER_S
from faultd.errors import InputError
from faultd.offline.figures import format_of, save_figure
from faultd.offline.probe_plot import plot_probe
from faultd.offline.recording import Recording, load_recording
from faultd.offline.verdicts import limits_ms, load_model


def positive(text: str) -> float:
    """The type of an option whose value is a number above zero."""
    if not (number := float(text)) > 0:
        raise argparse.ArgumentTypeError(f"should be above zero, not {text}")
    return number


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", type=Path, metavar="RESULTS", help="JSON Lines or CSV")
    add("--json", action="store_true", help="print one JSON object for each change")
    add("--model", type=Path, metavar="FILE", help="a model from `faultd train`")
    add("--topology", type=Path, metavar="FILE", help="take each probe's max_rtt_ms from here")
    add("--max-rtt-ms", type=positive, metavar="MS", help="a limit for probes that have none")
    add(
        "--adopt-level-after",
        type=positive,
        default=ADOPT_LEVEL_AFTER_S,
        metavar="S",
        help="seconds after which a new level is normal (default %(default)g; inf for never)",
    )
    add("--probe", metavar="ID", help="only this probe")
    add(
        "--plot",
        type=Path,
        metavar="FILE",
        help="draw --probe, or the first that fails, into a .png, .svg or .pdf",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.plot:
        format_of(arguments.plot)
    model = load_model(arguments.model) if arguments.model else default_model()
    recording = load_recording(arguments.results, model.metric_names)
    for warning in (*recording.warnings, *_mismatches(model, recording)):
        _say(warning)
    limits = _limits_ms(arguments, recording)

    def detector_of(limits: Floats) -> Detector:
        after_s = arguments.adopt_level_after
        return Detector(len(limits), models=[model], max_rtt_ms=limits, adopt_level_after_s=after_s)

    samples = recording.samples
    if arguments.probe is not None:
        samples = samples.take(samples.probe == recording.probe_number(arguments.probe))
    detector = detector_of(limits)
    changes = list(new_verdicts(detector.update(samples).changes, set()))
    (_print_json if arguments.json else _print_table)(changes, recording)
    _say(_summary(len(samples), detector, changes))

    if arguments.plot:
        if not len(samples):
            raise InputError(f"{recording.source}: has only errors, so there is nothing to plot")
        probe = changes[0].probe if changes else int(samples.probe[0])
        name, own = recording.probe_ids[probe], samples.take(samples.probe == probe)
        figure = plot_probe(name, own, detector_of(limits[[probe]]), limits[probe])
        save_figure(figure, arguments.plot)
        _say(f"Drew {name} in {arguments.plot}.")
    return 0


def _say(words: str) -> None:
    print(printable(words), file=sys.stderr)


def _limits_ms(arguments: argparse.Namespace, recording: Recording) -> Floats:
    topology = None
    if arguments.topology:
        from faultd.loading import load_topology  # networkx is slow to import

        topology = load_topology(arguments.topology)
    limits = limits_ms(recording, topology)
    return np.where(np.isnan(limits), arguments.max_rtt_ms or np.nan, limits)


def _mismatches(model: Model, recording: Recording) -> list[str]:
    """Warnings for a model that was trained on other measurements than the file has."""
    samples, tested = recording.samples, [test.name for test in model.tests]
    lacking = [name for name in model.metric_names if np.isnan(samples.metrics[name]).all()]
    warnings = [f"{recording.source}: has no {name!r}, which the model tests" for name in lacking]
    if "rtt_ms" not in tested and not np.isnan(samples.rtt_ms).all():
        warnings.append(f"{recording.source}: the model has no test for rtt_ms")
    return warnings


def _print_json(changes: list[Change], recording: Recording) -> None:
    for change in changes:
        fields = {
            "probe": recording.probe_ids[change.probe],
            "time": change.time_s if recording.timed else None,
            "verdict": change.verdict.name.lower(),
            "reason": change.reason,
        }
        print(json.dumps(fields))


def _print_table(changes: list[Change], recording: Recording) -> None:
    rows = [("TIME (UTC)" if recording.timed else "SAMPLE", "PROBE", "VERDICT", "REASON")]
    for change in changes:
        moment = f"{datetime.fromtimestamp(change.time_s, UTC):%Y-%m-%d %H:%M:%S}"
        when = moment if recording.timed else str(change.sample + 1)
        why = change.reason
        if change.verdict == Verdict.HEALTHY:
            why = "level change" if why == "level_change" else f"{why} ended"
        rows.append((when, recording.probe_ids[change.probe], change.verdict.name.lower(), why))
    if changes:
        print(table(rows))


def _summary(sample_count: int, detector: Detector, changes: list[Change]) -> str:
    heard = ~np.isnan(detector.statistic)
    alarms = sum(change.verdict == Verdict.FAILING for change in changes)
    words = (
        f"{counted(sample_count, 'sample')} of {counted(int(heard.sum()), 'probe')}: "
        f"{counted(alarms, 'alarm')}, "
        f"{(detector.verdict == Verdict.FAILING).sum():,} failing at the end."
    )
    if unlearned := int((~np.isnan(detector.rtt_ms) & ~detector.has_baseline).sum()):
        words += f" {counted(unlearned, 'probe')} had too few samples for a baseline of delay."
    return words
