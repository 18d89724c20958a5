"""Make the model that ships with faultd, from the quiet stretches of the RIPE Atlas traces."""

import argparse
from pathlib import Path

import numpy as np

import faultd.core.detection
from benchmarks.detection.traces import SOURCE, as_samples, read_traces
from faultd.core.detection.training import train_model
from faultd.offline.report import summary

BUDGET = 0.115  # a probe and day; below the trainer's own, as other paths will be less kind
SHIPPED = Path(faultd.core.detection.__file__).with_name("default_model.json")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, help=f"a folder of CSV files from {SOURCE}")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    traces = read_traces(arguments.traces)
    samples = as_samples([stretch for trace in traces for stretch in trace.quiet_stretches()])
    training = train_model(samples, np.zeros(len(samples), bool), false_alarms_per_day=BUDGET)
    description = (
        f"faultd's default. Trained on {len(samples):,} samples from {len(traces)} RIPE Atlas "
        f"traces, collected and labelled for Wenqin Shao's study ({SOURCE}, MIT licence)."
    )
    model = training.model.model_copy(update={"description": description})
    arguments.output.write_text(model.to_json())
    print(*summary(training), f"Wrote {arguments.output}.", sep="\n")


if __name__ == "__main__":
    main()
