"""Runs that are killed, repeated or overlapped, and notebooks damaged at random."""

import fcntl
import json
import subprocess
import tracemalloc

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    ANSWERS,
    CORE,
    ROOT,
    blank,
    core_scores,
    environment,
    exported,
    gradebook,
    run,
    scores,
    solved,
    statuses,
    submit,
)

from mlp_lib.grading.in_nbgrader.graded_cells import graded_cells
from mlp_lib.grading.in_nbgrader.graded_notebook import graded_notebook
from mlp_lib.grading.read.lesson import Lesson
from mlp_lib.grading.read.statements import statements_of
from mlp_lib.grading.read.student_copy import StudentCopy
from mlp_lib.grading.read.submission import Submission
from mlp_lib.grading.score.grade import grade
from mlp_lib.notebook.reading import UnreadableNotebook, parse_notebook

pytestmark = pytest.mark.slow

AUTOGRADE = "nbgrader", "autograde", CORE
LESSON = Lesson.load(ROOT / "lessons" / CORE / f"{CORE}.ipynb")
RIGHT = json.dumps(solved())


def start(course):
    return subprocess.Popen(
        AUTOGRADE, cwd=course, env=environment(), stderr=subprocess.PIPE, text=True
    )


def read_until(process, text):
    assert any(text in line for line in process.stderr)


def test_killed_and_run_again(course):
    students = [f"s{number}" for number in range(10)]
    for student in students:
        submit(course, student, solved())
    with start(course) as process:
        read_until(process, "[2/10]")
        helpers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert all(points == core_scores() for points in scores(course).values())
    run(*AUTOGRADE, cwd=course)
    assert scores(course) == dict.fromkeys(students, core_scores())
    assert not [p for p in helpers if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_killed_between_the_gradebook_and_the_status(course):
    """The worst moment: new scores are in, and the student then goes back to the old file."""
    submit(course, "a", solved())
    run(*AUTOGRADE, cwd=course)
    submit(course, "a", blank())
    die = (
        "import os, nbgrader.apps.nbgraderapp as app, mlp_lib.classroom.actions.regrading as r\n"
        "r.Regrade._result_to_store = lambda *_: os.kill(os.getpid(), 9)\napp.main()"
    )
    run("python", "-c", die, *AUTOGRADE[1:], cwd=course, status=-9)
    assert scores(course) == {"a": core_scores(0, 0, 0, 0)}
    submit(course, "a", solved())
    run(*AUTOGRADE, cwd=course)
    assert scores(course) == {"a": core_scores()}


def test_the_scores_of_a_killed_first_run_are_not_final(course):
    submit(course, "a", solved(relu="from missing import relu"))
    die = (
        "import os, nbgrader.apps.nbgraderapp as app, mlp_lib.classroom.actions.regrading as r\n"
        "r.Regrade._result_to_store = lambda *_: os.kill(os.getpid(), 9)\napp.main()"
    )
    run("python", "-c", die, *AUTOGRADE[1:], cwd=course, status=-9)
    assert scores(course) == {"a": core_scores(relu=0)}
    assert exported(course) == {"a": ("not autograded", "")}


@pytest.mark.parametrize("item", ["[]", "{}", "0", '""'])
def test_millions_of_values_are_refused_before_they_are_parsed(item):
    data = f'{{"cells": [], "x": [{",".join([item] * 4_100_000)}]}}'.encode()
    tracemalloc.start()
    with pytest.raises(UnreadableNotebook, match="Clear its outputs"):
        parse_notebook(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(data)


def test_brackets_in_a_long_output_are_not_values():
    notebook = solved() | {"padding": '[{,\\"' * 2_000_000}
    assert len(parse_notebook(json.dumps(notebook).encode()).cells) == len(solved().cells)


def test_resubmission_rewrites_automatic_scores_and_keeps_manual_work(course):
    for student in ("better", "broken", "same"):
        submit(course, student, solved(relu="relu/step"))
    run(*AUTOGRADE, cwd=course)
    with gradebook(course) as book:
        book.find_grade("SGD-check", CORE, CORE, "better").manual_score = 2
        book.find_comment("SGD", CORE, CORE, "better").manual_comment = "See me."
        book.db.commit()
    submit(course, "better", solved(softmax="softmax/global-max"))
    submit(course, "broken", b"")
    output = run(*AUTOGRADE, cwd=course, status=1)
    assert "1 graded (0 repaired), 1 unchanged, 1 needing attention" in output
    assert "better: 12 -> 16" in output
    assert scores(course)["better"] == core_scores(softmax=4)
    assert set(scores(course)["broken"].values()) == {None}
    assert statuses(course)["broken"].state == "flagged"
    with gradebook(course) as book:
        assert book.find_submission(CORE, "better").score == 16
        assert book.find_comment("SGD", CORE, CORE, "better").comment == "See me."


def test_a_second_run_waits(course):
    submit(course, "a", solved())
    with (course / "mlp-course.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = start(course)
        read_until(process, "Waiting for it")
        assert scores(course) == {}
    process.communicate()
    assert scores(course) == {"a": core_scores()}


def test_mistakes_on_the_command_line_are_explained(course):
    assert "The lessons are:" in run("nbgrader", "autograde", "02", cwd=course, status=1)
    assert "Nothing has been handed in" in run(*AUTOGRADE, cwd=course, status=1)


def outcome(data, sandbox):
    try:
        result = grade(Submission(StudentCopy(LESSON, parse_notebook(data))), sandbox, seed=1)
    except UnreadableNotebook as reason:
        return str(reason)
    json.loads(graded_notebook(LESSON, result, graded_cells(LESSON, result)))
    assert all(0 <= points <= 5 for points in result.scores.values())
    return result.scores


def test_a_random_answer_scores_the_same_every_time(sandbox):
    dice = "import random\ndef relu(X):\n return X * (X > 0) + (random.random() < 0.03) * hash('a')"
    data = json.dumps(solved(relu=dice)).encode()
    assert len({str(outcome(data, sandbox)) for _ in range(4)}) == 1


JUNK = st.recursive(
    st.none() | st.integers() | st.text(st.characters(), max_size=9),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)
SNIPPETS = st.sampled_from(
    ["(", '"""', "\n", "\\", "\0", "\f", "%%", "!", "@", " ", "def ", "é", ";", "\ud800"]
)


@st.composite
def damaged(draw):
    notebook = json.loads(RIGHT)
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for cell in draw(st.lists(st.sampled_from(code), max_size=6)):
        at = draw(st.integers(0, len(cell["source"])))
        cell["source"] = cell["source"][:at] + draw(SNIPPETS) + cell["source"][at:]
    for owner in draw(st.lists(st.sampled_from([notebook, *code]), max_size=2)):
        owner[draw(st.sampled_from(sorted(owner)))] = draw(JUNK)
    data = json.dumps(notebook).encode()
    if draw(st.integers(0, 3)) == 3:
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(st.binary(max_size=3)) + data[at + draw(st.integers(0, 999)) :]
    return data


@settings(max_examples=60)
@given(damaged())
def test_damage_gives_a_grade_or_a_reason(sandbox, data):
    result = outcome(data, sandbox)
    assert (
        result.endswith(".") if isinstance(result, str) else result.keys() == core_scores().keys()
    )


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(ANSWERS)),
    st.sampled_from(["print(", "!ls", "x = = 1", "'''", "a b", "%time f("]),
    st.booleans(),
)
def test_a_broken_line_leaves_the_rest_of_its_cell(name, junk, first):
    source = ANSWERS[name]["source"]
    cell = f"{junk}\n{source}" if first and junk != "'''" else f"{source}\n{junk}"
    assert set(statements_of(source)) <= set(statements_of(cell))
