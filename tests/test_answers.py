"""The checker against labelled answers. A new exercise is found here by itself."""

import json

import pytest
from support import ANSWERS, IMPORTS, ROOT

from mlp_lib import exercises
from mlp_lib.student import verdict_on

MISTAKES = json.loads((ROOT / "tests/expected_mistakes.json").read_text())
MISTAKES |= {name: answer["mistake"] for name, answer in ANSWERS.items() if "mistake" in answer}
ON_MANY_SEEDS = {a["id"] for a in json.loads((ROOT / "tests/answers/answers.json").read_text())}


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_verdict_and_diagnosis(answer):
    exercise, namespace = exercises.by_name()[answer["exercise"]], {"__name__": "__main__"}
    exec(IMPORTS + answer["source"], namespace)
    expected = {"right": [], "builtin": ["builtin"]}.get(answer["verdict"])
    for seed in range(20 if answer["id"] in ON_MANY_SEEDS else 1):
        verdict = verdict_on(exercise, namespace[exercise.name], namespace, seed)
        named = [finding.mistake for finding in verdict.findings]
        assert named[:1] == (expected if expected is not None else [MISTAKES[answer["id"]]])
        assert (verdict.points == exercise.points) == (answer["verdict"] == "right")
        assert answer["verdict"] != "builtin" or verdict.points == 0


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
