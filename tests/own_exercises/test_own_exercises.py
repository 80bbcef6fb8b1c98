"""An exercise in the course folder, as docs/adding-an-exercise.md has it."""

import json
import shutil
import zipfile

import nbformat
import numpy as np
import pytest
from kernels import kernel, shown
from mxnet import nd
from nbgrader.converters.base import NbGraderException
from own_course import (
    LEAKY,
    PLAIN,
    REFERENCE,
    RIGHT,
    STEEP,
    answered,
    source_of,
    with_leaky_relu,
    write_exercise,
)
from support import (
    CORE,
    add_graded_cell,
    cell,
    contents,
    exported,
    mlp,
    regenerate,
    run,
    scores,
    submit,
)

from mlp_lib import exercises, own_exercises
from mlp_lib.checking.exercise import cases_of
from mlp_lib.checking.vocabulary import Exercise, like
from mlp_lib.plumbing.errors import CourseError
from mlp_lib.student import verdict_on

pytestmark = pytest.mark.slow

LESSON = f"lessons/{CORE}/{CORE}.ipynb"
TRAP = "open({!r}, 'w')\n"


@pytest.fixture
def own(course):
    write_exercise(course)
    regenerate(course, with_leaky_relu(course))
    return course


def leaky_scores(course):
    return {student: cells["leaky_relu-check"] for student, cells in scores(course).items()}


def test_the_guides_exercise_is_short():
    assert len(LEAKY.splitlines()) <= 32


def test_it_is_graded_and_regraded_but_never_taken_from_a_submission(own, tmp_path):
    for student, source in {"right": RIGHT, "plain": PLAIN, "steep": STEEP}.items():
        path = submit(own, student, answered(own / LESSON, leaky_relu=source))
    write_exercise(path.parent, TRAP.format(str(tmp_path / "ran")) + LEAKY.replace("0.1", "0.2"))
    run("nbgrader", "autograde", CORE, cwd=own)
    assert leaky_scores(own) == {"right": 10, "plain": 0, "steep": 6}
    write_exercise(own, LEAKY.replace("0.1", "0.2"))
    assert exported(own)["right"] == ("not autograded", "")
    assert "no longer earns full marks" in run("nbgrader", "autograde", CORE, cwd=own, status=1)
    assert leaky_scores(own)["right"] == 10
    reference = source_of(own)
    cell(reference, "leaky_relu").source = REFERENCE.replace("/ 10", "/ 5")
    nbformat.write(reference, own / "solutions" / CORE / f"{CORE}.ipynb")
    run("nbgrader", "autograde", CORE, cwd=own)
    assert leaky_scores(own) == {"right": 6, "plain": 0, "steep": 10}

    for name in ("nbgrader_config.py", "nbgrader_config.json", "lessons", "solutions/x"):
        (path.parent / name).parent.mkdir(exist_ok=True)
        (path.parent / name).write_text("# mlp_lib")
    (entry,) = json.loads(mlp(path.parent, "check", "--json", path.name, status=1))
    assert entry["exercises"]["leaky_relu"] == {"points": 10, "out_of": 10, "mistakes": []}
    assert not (tmp_path / "ran").exists()

    (own / "exercises/leaky_relu.py").unlink()
    output = run("nbgrader", "autograde", CORE, "--force", cwd=own, status=1)
    assert "checks leaky_relu, which is no known exercise" in output
    assert leaky_scores(own)["steep"] == 10


def test_a_download_that_is_shaped_like_a_course_is_not_trusted(own, tmp_path):
    download = shutil.copytree(own, tmp_path / "download")
    write_exercise(download, TRAP.format(str(tmp_path / "ran")) + LEAKY)
    notebook = f"solutions/{CORE}/{CORE}.ipynb"
    assert "run `mlp-course trust`" in run("mlp-course", "check", notebook, cwd=download)
    with kernel(download) as started:
        started.run("from mlp_lib import check\ndef relu(X): return X * (X > 0)\ncheck(relu)")
    assert not (tmp_path / "ran").exists()
    mlp(download, "trust")
    assert "leaky_relu" in run("mlp-course", "check", notebook, cwd=download)
    assert (tmp_path / "ran").exists()


def test_check_finds_it_in_the_course_and_shows_the_cells_points(own, either_process):
    with kernel(own / "solutions" / CORE) as notebook:
        notebook.run("from mlp_lib import check\nfrom mxnet import nd")
        assert "right, 10 of 10" in shown(notebook.run(f"{RIGHT}\ncheck(leaky_relu)"))
        write_exercise(own, LEAKY.replace("only shrink", "only wilt"))
        assert "only wilt" in shown(notebook.run(f"{PLAIN}\ncheck(leaky_relu)"))
        loss = "def cross_entropy(p, y): return -(y * nd.log(leaky_relu(p) + 1e-9)).sum(axis=1)"
        helped = notebook.run(f"def leaky_relu(X): return -X\n{loss}\ncheck(cross_entropy)")
        assert "right, 5 of 5" in shown(helped)


def test_gradescopes_zip_has_it(own):
    write_exercise(own, LEAKY.replace('"leaky_relu"', '"next_week"'), "next_week")
    mlp(own, "gradescope", CORE, "--out", "g.zip")
    names = [n for n in zipfile.ZipFile(own / "g.zip").namelist() if "own_exercises" in n]
    assert names == [f"mlp_lib/own_exercises/{name}.py" for name in ("__init__", "leaky_relu")]


@pytest.mark.parametrize(
    "source, reference, told",
    [
        (None, REFERENCE, "checks leaky_relu, which is no known exercise"),
        (LEAKY, REFERENCE.replace("/ 10", "* 0"), "leaky_relu-check: 2 of 10.*only shrink"),
        (LEAKY.replace("def builtin", "def built in"), REFERENCE, "failed to load: SyntaxError"),
        (LEAKY.replace("EXERCISE", "OTHER"), REFERENCE, "has no `EXERCISE"),
        (LEAKY.replace("*shape", "*shap"), REFERENCE, r"NameError.*leaky_relu.py, line \d+"),
        (LEAKY.replace('"gradient"', '"slope"'), REFERENCE, "both points and cases"),
    ],
    ids=["unknown", "reference", "syntax", "no-exercise", "cases", "parts"],
)
def test_generating_refuses_plainly_and_changes_nothing(course, source, reference, told):
    if source:
        write_exercise(course, source)
    before = contents(course / "lessons")
    with pytest.raises(NbGraderException, match=f"(?s){told}"):
        regenerate(course, with_leaky_relu(course, reference))
    assert contents(course / "lessons") == before


def test_a_hidden_test_that_the_reference_fails_is_refused(course):
    notebook = source_of(course)
    hidden = (
        "### BEGIN HIDDEN TESTS\nassert relu(nd.ones(1)) == 2, 'mistyped'\n### END HIDDEN TESTS"
    )
    add_graded_cell(notebook, "more", hidden, 2, "relu-check")
    with pytest.raises(NbGraderException, match="(?s)more: 0 of 2.*mistyped"):
        regenerate(course, notebook)


def test_points_need_not_be_round(course):
    notebook = source_of(course)
    cell(notebook, "relu-check").metadata.nbgrader.points = 10 / 3
    regenerate(course, notebook)
    blank = nbformat.read(course / "lessons" / CORE / f"{CORE}.ipynb", 4)
    assert cell(blank, "relu-check").metadata.nbgrader.points == 10 / 3


def test_the_long_form_and_helpers_load_and_replace_a_shipped_exercise(course):
    write_exercise(course, "SHAPE = (2, 3)", "_shapes")
    long_form = """
from mxnet import nd
from ..checking import Case, Exercise, Fault, Mistake, close, near
from mlp_lib.checking.oracle import evaluate, gradient, sample
from ._shapes import SHAPE

def draw_cases(rng):
    X = sample(rng, *SHAPE)
    yield Case("values", "any", {"X": X}, near(evaluate(nd.relu, X)))

same = Mistake("same", Fault.VALUES, lambda t: close(t.got, t.args["X"]), "It is X.")
EXERCISE = Exercise("relu", "02-mlp-scratch", {"values": 5}, draw_cases, [same], [])
"""
    write_exercise(course, long_form, "relu")
    notebook = answered(course / LESSON, relu="def relu(X):\n    return nd.relu(X)")
    submit(course, "s1", notebook)
    run("nbgrader", "autograde", CORE, cwd=course)
    assert scores(course)["s1"]["relu-check"] == 5


@pytest.mark.parametrize(
    "old, new, told",
    [
        (
            "both_ways(builtin,",
            "[Case('values', 'a', {}), Case('gradient', 'b', {})] or (builtin,",
            "compares nothing",
        ),
        (
            "both_ways(builtin,",
            "[Case(p, 'a', {}, 4) for p in ('values', 'gradient')] or (builtin,",
            "bare value",
        ),
        (
            '{"X": sample(rng, *shape)}, rng)',
            '{"X": sample(rng, *shape)}, rng, slope=lambda s: s)',
            "bare value",
        ),
        ("lambda X: evaluate(nd.relu, X)", "lambda x: x", "asks for `x`"),
        ('"Negative entries become 0. They should only shrink."', '""', "has no `.say"),
        ("hints=[", "hints='Think' or [", "a list of them"),
    ],
)
def test_a_slip_in_an_exercise_is_named(tmp_path, old, new, told):
    write_exercise(tmp_path, LEAKY.replace(old, new))
    own_exercises.use(tmp_path)
    with pytest.raises(CourseError, match=told):
        cases_of(exercises.by_name()["leaky_relu"], 0)


@pytest.mark.parametrize("values", [[-1.5, 2.0], [-1, 2]])
def test_numpys_own_dtypes_reach_an_answer_as_float32(values):
    def draw_cases(rng):
        yield like(nd.relu, "values", "typed in", {"X": np.array(values)})

    exercise = Exercise("relu", CORE, {"values": 5}, draw_cases, [], [])
    assert verdict_on(exercise, lambda X: X * (X > 0), {}).state == "right"
