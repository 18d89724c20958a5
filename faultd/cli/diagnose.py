"""`faultd diagnose`"""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from faultd.cli.terminal import counted, printable, table
from faultd.core.detection.model import Model
from faultd.core.diagnosis.observations import excused_probes
from faultd.core.incidents.wording import loss_with_interval
from faultd.core.loss.inference.model import DEFAULT_LEAST_LOSS, LEAST_LOSS_LIMITS
from faultd.errors import InputError, did_you_mean
from faultd.loading import collector_paused, load_topology
from faultd.offline.diagnosis import Diagnosis, Fault
from faultd.offline.packets import final_packets
from faultd.offline.verdicts import judged, load_model
from faultd.protocol.events import LossRate
from faultd.topology.classes import scopes_of
from faultd.topology.model import Topology

_REPORT_VERSION = 1
_MOST_SUSPECTS = 20
_MOST_SUSPECTS_PRINTED = 10
_MOST_NAMES_PRINTED = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topology", metavar="TOPOLOGY", help="a YAML or JSON topology file")
    parser.add_argument("results", metavar="RESULTS", help="results, as JSON Lines or CSV")
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="a model from `faultd train`, for the probes that name it or else for all others",
    )
    parser.add_argument(
        "--least-loss",
        type=_share,
        default=DEFAULT_LEAST_LOSS,
        metavar="SHARE",
        help="the least loss that is worth a fault, such as 0.005 or 0.5%% (default: 0.1%%)",
    )


def _share(text: str) -> float:
    lowest, highest = LEAST_LOSS_LIMITS
    with suppress(ValueError):
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if lowest <= share <= highest:
            return share
    raise argparse.ArgumentTypeError(f"give a share from {lowest:g} to {highest:g}, or such as 1%")


@collector_paused()
def run(arguments: argparse.Namespace) -> int:
    topology = load_topology(arguments.topology)
    try:
        diagnosis = Diagnosis(topology, least_loss=arguments.least_loss)
    except InputError as problem:
        raise InputError(f"{arguments.topology}: {problem}") from None
    recording, verdicts = judged(arguments.results, topology, _models(arguments.model, topology))
    try:
        for probe, failed in verdicts.items():
            diagnosis.observe(probe, failed)
    except InputError as problem:
        raise InputError(f"{arguments.results}: {problem}") from None
    for request in final_packets(recording, topology, verdicts, arguments.least_loss):
        diagnosis.observe_packets(*request)
    report = _report(topology, diagnosis, verdicts)
    print(json.dumps(report, indent=2) if arguments.json else "\n".join(_lines(report)))
    return 0


def _models(given: list[str], topology: Topology) -> dict[str, Model]:
    named = {probe.model for probe in topology.probes if probe.model} - {"default"}
    models = {}
    for text in given:
        name, file = text.split("=", 1) if "=" in text else ("default", text)
        if name not in {*named, "default"}:
            raise InputError(
                f"--model: no probe names the model {name!r}{did_you_mean(name, named)}"
            )
        models[name] = load_model(file)
    for name in sorted(named - models.keys()):
        words = f"The default model stands in for {name!r}; give it with --model {name}=FILE."
        print(printable(words), file=sys.stderr)
    return models


def _report(topology: Topology, diagnosis: Diagnosis, verdicts: dict[str, bool]) -> dict[str, Any]:
    faults, lying = diagnosis.faults(), diagnosis.lying_probes()
    failing = [probe for probe, failed in verdicts.items() if failed]
    in_planned_work = excused_probes(topology.paths, topology.in_planned_work)
    excused = [probe for probe in failing if in_planned_work[topology.probe_index[probe]]]
    explained = (_explained(topology, diagnosis, fault) for fault in faults)
    accounted_for = set(lying).union(excused, *explained)
    named = {name for fault in faults for name in (fault.component, *fault.alternatives)}
    return {
        "version": _REPORT_VERSION,
        "verdicts": {
            "failing": len(failing),
            "passing": len(verdicts) - len(failing),
            "unknown": len(topology.probes) - len(verdicts),
        },
        "faults": [asdict(fault) for fault in faults],
        "suspects": [
            vars(suspect) | vars(diagnosis.explain(suspect.component))
            for place, suspect in enumerate(diagnosis.suspects())
            if place < _MOST_SUSPECTS or suspect.component in named
        ],
        "next_probe": diagnosis.next_probe(),
        "lying_probes": lying,
        "excused_probes": excused,
        "unexplained_probes": [probe for probe in failing if probe not in accounted_for],
    }


def _explained(topology: Topology, diagnosis: Diagnosis, fault: Fault) -> Sequence[str]:
    failing = diagnosis.explain(fault.component).failing
    if fault.probe_class is None:
        return failing
    classes, scopes = scopes_of(topology.probes)
    named = fault.probe_class.split(", ")  # a fault of loss may list several
    touched = {number for scope in scopes if scope.name in named for number in scope.classes}
    return [probe for probe in failing if classes[topology.probe_index[probe]] in touched]


def _lines(report: dict[str, Any]) -> list[str]:
    counts = report["verdicts"]
    lines = [
        f"{counted(counts['failing'], 'probe')} failing, {counts['passing']:,} passing, "
        f"{counts['unknown']:,} without a verdict."
    ]
    for fault in report["faults"]:
        others = f", or else {_names(fault['alternatives'])}" if fault["alternatives"] else ""
        only = f", for the {fault['probe_class']} probes only" if fault["probe_class"] else ""
        chance = _percent(fault["probability"])
        lines.append(printable(f"Fault ({chance}){only}: {fault['component']}") + others)
        if fault["loss_ratio"] is not None:
            loss = loss_with_interval(LossRate(fault["loss_ratio"], *fault["loss_interval"]))
            lines.append(f"  It loses {loss} of the packets that meet it.")
    if not report["faults"]:
        decided = counts["failing"] + counts["passing"]
        lines.append("No fault." if decided else "The results are too few to decide any probe.")
    if report["suspects"]:
        lines += ["", _suspect_table(report["suspects"][:_MOST_SUSPECTS_PRINTED])]
    notes = {
        "Failing, though other probes show their paths to be well": report["lying_probes"],
        "Failing across planned work, and left out": report["excused_probes"],
        "Failing, and not explained": report["unexplained_probes"],
        "Probe to run next": [report["next_probe"]] if report["next_probe"] else [],
    }
    said = [f"{title}: {_names(probes)}" for title, probes in notes.items() if probes]
    return [*lines, "", *said] if said else lines


def _suspect_table(suspects: list[dict[str, Any]]) -> str:
    header = ["Rank", "Suspect", "Probability", "Failing", "Passing", "Probe that would settle it"]
    rows = [
        [
            str(suspect["rank"]),
            suspect["component"],
            _percent(suspect["probability"]),
            f"{len(suspect['failing']):,}",
            f"{len(suspect['passing']):,}",
            suspect["settling_probe"] or "-",
        ]
        for suspect in suspects
    ]
    return table([header, *rows])


def _percent(probability: float) -> str:
    if probability < 0.001:
        return "<0.1%"
    return ">99.9%" if probability > 0.999 else f"{probability:.1%}"


def _names(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES_PRINTED
    shown = printable(", ".join(names[:_MOST_NAMES_PRINTED]))
    return f"{shown} and {more:,} more" if more > 0 else shown
