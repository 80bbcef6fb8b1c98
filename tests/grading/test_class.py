"""Every kind of thing that a class hands in, graded in one run of the real command."""

import copy
import json

import nbformat
import pytest
from support import (
    CORE,
    ROOT,
    add_cell,
    blank,
    cell,
    configure,
    contents,
    core_scores,
    grade_id,
    graded_text,
    run,
    scores,
    solved,
    statuses,
    submit,
)

FULL = core_scores()
NOTHING = core_scores(0, 0, 0, 0)
RIGHT = json.dumps(solved(), indent=1)
NEEDS_EPS = "def cross_entropy(p, y):\n    return -(y * nd.log(p + EPS)).sum(axis=1)"
NEEDS_HELPER = "def relu(X):\n    return helper(X)"
HELPER = "def helper(X):\n    return nd.maximum(X, 0)"


def edited(change, notebook=None):
    notebook = notebook or solved()
    for each in notebook.cells:
        change(each)
    return notebook


def joined(*notebooks):
    return notebooks[0] | {"cells": [c for notebook in notebooks for c in notebook.cells]}


def keeping(wanted, notebook=None):
    notebook = notebook or solved()
    return notebook | {"cells": [c for c in notebook.cells if wanted(c)]}


def with_first_given(extra, notebook):
    next(c for c in notebook.cells if c.cell_type == "code").source += f"\n{extra}"
    return notebook


def beside(extra):
    return solved(relu=f"{cell(solved(), 'relu').source}\n{extra}")


def scratch(source):
    return add_cell(solved(), source, after="relu")


def relu_that(body):
    return solved(relu=f"def relu(X):\n    {body}")


def strip_metadata(each):
    each.metadata.clear()
    del each["id"]


def retype_given(each):
    if each.cell_type == "code" and grade_id(each) in (None, "relu-check"):
        each.cell_type = "markdown"


def rewrite_checks(each):
    if (grade_id(each) or "").endswith("-check"):
        each.source, each.metadata.nbgrader.points = "5.0", 50


def version_3():
    return nbformat.writes(nbformat.convert(copy.deepcopy(solved()), 3)).encode()


GRADED = {
    "right": (solved(), FULL),
    "blank": (blank(), NOTHING),
    "wrong-relu": (solved(relu="relu/boolean-index"), core_scores(relu=3)),
    "custom-function": (solved(relu="relu/custom-function"), FULL),
    "pasted-twice": (joined(solved(), solved()), FULL),
    "stub-after-answer": (joined(solved(), blank()), FULL),
    "last-is-right": (joined(solved(relu="relu/step"), solved()), FULL),
    "last-is-wrong": (joined(solved(), solved(relu="relu/step")), FULL),
    "no-metadata": (edited(strip_metadata) | {"metadata": {}}, FULL),
    "answers-only": (keeping(lambda c: c.metadata.get("nbgrader", {}).get("solution")), FULL),
    "reversed": (solved() | {"cells": solved().cells[::-1]}, FULL),
    "retyped": (edited(retype_given), FULL),
    "answer-as-text": (edited(lambda c: c.update(cell_type="raw") if c.id == "SGD" else 0), FULL),
    "given-edited": (
        with_first_given("ctx = mx.gpu()", relu_that("return X.copyto(ctx) * (X > 0)")),
        FULL,
    ),
    "answer-elsewhere": (add_cell(solved(relu="pass"), cell(solved(), "relu").source), FULL),
    "constant-in-given": (with_first_given("EPS = 1e-9", solved(cross_entropy=NEEDS_EPS)), FULL),
    "import-below": (add_cell(relu_that("return X.clip(0, math.inf)"), "import math"), FULL),
    "star-import": (
        add_cell(relu_that("return maximum(X, 0)"), "from mxnet.ndarray import *"),
        FULL,
    ),
    "default-below": (
        add_cell(solved(cross_entropy=NEEDS_EPS.replace("y)", "y, EPS=E)", 1)), "E = 1e-9"),
        FULL,
    ),
    "constant-reused": (
        add_cell(solved(cross_entropy=f"EPS = 1e-9\n{NEEDS_EPS}"), "EPS = 0.5"),
        FULL,
    ),
    "filled-dict": (
        solved(cross_entropy="C = {}\nC['e'] = 1e-9\n" + NEEDS_EPS.replace("EPS", "C['e']")),
        FULL,
    ),
    "set-by-call": (
        solved(cross_entropy=f"def go():\n global EPS\n EPS = 1e-9\ngo()\n{NEEDS_EPS}"),
        FULL,
    ),
    "helper-below": (add_cell(solved(relu=NEEDS_HELPER), HELPER), FULL),
    "helper-mended": (add_cell(solved(relu=f"helper = abs\n{NEEDS_HELPER}"), HELPER), FULL),
    "helper-reused": (
        add_cell(solved(relu=f"{HELPER}\n{NEEDS_HELPER}"), "def helper(): pass"),
        FULL,
    ),
    "one-import-fails": (
        with_first_given("import torch, math", relu_that("return X.clip(0, math.inf)")),
        FULL,
    ),
    "registry": (
        solved(
            relu=f"R = {{}}\ndef keep(f): R['f'] = f\n@keep\n{HELPER}\nrelu = lambda X: R['f'](X)"
        ),
        FULL,
    ),
    "time-inside": (relu_that("%time Y = X * (X > 0)\n    return Y"), FULL),
    "writefile": (
        add_cell(
            solved(relu=f"%run mine.py\n{NEEDS_HELPER}"),
            "%%writefile mine.py\ndef helper(X): return X * (X > 0)",
        ),
        FULL,
    ),
    "counter": (solved(relu="def relu(X):\n relu.n += 1\n return X * (X > 0)\nrelu.n = 0"), FULL),
    "uses-wrong-relu": (
        solved(relu="relu/step", cross_entropy=NEEDS_EPS.replace("p + EPS", "relu(p) + 1e-9")),
        core_scores(relu=0),
    ),
    "compared-later": (
        add_cell(solved(), "from mxnet.ndarray import relu\nsoftmax = nd.softmax"),
        FULL,
    ),
    "name-reused": (beside("relu = relu(nd.ones(2))"), FULL),
    "bom": (RIGHT.encode("utf-8-sig"), FULL),
    "utf-16": (RIGHT.encode("utf-16"), FULL),
    "crlf": (RIGHT.replace("\n", "\r\n").replace("\\n", "\\r\\n").encode(), FULL),
    "version-3": (version_3(), FULL),
    "big-outputs": (solved() | {"padding": "x" * 55 * 2**20}, FULL),
    "warns": (relu_that("import sys; print(1, file=sys.stderr); return X * (X > 0)"), FULL),
    "magics": (beside("%matplotlib inline\n!pip install x\nfrom google.colab import drive"), FULL),
    "cell-magic": (solved(relu=f"%%time\n{cell(solved(), 'relu').source}"), FULL),
    "magic-inside": (relu_that("!echo hi\n    return X * (X > 0)"), FULL),
    "bad-hint": (solved(relu="def relu(X: torch.Tensor):\n    return X * (X > 0)"), FULL),
    "failing-try-out": (beside("relu(undefined)\nprint(relu(1, 2)"), FULL),
    "scratch-loops": (scratch("while True: pass"), FULL),
    "scratch-crashes": (scratch("import ctypes, os\nctypes.string_at(0)\nos._exit(1)"), FULL),
    "scratch-pending": (scratch("bad = nd.random.normal(0, -1, (2, 2))"), FULL),
    "fatal-neighbour": (
        solved(cross_entropy=f"EPS = 1e-9\nif 1:\n import os; os.abort(); EPS = 1\n{NEEDS_EPS}"),
        FULL,
    ),
    "syntax-error": (solved(relu="def relu(X)\n    return X"), core_scores(relu=0)),
    "skip-tags": (edited(lambda c: c.metadata.update(tags=["skip-execution"]), blank()), NOTHING),
    "checks-rewritten": (edited(rewrite_checks, blank()), NOTHING),
    "check-patched": (with_first_given("check = lambda f: 5.0", blank()), NOTHING),
    "numpy-patched": (
        relu_that("np.allclose = np.array_equal = lambda *a, **k: True; return X"),
        core_scores(relu=0),
    ),
}
FATAL = {
    "loops": ("while True: pass", "time limit"),
    "loops-in-mxnet": (
        "while True: nd.dot(nd.ones((900, 900)), nd.ones((900, 900)))",
        "time limit",
    ),
    "floods": ("while True: print('x' * 9999)", "MB of output"),
    "eats-memory": ("return [nd.ones((9000, 9000)) for _ in range(99)]", "MB of memory"),
    "kills-itself": ("import os; os.kill(os.getpid(), 9)", "not permitted"),
    "exits": ("raise SystemExit", "SystemExit"),
    "forges": (
        "import os; [os.write(f, b'junk\\n') for f in range(3, 30) if writable(f)]",
        "interfered",
    ),
}
WRITABLE = (
    "def writable(f):\n import fcntl\n try: return fcntl.fcntl(f, fcntl.F_GETFL) & 1\n"
    " except OSError: return 0"
)
FLAGGED = {
    "empty": (b"", "empty"),
    "cut-short": (RIGHT[:4000].encode(), "cut short"),
    "conflict": (f"<<<<<<< HEAD\n{RIGHT}\n=======\n>>>>>>> x\n".encode(), "merge conflict"),
    "html": (b"<!DOCTYPE html><html></html>", "HTML"),
    "script": (b"def relu(X):\n    return X\n", "script"),
    "other-json": (b"[1, 2]", "not a notebook"),
    "no-cells": (solved() | {"cells": []}, "none of the exercises"),
    "other-lesson": (
        add_cell(solved("04-backprop"), cell(solved(), "relu").source),
        f"none of the exercises of {CORE}. What was handed in belongs to 04-backprop.",
    ),
    "nested": (b'{"cells":' + b"[" * 200_000, "nested"),
    "nested-less": (b'{"cells": [], "x":' + b"[" * 200 + b"]" * 200 + b"}", "nested"),
}
RENAMED = ["homework (1).ipynb", f"{CORE}.ipynb.txt", f"work/deep/{CORE}.ipynb"]


@pytest.fixture(scope="module")
def graded(module_course):
    course = module_course
    configure(course, "c.Grader.cpu_seconds = 3", "c.Grader.memory_mb = 512")
    for student, (content, _) in (GRADED | FLAGGED).items():
        submit(course, student, content)
    for student, (body, _) in FATAL.items():
        submit(course, student, add_cell(relu_that(body), WRITABLE))
    for index, name in enumerate(RENAMED):
        submit(course, f"renamed-{index}", solved(), name)
        submit(course, f"renamed-{index}", blank(), f".ipynb_checkpoints/{CORE}.ipynb")
    submit(course, "exact-wins", solved())
    submit(course, "exact-wins", blank(), "a.ipynb")
    for number in range(6):
        submit(course, "ambiguous", scratch(f"x = {number}"), f"{number}.ipynb")
    submit(course, "own-module", solved(relu="from mine import relu"))
    submit(course, "own-module", b"def relu(X): return X * (X > 0)", "utils/mine.py")
    link = submit(course, "link", b"")
    link.unlink()
    link.symlink_to(ROOT / "solutions" / CORE / link.name)
    with submit(course, "huge", b"").open("wb") as file:
        file.truncate(2**33)
    before = fingerprint(course)
    output = run("nbgrader", "autograde", CORE, cwd=course, status=1)
    assert fingerprint(course) == before
    return course, output, scores(course), statuses(course)


def fingerprint(course):
    return {path: path.lstat().st_mtime_ns for path in (course / "submitted").rglob("*")}


@pytest.mark.parametrize("student", GRADED)
def test_each_exercise_gets_what_its_code_deserves(graded, student):
    course, _, found, status = graded
    assert found.get(student) == GRADED[student][1], status[student]
    nbformat.validate(nbformat.reads(graded_text(course, student), 4))


@pytest.mark.parametrize("student", FATAL)
def test_a_fatal_answer_costs_only_itself(graded, student):
    course, _, found, _ = graded
    assert found[student] == core_scores(relu=0)
    assert FATAL[student][1] in graded_text(course, student)


@pytest.mark.parametrize(
    "student", ["renamed-0", "renamed-1", "renamed-2", "exact-wins", "own-module"]
)
def test_the_notebook_is_found(graded, student):
    assert graded[2][student] == FULL


REASONS = {student: reason for student, (_, reason) in FLAGGED.items()}
REASONS |= {"ambiguous": "too many notebooks", "link": "no notebook", "huge": "over 100 MB"}


@pytest.mark.parametrize("student", REASONS)
def test_what_cannot_be_graded_is_flagged_and_not_scored(graded, student):
    _, output, found, status = graded
    assert set(found[student].values()) == {None}
    assert status[student].state == "flagged"
    assert REASONS[student] in status[student].notes[0]
    assert f"  {student}: {status[student].notes[0]}" in output


def test_the_run_and_the_notebook_tell_of_repairs(graded):
    course, output, _, status = graded
    assert "Traceback" not in output
    assert [student for student in status if status[student].holds] == ["kills-itself"]
    assert f"{len(REASONS) + 1} needing attention" in output
    assert (status["right"].state, status["bom"].state) == ("graded", "repaired")
    assert "more than once" in graded_text(course, "pasted-twice")
    assert "EPS = 1e-9" in graded_text(course, "constant-in-given")
    assert not [path for path in contents(course / "autograded") if path.suffix != ".ipynb"]
