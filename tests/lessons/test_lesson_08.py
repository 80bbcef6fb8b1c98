"""What only lesson 08 has: an answer that is a class, a file that it writes, and a notebook after."""

import json

import pytest
from support import (
    ANSWERS,
    LESSONS,
    ROOT,
    add_cell,
    blank,
    cell,
    graded_folder,
    mlp,
    read,
    reference,
    regenerate,
    released,
    save,
    scores,
    solved,
    submit,
)

from mlp_lib.classroom.handout import build
from mlp_lib.grading.read.student_copy import StudentCopy
from mlp_lib.notebook.reading import read_notebook
from mlp_lib.workspace.handouts import holds_work

pytestmark = pytest.mark.slow

LESSON = "08-to-a-framework"
ONWARD = "pytorch/train-on.ipynb"
RIGHT = ANSWERS["Residual/inner-sequential"]["source"]


def moved_to_a_cell_above():
    """The blank class, further down, must not take the place of the student's."""
    notebook = solved(LESSON, Residual=cell(blank(LESSON), "Residual").source)
    return add_cell(notebook, RIGHT, after="to_gluon-check")


def with_a_helper():
    helper = "def layers(a, b):\n    return gluon.nn.Dense(b), gluon.nn.Dense(a)"
    source = ANSWERS["Residual/two-attributes"]["source"].replace(
        "self.first = gluon.nn.Dense(hidden, in_units=width)\n        self.second = gluon.nn.Dense(width, in_units=hidden)",
        "self.first, self.second = layers(width, hidden)",
    )
    return add_cell(solved(LESSON, Residual=source), helper, after="to_gluon-check")


def test_a_class_is_graded_wherever_it_stands(course, autograde):
    notebooks = {
        "blank": blank(LESSON),
        "moved": moved_to_a_cell_above(),
        "helper": with_a_helper(),
        "list": solved(LESSON, Residual="Residual/unregistered"),
        "broken": solved(LESSON, Residual=RIGHT.replace("X):", "X)")),
    }
    for student, notebook in notebooks.items():
        submit(course, student, notebook, lesson=LESSON)
    submit(course, "helper", (ROOT / "lessons" / ONWARD).read_bytes(), ONWARD, LESSON)
    autograde(course, LESSON)
    found = {
        student: (points["Residual-check"], points["adam-check"])
        for student, points in scores(course, LESSON).items()
    }
    assert found == {
        "blank": (0, 0),
        "moved": (5, 5),
        "helper": (5, 5),
        "list": (3, 5),
        "broken": (0, 5),
    }


def test_the_cell_that_writes_a_file_holds_nobody(tmp_path, sandbox):
    notebook = solved(LESSON, to_state_dict="to_state_dict/relu-not-counted")
    add_cell(notebook, "check(to_state_dict)")
    assert graded_folder(save(tmp_path, notebook, lesson=LESSON), sandbox, LESSON).holds == []


def test_the_solutions_own_network_stays_with_the_instructor(course):
    (course / "solutions" / LESSON / "my-network.npz").write_bytes(b"weights")
    regenerate(course, reference(LESSON), LESSON)
    assert [path.name for path in (course / "lessons" / LESSON).iterdir()] == [f"{LESSON}.ipynb"]


def test_the_pytorch_notebook_goes_out_with_the_lesson(course, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "installers", lambda _: {})
    mlp(course, "handout", tmp_path / "early", "--lessons", "01")
    assert not list(tmp_path.rglob("train-on.ipynb"))

    handout = tmp_path / "late"
    mlp(course, "handout", handout, "--lessons", "08")
    mlp(handout, "start", "--copy-only")
    for folder in ("lessons", "for-colab"):
        assert read(handout / folder / ONWARD).cells == read(ROOT / "lessons" / ONWARD).cells
        assert not holds_work(handout / folder / ONWARD)
    assert not [path for path in handout.rglob("*.md") if "Closed-book" in path.read_text()]
    checked = json.loads(mlp(handout, "check", "lessons", "--json", status=1))
    assert [entry["notebook"] for entry in checked] == [f"lessons/{LESSON}/{LESSON}.ipynb"]


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_pytorch_notebook_is_taken_for_no_lesson(lesson):
    """So a student who hands it in by mistake is flagged, and does not get 0."""
    notebook = read_notebook(ROOT / "lessons" / ONWARD)
    assert not StudentCopy(released(lesson), notebook).is_of_this_lesson
