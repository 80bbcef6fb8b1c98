"""Cells that an instructor adds to a lesson."""

import nbformat
import pytest
from support import (
    CORE,
    add_cell,
    add_graded_cell,
    cell,
    configure,
    contents,
    graded_text,
    read,
    reference,
    republish,
    run,
    scores,
    solved,
    statuses,
    submit,
)

HIDDEN = """assert relu(nd.ones(1)).shape == (1,)
### BEGIN HIDDEN TESTS
print("whisper")
assert relu(nd.array([4242])).asscalar() == 4242, "whisper"
### END HIDDEN TESTS"""
OWN_EXERCISE = "### BEGIN SOLUTION\nanswer = 42\n### END SOLUTION"
# Looks up the stack for the hidden test's text, to print it from a visible one.
SNOOP = """import linecache
def relu(X):
    print(linecache.cache)
    return X * (X > 0)"""


@pytest.fixture(scope="module")
def graded(module_course):
    course, source = module_course, reference()
    cell(source, "relu-check").metadata.nbgrader.points = 10
    cell(source, "softmax-check").source += "\nassert softmax.__name__ == 'softmax'"
    add_graded_cell(source, "hidden", HIDDEN, 3, "relu-check")
    add_graded_cell(source, "visible", "assert relu(probe).sum() == 2", 2, "hidden")
    add_cell(source, "%matplotlib inline\nprobe = nd.array([-1, 2])", after="hidden")
    add_graded_cell(
        source, "own", OWN_EXERCISE, 0, "visible", grade=False, locked=False, solution=True
    )
    add_graded_cell(source, "partial", "np.float64(answer) / 42 * 1.5", 2, "own")
    add_graded_cell(source, "essay", "", 4, "partial", locked=False, solution=True)
    essay = cell(source, "essay")
    source.cells[source.cells.index(essay)] = nbformat.v4.new_markdown_cell(
        "Model.", metadata=essay.metadata
    )
    republish(course, source)
    configure(course, "c.Grader.cpu_seconds = 2")
    answers = {
        "right": {
            "own": "import sys\nprint(1, file=sys.stderr)\nanswer = 6 * 7",
            "essay": "Because.",
        },
        "capped": {"relu": "relu/cap-six", "softmax": "softmax/global-max"},
        "loops": {"relu": "def relu(X):\n while True: pass", "own": "answer = 42"},
        "bare": {"own": "answer = 42"},
        "snoop": {"relu": SNOOP},
    }
    for student, own in answers.items():
        notebook = read(course / "lessons" / CORE / f"{CORE}.ipynb")
        mine = solved(**{name: text for name, text in own.items() if name in ("relu", "softmax")})
        for name in ("relu", "softmax", "cross_entropy", "SGD"):
            cell(notebook, name).source = cell(mine, name).source
        for name in own.keys() & {"own", "essay"}:
            cell(notebook, name).source = own[name]
        for each in notebook.cells if student == "bare" else ():
            each.update(metadata={}, id="lost")
        submit(course, student, notebook)
    run("nbgrader", "autograde", CORE, cwd=course)
    return course


@pytest.mark.parametrize(
    "student, expected",
    [
        ("right", {"relu-check": 10, "hidden": 3, "visible": 2, "partial": 1.5, "essay": None}),
        ("capped", {"relu-check": 8, "hidden": 0, "visible": 2, "softmax-check": 4, "essay": 0}),
        ("bare", {"relu-check": 10, "hidden": 3, "partial": 1.5}),
        ("loops", {"relu-check": 0, "hidden": 0, "visible": 0, "partial": 1.5, "softmax-check": 5}),
    ],
)
def test_scores(graded, student, expected):
    assert expected.items() <= scores(graded)[student].items()


def test_hidden_tests_reach_the_instructor_and_not_the_student(graded):
    assert "whisper" in statuses(graded)["capped"].hidden_outputs["hidden"]
    assert "probe" in graded_text(graded, "snoop")
    run("nbgrader", "generate_feedback", CORE, cwd=graded)
    returned = b"".join((contents(graded / "autograded") | contents(graded / "feedback")).values())
    assert b"whisper" not in returned
    assert b"4242" not in returned
