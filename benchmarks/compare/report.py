"""Interleaves the contestants, and prints each one's figure beside the first's."""

import statistics

from benchmarks.figures import spread


def interleaved(contestants, rounds):
    """Each is a function that takes one measurement. The first round only warms up."""
    values = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, measure in contestants.items():
            values[name].append(measure())
    return {name: each[1:] for name, each in values.items()}


def show(title, values, unit="s", digits=2):
    print(title)
    baseline = statistics.median(next(iter(values.values())))
    for name, each in values.items():
        ratio = statistics.median(each) / baseline
        print(f"  {name:28} {spread(each, unit, digits):34} {ratio:.2f}x", flush=True)
