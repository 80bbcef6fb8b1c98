"""`dropout` is judged on random results. A right answer must fail less than once in a million."""

import math

import numpy as np

from mlp_lib.checking.calls import Observation
from mlp_lib.checking.exercise import cases_of
from mlp_lib.checking.judge import judge
from mlp_lib.exercises.generalisation import dropout


def test_union_bound_is_below_one_in_a_million():
    comparisons = dropout.MAX_COMPARISONS * 2 * math.exp(-2 * dropout.LENIENCY)
    end_of_range = math.prod(dropout.RATE_ZERO_SHAPE) * 2.0**-24
    always_one_of_two = 2.0**-dropout.PAIR_CALLS
    one_fate_for_a_sign = 4 * 2.0 ** -(math.prod(dropout.SHAPE) // 2)
    assert comparisons + end_of_range + always_one_of_two + one_fate_for_a_sign < 1e-6


def test_the_allowance_is_the_one_that_the_bound_assumes():
    size = math.prod(dropout.SHAPE)
    most = math.floor(size * (0.5 + math.sqrt(dropout.LENIENCY / size)))
    assert dropout.plausible(np.arange(size) < most, 0.5)
    assert not dropout.plausible(np.arange(size) < most + 1, 0.5)


def right_observation(case, rng):
    X, rate, training = case.args.values()
    factor = rng.binomial(1, 1 - rate, X.shape) / (1 - rate) if training else 1
    gradient = None if case.head is None else (factor * case.head).astype("float32")
    return Observation((factor * X).astype("float32"), gradient)


def test_the_bound_counts_every_comparison(monkeypatch):
    chances, plausible = [], dropout.plausible

    def counted(draws, chance):
        chances.append(chance)
        return plausible(draws, chance)

    monkeypatch.setattr(dropout, "plausible", counted)
    cases, rng = cases_of(dropout.EXERCISE, 0), np.random.default_rng(1)
    verdict = judge(dropout.EXERCISE, cases, [right_observation(c, rng) for c in cases], None)
    assert verdict.state == "right"
    assert 0 < len(chances) <= dropout.MAX_COMPARISONS
    assert sum(case.args["X"].size for case in cases if case.args["rate"] == 0) == math.prod(
        dropout.RATE_ZERO_SHAPE
    )
