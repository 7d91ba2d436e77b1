"""Simulated runs whose true scores are known, for the coverage tests and perf/coverage.py."""

import numpy as np

from multivideo_bench.schema import Dependency, Question
from multivideo_bench.scoring.intervals import Sample
from multivideo_bench.scoring.metrics import CHAIN_METRICS, measure
from multivideo_bench.scoring.samples import credit_for

# Rows per unit, and how many such units. The first two are PerceptionComp's, and its most uneven task's.
SHAPES = {
    "1,114 rows, 273 videos": {1: 116, 2: 11, 3: 13, 4: 22, 5: 32, 6: 20, 7: 11, 8: 11, 9: 12, 10: 11}
    | {11: 2, 12: 5, 13: 2, 14: 3, 16: 1, 20: 1},
    "128 rows, 25 videos": {1: 12, 4: 1, 5: 3, 6: 1, 7: 1, 9: 2, 10: 3, 16: 1, 20: 1},
    "300 rows, 10 videos": {30: 10},
    "25 rows, 25 videos": {1: 25},
    "25 rows, 5 videos": {2: 1, 3: 1, 5: 1, 6: 1, 9: 1},
    "10 rows, 1 video": {10: 1},
}


def units_of(shape):
    sizes = np.repeat(list(shape), list(shape.values()))
    return np.repeat(np.arange(len(sizes)), sizes)


def outcomes(random, units, rates, correlation, trials):
    """Each row's outcome, by its index in `rates`. Two rows of one unit have the given correlation."""
    size = (trials, units.max() + 1)
    own = random.dirichlet(np.array(rates) * (1 / max(correlation, 1e-6) - 1), size)
    return (random.random((trials, len(units), 1)) > own.cumsum(axis=2)[:, units, :-1]).sum(axis=2)


def scored(random, units, accuracy, correlation, trials):
    return outcomes(random, units, [1 - accuracy, accuracy], correlation, trials).astype(float)


def flipped(random, units, gains, losses, correlation, trials):
    """Each row's change between two runs: -1, 0 or 1."""
    return outcomes(random, units, [losses, 1 - gains - losses, gains], correlation, trials) - 1.0


def as_sample(credit, units):
    return Sample(credit[None], np.ones((1, len(units)), bool), units)


def covered(intervals, truth):
    """The percentage of the intervals that hold the truth."""
    return 100 * np.mean([low <= truth <= high for low, high in intervals])


def dialogues(random, count):
    """Dialogues of 4 to 12 turns, in which two later turns in three depend on one of the three before."""
    return [
        Question(
            id=f"{dialogue}/{turn}",
            question="",
            choices=("x", "y"),
            answer="A",
            dialogue_id=str(dialogue),
            turn=turn,
            depends_on=_parents(random, dialogue, turn),
        )
        for dialogue in range(count)
        for turn in range(1, random.integers(5, 14))
    ]


def _parents(random, dialogue, turn):
    if turn == 1 or random.random() < 1 / 3:
        return ()
    parent = random.integers(max(turn - 3, 1), turn)
    return (Dependency(f"{dialogue}/{parent}", "answer" if random.random() < 0.4 else "episodic"),)


def chain_coverage(random, count, accuracy, correlation, trials):
    """Each chain metric's coverage, of its mean over 4,000 other runs."""
    questions = dialogues(random, count)
    units = np.array([int(question.dialogue_id) for question in questions])
    others = scored(random, units, accuracy, correlation, 4000).T.astype(bool)
    truths = measure(CHAIN_METRICS, questions, list(others))
    found = [
        credit_for(CHAIN_METRICS, questions, lambda question: question.dialogue_id, [right.tolist()]).metrics
        for right in scored(random, units, accuracy, correlation, trials).astype(bool)
    ]
    return {name: covered([run[name].interval() for run in found], truths[name].mean()) for name in truths}
