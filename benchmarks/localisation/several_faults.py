"""F1 and calibration with none to five faults, against three tuned rivals."""

import argparse
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from tqdm import tqdm

from benchmarks.localisation.rivals import RIVALS
from benchmarks.localisation.scenes import scenes
from benchmarks.report import print_table, save_plot
from faultd import Diagnosis

REGIMES = {"30 probes a fault": True, "Every probe": False}
BANDS = [(0.5, 0.7), (0.7, 0.9), (0.9, 0.99), (0.99, 1.01)]


class Result(NamedTuple):
    scene: object
    f1: dict  # by method
    claims: np.ndarray  # (declared faults, 2): the probability, and whether it was right
    probes_per_fault: float


def run_faultd(scene, incident, on_a_budget):
    """The declared faults, and the probes that were observed."""
    topology, diagnosis = scene.inventory, Diagnosis(scene.inventory)
    seen = list(incident.alarms if on_a_budget else range(len(topology.probes)))
    for probe in seen:
        diagnosis.observe(topology.probes[probe].id, bool(incident.failed[probe]))
    for _ in range(incident.budget if on_a_budget else 0):
        if (name := diagnosis.next_probe()) is None:
            break
        seen.append(topology.probe_index[name])
        diagnosis.observe(name, bool(incident.failed[seen[-1]]))
    return diagnosis.faults(), np.array(seen)


def score_faultd(scene, incidents, on_a_budget):
    index = scene.inventory.component_index
    answers, claims, asked = [], [], 0
    for incident in incidents:
        faults, seen = run_faultd(scene, incident, on_a_budget)
        answers.append([index[fault.component] for fault in faults])
        asked += len(seen) - len(incident.alarms)
        for fault in faults:
            members = [index[name] for name in (fault.component, *fault.alternatives)]
            claims.append((fault.probability, scene.hits(members, incident) > 0))
    per_fault = asked / sum(max(1, len(incident.faults)) for incident in incidents)
    return scene.f1(answers, incidents), np.reshape(claims, (-1, 2)), per_fault


def rivals_view(scene, incident, on_a_budget, rng):
    """The rivals choose no probes. They get random ones that share a component with an alarm."""
    shares = scene.told_shares
    if not on_a_budget:
        return shares, incident.failed
    seen, per_alarm = set(incident.alarms), incident.budget // len(incident.alarms)
    for alarm in incident.alarms:
        for component in rng.choice(scene.inventory.path(alarm), per_alarm):
            left = np.setdiff1d(scene.inventory.crossing(component), list(seen))
            seen.add(rng.choice(left if len(left) else len(incident.failed)))
    seen = sorted(seen)
    return shares[seen], incident.failed[seen]


def score_rivals(scene, tuning, incidents, on_a_budget):
    rng = np.random.default_rng(0)
    tuning_views = [rivals_view(scene, incident, on_a_budget, rng) for incident in tuning]
    views = [rivals_view(scene, incident, on_a_budget, rng) for incident in incidents]
    scores = {}
    for name, (rival, settings) in RIVALS.items():
        tuned = [
            scene.f1([rival(scene, *view, *setting) for view in tuning_views], tuning)
            for setting in settings
        ]
        best = settings[np.argmax(tuned)]
        scores[name] = scene.f1([rival(scene, *view, *best) for view in views], incidents)
    return scores


def right_share(claims, lowest, highest=1.01):
    right = claims[(claims[:, 0] >= lowest) & (claims[:, 0] < highest), 1]
    return f"{right.mean():.1%} of {len(right):,}" if len(right) else "none"


def report(results):
    methods = ["faultd", *RIVALS]
    for regime, rows in results.items():
        print(f"{regime}: F1\n")
        print_table(
            ["Network", *methods, "Right at 0.9 or more", "Probes a fault"],
            [
                [
                    row.scene.name,
                    *(f"{row.f1[method]:.3f}" for method in methods),
                    right_share(row.claims, 0.9),
                    f"{row.probes_per_fault:.0f}" if REGIMES[regime] else "",
                ]
                for row in rows
            ],
        )
    print("Declared faults that were right, where the inventory is\n")
    claims = [
        np.concatenate([row.claims for row in rows if row.scene.inventory_is_right])
        for rows in results.values()
    ]
    print_table(
        ["Probability", *results],
        [
            [f"{low} to {min(high, 1)}", *(right_share(each, low, high) for each in claims)]
            for low, high in BANDS
        ],
    )


def plot(results):
    figure, panels = plt.subplots(1, 2, figsize=(10, 4), sharey=True)
    for panel, (regime, rows) in zip(panels, results.items(), strict=True):
        for method, marker in zip(["faultd", *RIVALS], "o^sx", strict=True):
            names = [row.scene.name for row in rows]
            panel.plot([row.f1[method] for row in rows], names, marker, label=method)
        panel.set(title=regime, xlabel="F1", xlim=(0, 1.02))
        panel.grid(alpha=0.3)
    panels[0].invert_yaxis()
    panels[1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    save_plot(figure, "localisation-several-faults")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=120, help="incidents on each network")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    results = {regime: [] for regime in REGIMES}
    for scene in tqdm(list(scenes(arguments.seed)), unit="network"):
        incidents = scene.incidents(arguments.cases, [arguments.seed, 0])
        tuning = scene.incidents(max(6, arguments.cases // 2), [arguments.seed, 1])
        for regime, on_a_budget in REGIMES.items():
            f1, claims, per_fault = score_faultd(scene, incidents, on_a_budget)
            scores = {"faultd": f1} | score_rivals(scene, tuning, incidents, on_a_budget)
            results[regime].append(Result(scene, scores, claims, per_fault))
    report(results)
    plot(results)


if __name__ == "__main__":
    main()
