"""A student's first ten minutes: the handout and the commands."""

import ast
import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from jupyterlab_server.config import get_static_page_config
from support import (
    ANSWERS,
    BIN,
    CORE,
    LESSONS,
    ROOT,
    WITHOUT_LANDLOCK,
    blank,
    contents,
    read,
    reference,
    run,
    solution_lines,
    solved,
)

from mlp_lib import __version__, exercises
from mlp_lib.plumbing.editions import edition_in
from mlp_lib.plumbing.errors import CourseError
from mlp_lib.workspace import student_view
from mlp_lib.workspace.start import split_arguments


def save(path, notebook):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook))
    return path


def test_start_never_overwrites(tmp_path):
    mine = save(tmp_path / "lessons" / CORE / f"{CORE}.ipynb", solved())
    before = mine.read_bytes()
    run("mlp-course", "start", "--copy-only", cwd=tmp_path)
    assert mine.read_bytes() == before
    assert contents(tmp_path / "lessons").keys() == contents(ROOT / "lessons").keys()


@pytest.mark.parametrize("inside", ["lessons", f"lessons/{CORE}"])
def test_start_inside_the_lessons_makes_no_second_copy(tmp_path, inside):
    shutil.copytree(ROOT / "lessons", tmp_path / "lessons")
    before = contents(tmp_path)
    run("mlp-course", "start", "--copy-only", cwd=tmp_path / inside)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "words, folder, options",
    [
        ("--port 8812", "lessons", "--port 8812"),
        ("--port=8812 work", "work", "--port=8812"),
        ("--no-browser work --ip ::1", "work", "--no-browser --ip ::1"),
        ("work --ServerApp.port 1 -y", "work", "--ServerApp.port 1 -y"),
    ],
)
def test_start_tells_its_folder_from_an_options_value(words, folder, options):
    assert split_arguments(words.split()) == (Path(folder), options.split())


def test_start_takes_one_folder():
    with pytest.raises(CourseError, match="in quotes"):
        split_arguments(["My", "lessons"])


def test_assignment_list_is_shown_only_with_an_exchange(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", "")
    (tmp_path / "nbgrader_config.py").write_text(f"c.Exchange.root = {str(tmp_path / 'ex')!r}")
    for hidden in (True, False):
        with student_view.student_view():
            disabled = get_static_page_config(level="all")["disabledExtensions"]
        assert disabled["@jupyter/nbgrader:formgrader"]
        assert ("@jupyter/nbgrader:assignment-list" in disabled) == hidden
        (tmp_path / "ex").mkdir(exist_ok=True)


def test_version():
    assert run("mlp-course", "--version") == f"mlp-course {__version__}\n"


@pytest.mark.slow
def test_check_as_json(tmp_path, either_process):
    helper = "from mine import floor\ndef relu(X): return nd.maximum(X, floor)"
    crash = "def SGD(params, lr):\n    import os; os.abort()"
    path = save(tmp_path / "é.ipynb", solved(relu=helper, softmax="softmax/global-max", SGD=crash))
    (tmp_path / "mine.py").write_text("floor = 0")
    (tmp_path / "empty.ipynb").touch()
    command = [BIN / "mlp-course", "check", "--json", path.name, "empty.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert result.returncode == 1
    assert json.loads(result.stdout) == [
        {
            "notebook": "é.ipynb",
            "exercises": {
                "relu": {"points": 5, "out_of": 5, "mistakes": []},
                "softmax": {"points": 4, "out_of": 5, "mistakes": ["global-max"]},
                "cross_entropy": {"points": 5, "out_of": 5, "mistakes": []},
                "SGD": {"points": 0, "out_of": 5, "mistakes": ["crash"]},
            },
        },
        {"notebook": "empty.ipynb", "exercises": {}, "error": "The file is empty."},
    ]


def test_the_index_lists_every_lesson_and_exercise():
    index = read(ROOT / "lessons/index.ipynb").cells[0].source
    for exercise in exercises.by_name().values():
        link = f"({exercise.lesson}/{exercise.lesson}.ipynb)"
        assert any(link in row and f"`{exercise.name}`" in row for row in index.splitlines())


def test_check_names_mistakes_whatever_the_file_is_called(tmp_path):
    path = save(tmp_path / "Untitled (3).txt", solved(softmax="softmax/axis-zero"))
    (tmp_path / "empty.ipynb").touch()
    output = run("mlp-course", "check", path, tmp_path / "empty.ipynb", status=1)
    assert "Your columns sum to 1" in output
    assert f"({CORE}): 18 of 20" in output
    assert "The file is empty" in output


@pytest.mark.slow
def test_check_is_confined_where_it_can_be_and_works_where_it_cannot(tmp_path):
    path = tmp_path / "mine.ipynb"
    save(path, solved(relu=f"def relu(X):\n open({str(path)!r})\n return X * (X > 0)"))
    assert "PermissionError" in run("mlp-course", "check", path, status=1)
    assert "cannot confine" in run(
        sys.executable, "-c", WITHOUT_LANDLOCK, "mlp-course", "check", path
    )


@pytest.mark.parametrize("make, status", [(reference, 0), (blank, 1)])
@pytest.mark.slow
def test_references_earn_everything_and_blanks_nothing(tmp_path, make, status):
    for lesson in LESSONS:
        save(tmp_path / f"{lesson}.ipynb", make(lesson))
    total = sum(exercise.points for exercise in exercises.by_name().values())
    output = run("mlp-course", "check", tmp_path, status=status)
    assert f"The course: {0 if status else total:g} of {total:g}" in output
    assert "✗" not in output


def test_doctor(tmp_path):
    assert run("mlp-course", "doctor").count("✓") == 5
    (tmp_path / "numpy.py").write_text("__version__ = '1.2.0'")
    save(
        tmp_path / "kernels/python3/kernel.json",
        {"argv": ["/elsewhere/python"], "display_name": ""},
    )
    broken = {"PYTHONPATH": str(tmp_path), "JUPYTER_PATH": str(tmp_path)}
    output = run("mlp-course", "doctor", env=broken, status=1)
    assert "pip install --upgrade numpy" in output
    assert "ipykernel install" in output
    assert "✗ MXNet" in output
    assert "Traceback" not in output


@pytest.mark.slow
def test_the_handout_holds_no_answer(tmp_path):
    address = 'https://example.org/a "b".whl?x=1&y=$z'
    run("python", ROOT / "scripts/handout.py", tmp_path / "built", "--wheel-url", address)
    shutil.unpack_archive(tmp_path / "built/mlp-course-handout.zip", tmp_path)
    handout = tmp_path / "mlp-course-handout"
    wheel = next(handout.glob("*.whl"))
    for name in ("README.md", "environment.yml", ".devcontainer/Dockerfile"):
        assert wheel.name in (handout / name).read_text()
    call = ast.parse(read(handout / "for-colab" / CORE / f"{CORE}.ipynb").cells[2].source).body[-1]
    assert [keyword.value.value for keyword in call.value.keywords] == [
        "https://example.org/a%20%22b%22.whl?x=1&y=$z",
        hashlib.sha256(wheel.read_bytes()).hexdigest(),
        edition_in(wheel.name),
    ]
    with zipfile.ZipFile(wheel) as archive:
        files = contents(handout) | {Path(name): archive.read(name) for name in archive.namelist()}
    plain = [data for path, data in files.items() if path.suffix not in (".exe", ".gz", ".whl")]
    text = b"\n".join(plain).decode().replace('\\"', '"').replace(r"### BEGIN SOLUTION\n\1", "")
    bodies = [answer["source"].strip().partition("\n")[2].strip() for answer in ANSWERS.values()]
    secrets = [*solution_lines(), "BEGIN SOLUTION\\n", *(body for body in bodies if len(body) > 45)]
    assert [secret for secret in secrets if secret in text] == []
