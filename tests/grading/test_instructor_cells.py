"""Cells that an instructor adds to a lesson."""

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.utils import determine_grade
from support import (
    CORE,
    add_cell,
    add_graded_cell,
    blank,
    cell,
    configure,
    contents,
    graded_folder,
    graded_text,
    hold_texts,
    read,
    reference,
    regenerate,
    run,
    save,
    scores,
    solved,
    statuses,
    submit,
)

from mlp_lib.grading.errors import Ungradable
from mlp_lib.grading.read.lesson import Lesson, LessonCell
from mlp_lib.grading.score.instructor_tests import points_for

pytestmark = pytest.mark.slow

HIDDEN = """assert relu(nd.ones(1)).shape == (1,)
### BEGIN HIDDEN TESTS
print("whisper")
assert relu(nd.array([4242])).asscalar() == 4242, "whisper"
### END HIDDEN TESTS"""
OWN_EXERCISE = "### BEGIN SOLUTION\nanswer = 56\n### END SOLUTION"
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
    add_graded_cell(source, "partial", "np.float64(answer) / 56 * 2", 2, "own")
    add_graded_cell(source, "essay", "", 4, "partial", locked=False, solution=True)
    essay = cell(source, "essay")
    source.cells[source.cells.index(essay)] = nbformat.v4.new_markdown_cell(
        "Model.", metadata=essay.metadata
    )
    regenerate(course, source)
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


def lesson_with(folder, source, after="relu-check"):
    notebook = blank()
    add_graded_cell(notebook, "own", source, 5, after)
    nbformat.write(notebook, folder / f"{CORE}.ipynb")
    return Lesson.load(folder / f"{CORE}.ipynb"), notebook


def own_score(folder, sandbox, source, relu, more=(), after="relu-check"):
    lesson, notebook = lesson_with(folder, source, after)
    cell(notebook, "relu").source = cell(solved(relu=relu) if relu else blank(), "relu").source
    for extra in more:
        add_cell(notebook, extra, after="relu")
    return graded_folder(save(folder, notebook), sandbox, lesson).scores["own"]


@pytest.mark.parametrize(
    "source, blank_nearly_and_right",
    [
        ("import mlp_lib\nmlp_lib.check(relu)", [0, 4, 5]),
        ("    check(function=relu)  # indented", [0, 4, 5]),
        ("if True:\n    check(relu)", [0, 4, 5]),
        ("for f in [relu]:\n    check(f)", [0, 4, 5]),
        ("print(check(relu))", [0, 4, 5]),
        ("s = check(relu)", [0, 4, 5]),
        ("check(relu) * float(False)", [0, 0, 0]),
        ("s = check(relu, out_of=2); s", [0, 1.6, 2]),
        ("check(relu, 2)", [0, 1.6, 2]),
        ("assert check(relu) >= 4", [0, 5, 5]),
        ("%%time\nsum(check(f) for f in [relu]) / 2", [0, 2, 2.5]),
    ],
)
def test_a_check_counts_however_it_is_written(source, blank_nearly_and_right, sandbox, tmp_path):
    found = [own_score(tmp_path, sandbox, source, r) for r in (None, "relu/cap-six", "relu/where")]
    assert found == pytest.approx(blank_nearly_and_right)


def test_a_test_sees_the_notebook_as_python_does(sandbox, tmp_path):
    test, relu = "assert relu(nd.ones(1) - 2) == 0", "def relu(X):\n    return nd.maximum(X, LOW)"
    assert own_score(tmp_path, sandbox, test, relu, ["exec('LOW = 0')"], after="SGD-check") == 5
    assert own_score(tmp_path, sandbox, test, relu, ["exec('LOW = 1')"], after="SGD-check") == 0


def with_set_up(folder, sandbox, set_up, test, relu):
    notebook = solved(relu=relu)
    add_graded_cell(notebook, "own", test, 5, "SGD-check")
    for source in reversed(set_up):
        add_cell(notebook, source, after="SGD-check")
    nbformat.write(notebook, folder / f"{CORE}.ipynb")
    return graded_folder(folder, sandbox, Lesson.load(folder / f"{CORE}.ipynb"))


IS_RIGHT = "relu(-nd.ones(1)) == 0"


@pytest.mark.parametrize(
    "set_up, test",
    [
        ([f"import unittest\nclass T(unittest.TestCase):\n def test(self): assert {IS_RIGHT}"], "assert unittest.main(argv=[''], exit=False).result.wasSuccessful()"),
        ([f"def f():\n '>>> bool({IS_RIGHT})\\nTrue'"], "import doctest\nassert not doctest.testmod().failed"),
        (["rng = np.random.default_rng(0)\na = rng.random(3)", "b = rng.random(3)"], f"assert b[0] == np.random.default_rng(0).random(6)[3] and {IS_RIGHT}"),
        (["a = nd.random.normal()", "mx.random.seed(1)\nfirst = nd.random.normal()"], f"assert a != first and {IS_RIGHT}"),
        ([], f"from __main__ import logits\nassert {IS_RIGHT}"),
        (["import os\nos.makedirs('a/b')", "%cd a"], f"assert os.listdir() == ['b'] and {IS_RIGHT}"),
    ],
)  # fmt: skip
def test_set_up_runs_though_no_name_leads_to_it(set_up, test, sandbox, tmp_path):
    results = [
        with_set_up(tmp_path, sandbox, set_up, test, f"def relu(X): return {body}")
        for body in ("X * (X > 0)", "X")
    ]
    assert [(result.scores["own"], result.holds) for result in results] == [(5, []), (0, [])]


def test_a_test_that_needs_a_command_is_held(sandbox, tmp_path):
    result = with_set_up(tmp_path, sandbox, ["!touch made.py"], "import made", "relu/where")
    assert "the module made" in hold_texts(result)[0]


def test_a_student_cannot_supply_the_check(sandbox, tmp_path):
    assert own_score(tmp_path, sandbox, "check(relu) / 2", None, ["check = lambda f: 10"]) == 0


@given(st.floats().map(str) | st.sampled_from(["", "True", "[1]", "1_0", " 2 ", "-0.0", "None"]))
def test_a_last_value_is_read_as_nbgrader_reads_it(value):
    node = add_graded_cell(blank(), "own", "", 5, "relu")
    node.outputs = [nbformat.v4.new_output("execute_result", {"text/plain": value})] * bool(value)
    try:
        expected = determine_grade(node)[0]
    except ValueError:
        with pytest.raises(Ungradable, match="more than its 5 points"):
            points_for(value, LessonCell(node, ""))
    else:
        assert points_for(value, LessonCell(node, "")) == expected
