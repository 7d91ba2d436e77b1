"""How often the 95% intervals hold the true value, beside two usual methods.

Run from the checkout: python -m perf.coverage [TRIALS]
"""

import sys

import numpy as np

from multivideo_bench.scoring.intervals import difference_interval, score_interval
from tests.support import simulation
from tests.support.simulation import SHAPES, as_sample, covered, units_of

CORRELATIONS = (0, 0.2, 0.7)
ACCURACIES = (0.4, 0.97)
GAINS_AND_LOSSES = ((0.15, 0.15), (0.2, 0.1), (0.03, 0.01))
DIALOGUES = (326, 20)


def bootstrap(random, runs, units):
    """The percentile interval of 1,000 resamples of the units."""
    members = np.eye(units.max() + 1)[units]
    count = members.shape[1]
    drawn = random.multinomial(count, np.ones(count) / count, 1000).T
    means = 100 * (runs @ members @ drawn) / (members.sum(axis=0) @ drawn)
    return np.quantile(means, [0.025, 0.975], axis=1).T


def line(random, label, interval, runs_by_correlation, units, truth):
    rows = np.arange(len(units))
    ours, resampled, by_rows, widths = [], [], [], []
    for runs in runs_by_correlation:
        own, others = (
            np.array([interval(as_sample(run, units)) for run in runs]),
            bootstrap(random, runs, units),
        )
        ours.append(covered(own, truth))
        resampled.append(covered(others, truth))
        by_rows.append(covered([interval(as_sample(run, rows)) for run in runs], truth))
        widths.append(np.ptp(own, axis=1).mean() / np.ptp(others, axis=1).mean() if units.any() else np.nan)
    cells = [joined(ours, ".1f"), joined(resampled, ".0f"), joined(by_rows, ".0f"), joined(widths, ".2f")]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def joined(values, form):
    return " / ".join(format(value, form) for value in values)


def main(trials=2000):
    random = np.random.default_rng(0)
    print(f"Each cell: a correlation within units of {joined(CORRELATIONS, 'g')}.")
    print(f"{trials:,} trials, and a quarter of that for dialogues.\n")
    print("| Rows | Truth | Ours | Cluster bootstrap | Ignoring units | Our width over the bootstrap's |")
    for name, shape in SHAPES.items():
        units = units_of(shape)
        for accuracy in ACCURACIES:
            runs = [simulation.scored(random, units, accuracy, within, trials) for within in CORRELATIONS]
            line(random, f"{name} | score {accuracy:.0%}", score_interval, runs, units, 100 * accuracy)
        for gains, losses in GAINS_AND_LOSSES:
            runs = [
                simulation.flipped(random, units, gains, losses, within, trials) for within in CORRELATIONS
            ]
            label = f"{name} | {gains:.0%} gained, {losses:.0%} lost"
            line(random, label, difference_interval, runs, units, 100 * (gains - losses))
        fivefold = [
            simulation.flipped(random, np.tile(units, 5), 0.2, 0.1, within, trials) for within in CORRELATIONS
        ]
        means = [runs.reshape(trials, 5, -1).mean(axis=1) for runs in fivefold]
        line(random, f"{name} | 20% gained, 10% lost, 5 repeats", difference_interval, means, units, 10)
    for name, design in simulation.DECLARED.items():
        found = [simulation.declared_coverage(random, design, within, trials) for within in CORRELATIONS]
        for truth, coverages in zip(("score", "difference"), zip(*found, strict=True), strict=True):
            print(f"| {name} | {truth} | {joined(coverages, '.1f')} |", flush=True)
    for count in DIALOGUES:
        found = [
            simulation.chain_coverage(random, count, 0.5, within, trials // 4) for within in CORRELATIONS
        ]
        for metric in found[0]:
            print(f"| {count} dialogues | {metric} | {joined([each[metric] for each in found], '.1f')} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
