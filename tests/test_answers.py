"""The checker against labelled answers. A new exercise is found here by itself."""

import json

import pytest
from support import ANSWERS, IMPORTS, MISTAKES, ROOT, assert_as_labelled

from mlp_lib import exercises
from mlp_lib.grading.read.files import Files
from mlp_lib.grading.read.picker import Line, Program
from mlp_lib.grading.read.statements import statements_of
from mlp_lib.grading.run.allowance import Allowance
from mlp_lib.grading.score.guess import guess
from mlp_lib.student import verdict_on

ON_MANY_SEEDS = [a["id"] for a in json.loads((ROOT / "tests/answers/answers.json").read_text())]


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_in_the_sandbox(answer, sandbox):
    exercise = exercises.by_name()[answer["exercise"]]
    lines = [Line(statement, 0) for statement in statements_of(IMPORTS + answer["source"])]
    verdict = guess(exercise, Program(lines, [exercise.name]), Allowance(sandbox, Files()), seed=77)
    assert_as_labelled(verdict, answer)


@pytest.mark.parametrize("name", ON_MANY_SEEDS)
def test_in_a_notebook_on_five_seeds(name):
    answer, namespace = ANSWERS[name], {"__name__": "__main__"}
    exercise = exercises.by_name()[answer["exercise"]]
    exec(IMPORTS + answer["source"], namespace)
    for seed in range(5):
        assert_as_labelled(verdict_on(exercise, namespace[exercise.name], namespace, seed), answer)


@pytest.mark.parametrize("name", exercises.by_name())
def test_exercise_is_complete(name):
    exercise = exercises.by_name()[name]
    answers = [answer for answer in ANSWERS.values() if answer["exercise"] == name]
    wrong = [answer["id"] for answer in answers if answer["verdict"] == "wrong"]
    assert sum(answer["verdict"] == "right" for answer in answers) >= 3
    assert len(wrong) >= 5
    assert len({MISTAKES[i] for i in wrong} & {m.name for m in exercise.mistakes}) >= 3
    assert len(exercise.hints) >= 2
    assert len(exercise.parts) >= 2
