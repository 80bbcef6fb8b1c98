"""Mistakes planted in right answers. MLP_COURSE_PLANTED=10 tries ten times as many."""

import os
import random
from dataclasses import replace

import pytest
from mutants import fates, mutated, mutations
from support import ANSWERS, verdict_in_lesson

from mlp_lib import exercises

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("MLP_COURSE_PLANTED", "1"))
NAMES = [name for name in exercises.by_name() if name != "fit"]  # each try of that is a training


def right_answers(name):
    answers = ANSWERS.values()
    return [a["source"] for a in answers if (a["exercise"], a["verdict"]) == (name, "right")]


def two_small_mistakes(name, rng):
    """To drop a whole step can take the exercise's idea with it, so that is no small mistake."""
    while True:
        source = rng.choice(right_answers(name))
        small = [one for one in mutations(source) if one[0] != "omission"]
        if len({place for _, place, _ in small}) > 1:
            first = rng.choice(small)
            return source, first, rng.choice([one for one in small if one[1] != first[1]])


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
@pytest.mark.parametrize("name", NAMES)
def test_fixing_a_mistake_never_lowers_the_score(name, seed, sandbox):
    def points(source):
        return verdict_in_lesson({"exercise": name, "source": source}, sandbox, seed=0).points

    source, first, second = two_small_mistakes(name, random.Random(f"{name} {seed}"))
    both = mutated(source, first, second)
    if (with_both := points(both)) == 5:  # they cancel, or do no harm
        return
    for one in (mutated(source, first), mutated(source, second)):
        assert points(one) >= with_both, f"{one}\n\nearns less than\n\n{both}"


@pytest.mark.parametrize("name", NAMES)
def test_no_wrong_mutant_gets_full_marks(name):
    for source in random.Random(name).sample(right_answers(name), min(ROUNDS, 3)):
        mutants = [mutated(source, one) for one in mutations(source)]
        own, *found = fates(name, [source, *mutants])
        assert own == "right"
        assert [m for m, fate in zip(mutants, found, strict=True) if "survived" in fate] == []


def test_a_weak_exercise_lets_a_mutant_survive(monkeypatch):
    exercise = exercises.by_name()["relu_backward"]
    weak = replace(
        exercise,
        parts={"values": 5},
        mistakes=[],
        draw_cases=lambda rng: [c for c in exercise.draw_cases(rng) if c.part == "values"],
    )
    source = "def relu_backward(Z, dH):\n    return dH * (Z >= 0)"
    assert fates("relu_backward", [source]) == ["caught"]
    monkeypatch.setattr(exercises, "by_name", lambda: {"relu_backward": weak})
    assert fates("relu_backward", [source])[0].startswith("survived")
