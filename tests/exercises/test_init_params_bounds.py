"""init_params is judged statistically. A right answer must fail less than once in a million."""

import math
from itertools import pairwise

import numpy as np
import pytest

from mlp_lib.checking.calls import Observation
from mlp_lib.checking.exercise import cases_of
from mlp_lib.checking.judge import judge
from mlp_lib.exercises.going_deeper import init_params as module

LIKELIEST_FLOAT = 2.0**-20  # generous: a float32 draw has 23 random bits or more

DRAWS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
}


def tail(distribution, statistic, n, t):
    """A bound on straying by more than t, worked out apart from the module's SPREADS."""
    if statistic == "mean":  # both are sub-Gaussian with variance proxy 1
        return 2 * math.exp(-n * t**2 / 2)
    if statistic == "distribution":  # Dvoretzky-Kiefer-Wolfowitz, with Massart's constant
        return 2 * math.exp(-2 * n * t**2)
    assert statistic == "mean square"
    if distribution == "uniform":  # Hoeffding: the squares lie from 0 to 3
        return 2 * math.exp(-2 * n * t**2 / 9)
    assert t < 1
    return sum(math.exp(-n * (s - math.log1p(s)) / 2) for s in (t, -t))  # Chernoff, chi-squared


def right_answer(rng, distribution, sizes):
    arrays = []
    for shape in pairwise(sizes):
        arrays += [DRAWS[distribution](rng, shape) * math.sqrt(2 / shape[0]), np.zeros(shape[1])]
    return Observation([array.astype(np.float32) for array in arrays])


def comparisons_made(monkeypatch, distribution, seed):
    """Judge a right answer, and note every comparison that chance could have failed."""
    statistics, copies = [], []
    strays, same = module.strays, module.same

    def noting_strays(statistic, deviation, count):
        statistics.append((statistic, count))
        return strays(statistic, deviation, count)

    def noting_same(a, b):
        copies.append(max(a.size, module.SHORTEST_COPY))
        return same(a, b)

    monkeypatch.setattr(module, "strays", noting_strays)
    monkeypatch.setattr(module, "same", noting_same)
    cases, rng = cases_of(module.EXERCISE, seed), np.random.default_rng(seed)
    observed = [right_answer(rng, distribution, case.args["sizes"]) for case in cases]
    assert judge(module.EXERCISE, cases, observed, None).state == "right"
    return statistics, copies


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("distribution", DRAWS)
def test_union_bound_over_all_cases(monkeypatch, distribution, seed):
    statistics, copies = comparisons_made(monkeypatch, distribution, seed)
    # Two statistics for each large matrix, and one look at a distribution.
    large = [*module.SCALE_SIZES.values(), module.DISTRIBUTION_SIZES]
    assert len(statistics) == 2 * sum(len(sizes) - 1 for sizes in large) + 1

    # An answer may mix the two distributions, so each comparison takes the worse.
    risk = sum(
        max(tail(d, statistic, n, module.tolerance(statistic, n) - module.ROUNDING) for d in DRAWS)
        for statistic, n in statistics
    )
    risk += sum(LIKELIEST_FLOAT**size for size in copies)
    assert risk <= len(statistics) * 2 * math.exp(-module.EXPONENT) < 1e-6
