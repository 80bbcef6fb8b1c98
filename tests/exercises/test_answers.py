"""The checker against labelled answers. A new exercise is found here by itself."""

import logging

import pytest
from support import ANSWERS, ROOT, assert_as_labelled, defined, ids_in, verdict_in_lesson

from mlp_lib import exercises
from mlp_lib.checking.common_mistakes import BROAD_MISTAKES, COMMON_MISTAKES
from mlp_lib.student import verdict_on

CORE_ANSWERS = ids_in(ROOT / "tests/answers/answers.json")


@pytest.fixture(autouse=True)
def no_symptom_raises(caplog):
    with caplog.at_level(logging.INFO, "mlp_lib.checking.diagnose"):
        yield
    assert [(r.getMessage(), r.exc_info[1]) for r in caplog.get_records("call")] == []


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(answer, id=name, marks=[] if name in CORE_ANSWERS else [pytest.mark.slow])
        for name, answer in ANSWERS.items()
    ],
)
def test_in_the_sandbox(answer, sandbox):
    assert_as_labelled(verdict_in_lesson(answer, sandbox, seed=77), answer)


@pytest.mark.parametrize("name", CORE_ANSWERS)
@pytest.mark.slow
def test_in_a_notebook_on_its_own_seed(name):
    answer = ANSWERS[name]
    exercise, namespace = exercises.by_name()[answer["exercise"]], defined(answer["source"])
    assert_as_labelled(verdict_on(exercise, namespace[exercise.name], namespace), answer)


@pytest.mark.parametrize("name", exercises.by_name())
def test_exercise_is_complete(name):
    exercise = exercises.by_name()[name]
    answers = [answer for answer in ANSWERS.values() if answer["exercise"] == name]
    assert sum(answer["verdict"] == "right" for answer in answers) >= 3
    assert sum(answer["verdict"] == "wrong" for answer in answers) >= 5
    assert {m.name for m in exercise.mistakes} <= {answer.get("mistake") for answer in answers}
    assert len(exercise.hints) >= 2
    assert len(exercise.parts) >= 2


def test_each_common_mistake_has_an_answer_that_shows_it():
    shown = {answer.get("mistake") for answer in ANSWERS.values()}
    assert {mistake.name for mistake in (*COMMON_MISTAKES, *BROAD_MISTAKES)} <= shown
