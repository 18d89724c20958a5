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
from faultd.core.diagnosis.observations import FAILING, PASSING, Observations
from faultd.core.diagnosis.posterior import solve
from faultd.core.diagnosis.selection import choices

REGIMES = {"30 probes a fault": True, "Every probe": False}
SAME_PROBES = "faultd, same probes"
STYLES = {
    "faultd": {"color": "C0", "marker": "o", "ls": ""},
    SAME_PROBES: {"color": "C0", "marker": "o", "ls": "", "fillstyle": "none"},
    "007": {"color": "C1", "marker": "^", "ls": ""},
    "SCORE": {"color": "C2", "marker": "s", "ls": "", "fillstyle": "none"},
    "Likelihood": {"color": "C3", "marker": "x", "ls": ""},
}
BANDS = [(0.5, 0.7), (0.7, 0.9), (0.9, 0.99), (0.99, 1.01)]


class Result(NamedTuple):
    scene: object
    f1: dict  # by method
    claims: np.ndarray  # (declared faults, 2): the probability, and whether it was right
    probes_per_fault: float
    tied: list  # for each choice of a probe, whether expected rank left a tie


def chosen_probes(scene, incident):
    """The alarms and what `next_probe` would ask after them, and which choices were ties."""
    topology, seen, tied = scene.inventory, list(incident.alarms), []
    for _ in range(incident.budget):
        verdicts = np.zeros(len(topology.probes), np.int8)
        verdicts[seen] = np.where(incident.failed[seen], FAILING, PASSING)
        observations = Observations(topology.components, topology.paths, verdicts, confirmed=False)
        if (choice := next(choices(solve(observations)), None)) is None:
            break
        seen.append(choice.probe)
        tied.append(choice.tied)
    return seen, tied


def random_probes(scene, incident, rng):
    """The rivals choose no probes. They get random ones that share a component with an alarm."""
    seen, per_alarm = set(incident.alarms), incident.budget // len(incident.alarms)
    for alarm in incident.alarms:
        for component in rng.choice(scene.inventory.path(alarm), per_alarm):
            left = np.setdiff1d(scene.inventory.crossing(component), list(seen))
            seen.add(rng.choice(left if len(left) else len(incident.failed)))
    return sorted(seen)


def score_faultd(scene, incidents, seen):
    """F1, and the claims, when each incident shows the probes that `seen` has for it."""
    topology, answers, claims = scene.inventory, [], []
    for incident, probes in zip(incidents, seen, strict=True):
        diagnosis = Diagnosis(topology)
        for probe in probes:
            diagnosis.observe(topology.probes[probe].id, bool(incident.failed[probe]))
        faults = diagnosis.faults()
        answers.append([topology.component_index[fault.component] for fault in faults])
        for fault in faults:
            members = [topology.component_index[c] for c in (fault.component, *fault.alternatives)]
            claims.append((fault.probability, scene.hits(members, incident) > 0))
    return scene.f1(answers, incidents), np.reshape(claims, (-1, 2))


def score_rivals(scene, tuning, tuning_seen, incidents, seen):
    def views(cases, shown):
        return [(scene.told_shares[p], c.failed[p]) for c, p in zip(cases, shown, strict=True)]

    tuning_views, scored_views, scores = views(tuning, tuning_seen), views(incidents, seen), {}
    for name, (rival, settings) in RIVALS.items():
        tuned = [
            scene.f1([rival(scene, *view, *setting) for view in tuning_views], tuning)
            for setting in settings
        ]
        best = settings[np.argmax(tuned)]
        scores[name] = scene.f1([rival(scene, *view, *best) for view in scored_views], incidents)
    return scores


def measure(scene, tuning, incidents, on_a_budget):
    rng, every = np.random.default_rng(0), list(range(len(scene.inventory.probes)))
    tuning_seen, seen = (
        [random_probes(scene, case, rng) if on_a_budget else every for case in cases]
        for cases in (tuning, incidents)
    )
    rivals = score_rivals(scene, tuning, tuning_seen, incidents, seen)
    alike, claims = score_faultd(scene, incidents, seen)
    if not on_a_budget:
        return Result(scene, {"faultd": alike} | rivals, claims, 0, [])
    chosen, ties = zip(*(chosen_probes(scene, incident) for incident in incidents), strict=True)
    f1, claims = score_faultd(scene, incidents, chosen)
    tied = [each for incident in ties for each in incident]
    per_fault = len(tied) / sum(max(1, len(incident.faults)) for incident in incidents)
    return Result(scene, {"faultd": f1, SAME_PROBES: alike} | rivals, claims, per_fault, tied)


def right_share(claims, lowest, highest=1.01):
    right = claims[(claims[:, 0] >= lowest) & (claims[:, 0] < highest), 1]
    return f"{right.mean():.1%} of {len(right):,}" if len(right) else "none"


def report(results):
    for regime, rows in results.items():
        print(f"{regime}: F1\n")
        asking = ["Probes a fault", "Ties"] if REGIMES[regime] else []
        print_table(
            ["Network", *rows[0].f1, "Right at 0.9 or more", *asking],
            [
                [
                    row.scene.name,
                    *(f"{f1:.3f}" for f1 in row.f1.values()),
                    right_share(row.claims, 0.9),
                    *(
                        (f"{row.probes_per_fault:.0f}", f"{np.mean(row.tied):.0%}")
                        if asking
                        else ()
                    ),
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
        for method in rows[0].f1:
            names = [row.scene.name for row in rows]
            panel.plot([row.f1[method] for row in rows], names, label=method, **STYLES[method])
        panel.set(title=regime, xlabel="F1", xlim=(0, 1.02))
        panel.grid(alpha=0.3)
    panels[0].invert_yaxis()
    panels[1].legend(*panels[0].get_legend_handles_labels(), bbox_to_anchor=(1, 1), loc=2)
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
            results[regime].append(measure(scene, tuning, incidents, on_a_budget))
    report(results)
    plot(results)


if __name__ == "__main__":
    main()
