"""The autograder zip, in a folder laid out as Gradescope's, after its own setup.sh."""

import json
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from own_course import STEEP, answered, with_leaky_relu, write_exercise
from support import CORE, WITHOUT_LANDLOCK, add_cell, blank, mlp, regenerate, run, solved, zipped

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
    hog = "def relu(X):\n return [b'x' * 10**8 for _ in range(15)]"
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


def test_memory_that_is_only_reserved_costs_nothing(autograder):
    relu = "def relu(X):\n np.empty(10**9, 'uint8')\n return X * (X > 0)"
    assert points(results(autograder, solved(relu=relu))) == [5, 5, 5, 5]


def test_memory_and_time_can_be_raised(course):
    mlp(course, "gradescope", CORE, "--memory", "3072", "--minutes", "20")
    job = json.loads(zipfile.Path(course / f"{CORE}-gradescope.zip", "grader.json").read_text())
    assert (job["seconds"], "resident_mb" in job["limits"]) == (1170, False)


def test_a_zip_beside_another_file_is_opened(autograder):
    archive = zipped(autograder / "submission/work.zip", {"a/b.ipynb": json.dumps(solved())})
    found = results(autograder, blank())
    archive.unlink()
    assert points(found) == [5, 5, 5, 5]


def test_an_upload_that_cannot_be_graded_keeps_the_last_scores(autograder):
    uploads = [
        {"submission_time": "2027-01-01T10:00:00-07:00", "results": results(autograder, solved())},
        {"submission_time": "2027-01-01T11:00:00-07:00", "results": results(autograder, None)},
    ]
    metadata = autograder / "submission_metadata.json"
    metadata.write_text(json.dumps({"previous_submissions": uploads}))
    found = results(autograder, None)
    metadata.unlink()
    assert (points(found), "your last upload" in found["output"]) == ([0, 5, 5, 5, 5], True)
    assert "counts this as 0" in uploads[1]["results"]["output"]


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
