"""faultd train: fit and calibrate a model from recorded results."""

import argparse
import sys
from pathlib import Path
from typing import Any, get_args

from tqdm import tqdm

from faultd.cli.terminal import printable, table
from faultd.core.detection.model import Direction
from faultd.core.detection.training import FALSE_ALARMS_PER_DAY, step_count
from faultd.errors import InputError
from faultd.files import write_text
from faultd.offline import report
from faultd.offline.train import DEFAULT_LABEL, train_on, training_data


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", type=Path, metavar="RESULTS", help="JSON Lines or CSV")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("model.json"),
        metavar="FILE",
        help="the model (default %(default)s); its report goes beside it, as .html",
    )
    add(
        "--false-alarms",
        type=float,
        default=FALSE_ALARMS_PER_DAY,
        metavar="N",
        help="the budget for each probe and day (default %(default)g)",
    )
    add(
        "--metric",
        action="append",
        type=_metric,
        metavar="NAME[:SIDE]",
        help="a metric or column to test, and its bad side: high, low or either; may be repeated "
        "(default: all of the results' `metrics`)",
    )
    add("--label", metavar="COLUMN", help=f"marks faulty results with 1 (default {DEFAULT_LABEL})")
    add("--faults", type=Path, metavar="FILE", help="known faults: a CSV of start, end and probe")
    add("--period", type=float, metavar="S", help="seconds between results that have no time")


def _metric(text: str) -> tuple[str, Any]:
    name, _, side = text.rpartition(":")
    return (name, side.lower()) if side.lower() in get_args(Direction) else (text, None)


def run(arguments: argparse.Namespace) -> int:
    model_path, report_path = _destinations(arguments)
    metrics = dict(arguments.metric) if arguments.metric else None
    with tqdm(desc="reading", unit="step", leave=False, disable=None) as progress:
        recording = training_data(
            arguments.results, metrics, arguments.label, arguments.faults, arguments.period
        )
        progress.write(f"Training on {len(recording.samples):,} samples.", sys.stderr)
        for warning in recording.warnings:
            progress.write(printable(warning), sys.stderr)
        progress.set_description("fitting and calibrating")
        progress.reset(step_count(recording.samples))
        training = train_on(recording, metrics, arguments.false_alarms, progress.update)
    for warning in training.warnings:
        print(f"Warning: {printable(warning)}.", file=sys.stderr)

    # The model goes last, so that a failure anywhere leaves the old one in place.
    write_text(report_path, report.page(training, printable(recording.source)))
    write_text(model_path, training.model.to_json())
    print(*report.summary(training), "", table(report.table_of_tests(training)), "", sep="\n")
    print(printable(f"Wrote {model_path} and {report_path}."))
    return 0


def _destinations(arguments: argparse.Namespace) -> tuple[Path, Path]:
    model_path: Path = arguments.output
    if model_path.is_dir() or model_path.suffix.lower() == ".html":
        raise InputError(f"{model_path}: --output should name the model's file, as in model.json")
    if not model_path.parent.is_dir():
        raise InputError(f"{model_path}: the folder {model_path.parent} does not exist")
    written = model_path, model_path.with_suffix(".html")
    for given in filter(None, [*arguments.results, arguments.faults]):
        if given.resolve() in [path.resolve() for path in written]:
            raise InputError(f"{given}: would be overwritten; choose another --output")
    return written
