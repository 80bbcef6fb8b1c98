"""What cannot be graded with certainty keeps its score, and waits for a person."""

import copy

import nbformat
import pytest
from nbclient import NotebookClient
from support import (
    CORE,
    add_cell,
    as_in_0_1_0,
    blank,
    cell,
    core_scores,
    exported,
    grade_id,
    graded_folder,
    hold_texts,
    mlp,
    read,
    reference,
    regenerate,
    run,
    save,
    scores,
    solved,
    submit,
)

from mlp_lib.grading.errors import Ungradable
from mlp_lib.grading.read.folder import MAX_FILES_MB

RELU, WRONG_RELU = "def relu(X):\n    return X * (X > 0)", "def relu(X):\n    return X"
MINE = "from mxnet import nd\ndef relu(X):\n    return nd.maximum(X, 0)\n"
NEEDS_EPS = "def cross_entropy(p, y):\n    return -(y * nd.log(p + EPS)).sum(axis=1)"


@pytest.fixture(scope="module")
def with_outputs(tmp_path_factory):
    """All four checks are right in a real kernel, and saved."""
    folder = tmp_path_factory.mktemp("desk")
    (folder / "mine.py").write_text(MINE)
    notebook = solved(relu="from mine import relu", cross_entropy=NEEDS_EPS)
    add_cell(notebook, "EPS = 1e-9", after="softmax-check")
    add_cell(notebook, "EPS = 0.5", after="relu-check")
    wanted = [c for c in notebook.cells if grade_id(c) or c.source.startswith(("from mlp", "EPS"))]
    client = NotebookClient(nbformat.v4.new_notebook(), resources={"metadata": {"path": folder}})
    client.nb.cells = wanted
    client.execute()
    return notebook


@pytest.fixture
def checked(with_outputs):
    return copy.deepcopy(with_outputs)


def eps_cell(notebook):
    return next(each for each in notebook.cells if each.source == "EPS = 1e-9")


def outcome(folder, sandbox, notebook, files=None):
    result = graded_folder(save(folder, notebook, files), sandbox)
    return result.points, " ".join(hold_texts(result))


def test_a_file_that_was_not_handed_in(checked, sandbox, tmp_path):
    points, hold = outcome(tmp_path, sandbox, checked)
    assert points == 15
    assert hold.startswith("relu: the saved check showed 100% for the same code, which earns 0%")
    assert outcome(tmp_path, sandbox, checked, {"mine.py": MINE}) == (20, "")


def test_a_cell_that_was_deleted_though_comments_have_changed(checked, sandbox, tmp_path):
    checked.cells.remove(eps_cell(checked))
    cell(checked, "cross_entropy").source = NEEDS_EPS.replace(":\n", ":  # done\n    'Mine.'\n")
    points, hold = outcome(tmp_path, sandbox, checked, {"mine.py": MINE})
    assert (points, hold[:14]) == (18, "cross_entropy:")


def test_code_that_was_edited_after_its_check_is_not_held(checked, sandbox, tmp_path):
    eps_cell(checked).source = "EPS = 0"
    cell(checked, "SGD").source = "def SGD(params, lr)\n    return 1"
    assert outcome(tmp_path, sandbox, checked, {"mine.py": WRONG_RELU}) == (9, "")


@pytest.mark.parametrize(
    "change", [{"checker": "another"}, {"share": "all"}, {"code": {"relu": 1}}]
)
def test_a_record_of_another_checker_or_a_damaged_one(change, checked, sandbox, tmp_path):
    cell(checked, "relu-check").outputs[0].metadata.mlp_course.update(change)
    points, hold = outcome(tmp_path, sandbox, checked)
    assert (points, "saved check" in hold) == (15, False)


@pytest.mark.parametrize("version, held", [("3.99.1", True), ("3.9.0", False), ("", False)])
def test_syntax_of_a_newer_python(version, held, sandbox, tmp_path):
    notebook = solved(relu="def relu(X):\n    return X ?? 0")
    notebook.metadata.language_info.version = version
    points, hold = outcome(tmp_path, sandbox, notebook)
    assert (points, "saved by Python 3.99" in hold) == (15, held)


def test_a_file_over_the_limit_is_named(sandbox, tmp_path):
    notebook, padding = solved(relu="from mine import relu"), "#" * 2**20
    assert outcome(tmp_path, sandbox, notebook, {"mine.py": MINE + padding}) == (20, "")
    huge = {"mine.py": MINE + padding * MAX_FILES_MB}
    points, hold = outcome(tmp_path, sandbox, notebook, huge)
    assert points == 15
    assert hold.startswith("The code may need mine.py, left out for being over a limit.")
    (tmp_path / "mine.py").rename(tmp_path / "holiday.mov")
    result = graded_folder(tmp_path, sandbox)
    assert "holiday.mov" not in " ".join(hold_texts(result))
    assert result.repairs == ["Left out for being over a limit: holiday.mov."]


UNTITLED = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 + 1")])
EXACT, COPY = f"{CORE}.ipynb", f"{CORE}-Copy1.ipynb"


@pytest.mark.parametrize(
    "files, points, hold",
    [
        ({EXACT: blank(), COPY: solved()}, 20, ""),
        ({EXACT: add_cell(blank(), "1 + 1"), COPY: solved()}, 20, ""),
        ({"mine.ipynb": solved(), "Untitled.ipynb": UNTITLED}, 20, ""),
        ({"a.ipynb": solved(), "b.ipynb": solved(), "c.ipynb": solved("04-backprop")}, 20, ""),
        ({EXACT: solved(), COPY: solved(relu=WRONG_RELU), "d.ipynb": b"{"}, 20, ""),
        (
            {EXACT: solved(relu=WRONG_RELU), COPY: solved(SGD="SGD/builtin-alias")},
            15,
            "different work",
        ),
        ({EXACT: b'{"cells": [', COPY: solved(relu=WRONG_RELU)}, 15, "cannot be read"),
    ],
)
def test_of_several_notebooks_the_one_with_work_is_graded(files, points, hold, sandbox, tmp_path):
    save(tmp_path, {}, files)
    if EXACT not in files:
        (tmp_path / EXACT).unlink()
    result = graded_folder(tmp_path, sandbox)
    assert result.points == points
    assert [hold in reason for reason in hold_texts(result)] == [True] * bool(hold)


def test_a_blank_beside_a_damaged_notebook_is_no_zero(sandbox, tmp_path):
    with pytest.raises(Ungradable, match="Copy1.ipynb: The notebook is cut short"):
        graded_folder(save(tmp_path, blank(), {COPY: b'{"cells": ['}), sandbox)


def filled_in(course, **answers):
    notebook = read(course / "lessons" / CORE / EXACT)
    for each in notebook.cells:
        if grade_id(each) in ("relu", "softmax", "cross_entropy", "SGD"):
            each.source = cell(solved(**answers), grade_id(each)).source
    return notebook


@pytest.mark.slow
def test_other_versions_of_the_lesson_and_settling_them(course):
    def edition(change):
        change(source := reference())
        regenerate(course, source)

    def without_sgd(source):
        source.cells = [c for c in source.cells if grade_id(c) not in ("SGD", "SGD-check")]

    def other_contract(source):
        cell(source, "relu").source = cell(source, "relu").source.replace("max(x, 0)", "x")

    def other_prose(source):
        source.cells[0].source = "# Another introduction"
        source.cells[3].source += "\nimport math"
        cell(source, "relu-check").metadata.nbgrader.points = 7

    for student, change in {
        "lacks": without_sgd,
        "contract": other_contract,
        "prose": other_prose,
    }.items():
        edition(change)
        submit(course, student, filled_in(course, relu=WRONG_RELU))
    edition(lambda source: None)
    submit(course, "old", as_in_0_1_0(solved(relu=WRONG_RELU)))
    later = add_cell(solved(), "def gelu(X): pass")
    later.cells[-1].metadata.nbgrader = {"grade_id": "gelu\ud800", "solution": True}
    submit(course, "later", later)

    def command(*words, status=0):
        return run(*words, cwd=course, status=status)

    output = command("nbgrader", "autograde", CORE, status=1)
    assert "3 needing attention" in output
    for words in ("it lacks SGD", "contract of relu differs", "it has gelu"):
        assert words in output
    assert scores(course)["lacks"] == core_scores(relu=0, SGD=0)
    held, graded = ("held", ""), ("graded", "15")
    assert exported(course) == dict.fromkeys(["lacks", "contract", "later"], held) | {"prose": graded, "old": graded}  # fmt: skip

    def score(*words, status=0):
        return mlp(course, "score", CORE, *words, status=status)

    assert "later: 20 of 20" in score("later", "--accept")
    assert "prose has no hold" in score("prose", "--accept", status=1)
    assert "later has no hold" in score("later", "--accept", status=1)
    assert "Name one student" in score("--accept", status=1)
    assert "Nobody is held" in score("--all", "--accept")
    assert "it lacks SGD" in score("lacks", "--undo")
    # An acceptance outlasts a regrade, but not a new hand-in.
    submit(course, "later", add_cell(later, "1 + 1"))
    command("nbgrader", "autograde", CORE, "--force", status=1)
    assert exported(course).items() >= {"lacks": held, "later": held, "contract": graded}.items()

    # An exercise that the instructor drops holds nobody.
    edition(without_sgd)
    assert "1 needing attention" in command("nbgrader", "autograde", CORE, status=1)


@pytest.mark.parametrize("imports", [False, True])
def test_a_large_file_matters_only_to_a_module_that_is_used(tmp_path, sandbox, imports):
    notebook = solved(softmax="softmax/axis-zero")
    if imports:
        add_cell(notebook, "import tools")
    files = {"tools.py": "import launch", "launch.py": "NAME = 'uv.exe'", "uv.exe": bytes(2**26)}
    result = graded_folder(save(tmp_path, notebook, files), sandbox)
    assert [hold.code for hold in result.holds] == (["files-left-out"] if imports else [])


@pytest.mark.parametrize("folder", ["", "work/"])
def test_a_helper_that_asks_about_the_machine_is_seen_in_any_folder(tmp_path, sandbox, folder):
    source = "from mine import LOW\ndef relu(X):\n    return nd.maximum(X, LOW)"
    helper = "import os\nLOW = 0 if os.path.exists('at-home.txt') else 1"
    files = {f"{folder}{CORE}.ipynb": solved(relu=source), f"{folder}mine.py": helper}
    result = graded_folder(save(tmp_path, blank(), files), sandbox)
    assert "which files are there" in " ".join(hold_texts(result))
