"""The autograder zip, in a folder laid out as Gradescope's, after its own setup.sh."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from own_course import STEEP, answered, with_leaky_relu, write_exercise
from support import CORE, WITHOUT_LANDLOCK, add_cell, mlp, regenerate, run, solved

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def autograder(module_course):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users
        (root := Path(folder)).chmod(0o755)
        run("mlp-course", "gradescope", CORE, cwd=module_course)
        shutil.unpack_archive(module_course / f"{CORE}-gradescope.zip", root / "source")
        shutil.copy(root / "source/run_autograder", root)
        (root / "submission").mkdir()
        # uv would fetch the instructor's version of Python, if it did not find it.
        run("bash", root / "source/setup.sh", env={"PATH": f"{sys.base_prefix}/bin:{os.defpath}"})
        yield root


def results(root, content, *prefix):
    (root / "submission/mine.ipynb").write_text(json.dumps(content) if content else "")
    run(*prefix, "bash", "run_autograder", cwd=root)
    return json.loads((root / "results/results.json").read_text())


def points(results):
    return [test["score"] for test in results["tests"]]


def test_scores_and_messages(autograder):
    hog = "def relu(X):\n return [bytearray(10**8) for _ in range(7)]"
    notebook = add_cell(solved(relu=hog, softmax="softmax/global-max"), "def SGD(a, b): return 1")
    found = results(autograder, notebook)
    assert points(found) == [0, 4, 5, 5]
    assert "400 MB of memory" in found["tests"][0]["output"]
    assert "each row needs its own" in found["tests"][1]["output"]
    assert "needs a look from your instructor" in found["output"]


def test_a_courses_own_exercise(autograder, course, tmp_path):
    write_exercise(course)
    regenerate(course, with_leaky_relu(course))
    mlp(course, "gradescope", CORE, "--out", "own.zip")
    shutil.unpack_archive(course / "own.zip", tmp_path / "own/source")
    (tmp_path / "own/source/.venv").symlink_to(autograder / "source/.venv")
    (tmp_path / "own/submission").mkdir()
    shutil.copy(autograder / "run_autograder", tmp_path / "own")
    notebook = answered(course / "lessons" / CORE / f"{CORE}.ipynb", leaky_relu=STEEP)
    assert points(results(tmp_path / "own", notebook)) == [0, 6, 0, 0, 0]


def test_what_cannot_be_graded_says_so_out_of_nothing(autograder):
    (test,) = results(autograder, None)["tests"]
    assert (test["max_score"], test["output"]) == (0, "Not graded. The file is empty.")


@pytest.mark.skipif(os.geteuid() != 0, reason="Gradescope runs as root")
@pytest.mark.parametrize(
    "attempt",
    [
        "open('{root}/source/grader.json')",
        "os.listdir('{root}/source/lesson')",
        "open('{root}/results/results.json')",
        "open('{root}/results/new', 'w')",
        "open('{root}/source/mlp_lib/data.py', 'a')",
        "os.setuid(0)",
        "os.fork()",
    ],
)
def test_without_landlock_code_runs_as_nobody(autograder, attempt):
    relu = f"import os\ndef relu(X):\n {attempt.format(root=autograder)}\n return X * (X > 0)"
    softmax = "import os, fractions\nopen('a', 'w')\nassert os.getuid() != 0\ndef softmax(y):\n    e = nd.exp(y - y.max(1, keepdims=True))\n    return e / e.sum(1, keepdims=True) * fractions.Fraction(1).numerator * (os.getuid() != 0)"
    found = results(
        autograder, solved(relu=relu, softmax=softmax), sys.executable, "-c", WITHOUT_LANDLOCK
    )
    assert points(found) == [0, 5, 5, 5], found
    assert "PermissionError" in found["tests"][0]["output"]


def test_out_of_time_keeps_what_was_graded(autograder):
    job = autograder / "source/grader.json"
    job.write_text(json.dumps(json.loads(job.read_text()) | {"seconds": 12}))
    found = results(autograder, solved(SGD="import time\ndef SGD(a, b): time.sleep(999)"))
    assert points(found) == [5, 5, 5, 0]
    assert "ran out of time" in found["output"]
