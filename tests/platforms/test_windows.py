"""Native Windows, under Wine: start-windows.bat, JupyterLab, and `check` with no fork."""

import ast
import json
import shutil
import urllib.request
from pathlib import Path

import pytest
from browser import TOKEN, browser_page, lab
from own_course import RIGHT, with_leaky_relu, work_in, write_exercise
from routes import (
    LESSON,
    assert_checked_and_trained,
    assert_graded_in_full,
    installed_version,
    offer_python,
    work_the_lesson,
)
from support import CORE, ROOT, mlp, regenerate, run, solved
from wine import windows, windows_path, windows_python

pytestmark = pytest.mark.slow

# Through a pipe: Wine cannot hand a Linux file on to a child process as its output.
START = "bash", "-o", "pipefail", "-c", r"wine cmd /c .\\start-windows.bat $* 2>&1 | cat", "start"
HOME = "C:/users/Zoë Ann/mlp-course"


@pytest.fixture(scope="module")
def machine(tmp_path_factory, web):
    root = tmp_path_factory.mktemp("windows")
    python = windows_python(root / "python")
    offered = offer_python(web, python, installed_version(python), "windows", "none")
    with windows(root) as variables:
        yield (
            variables
            | offered
            | {"MLP_COURSE_HOME": HOME.replace("/", "\\"), "UV_LINK_MODE": "copy"}
        )


@pytest.fixture(scope="module")
def set_up(machine, handout):
    """What the first start printed."""
    return run(*START, "--copy-only", cwd=handout, env=machine)


def program(name):
    return f"{HOME}/env/Scripts/{name}.exe"


def test_the_first_start_fetches_python(set_up):
    assert "Fetching Python" in set_up
    assert "✓ MXNet" in set_up


def test_lesson_02_in_jupyterlab(set_up, machine, handout, course, tmp_path):
    offline = machine | {"UV_OFFLINE": "1"}
    with lab(START, handout, tmp_path / "home", offline) as address, browser_page() as page:
        page.goto(f"{address}/?token={TOKEN}")
        work_the_lesson(page)
        urllib.request.urlopen(f"{address}/api/shutdown?token={TOKEN}", b"")
    assert "Setting the course up" not in (tmp_path / "home/log").read_text(errors="replace")
    assert_checked_and_trained(handout / "lessons" / LESSON)
    assert_graded_in_full(handout / "lessons" / LESSON, course)


def test_the_commands(set_up, machine, tmp_path):
    def command(*words, status=0):
        return run("wine", program("mlp-course"), *words, cwd=tmp_path, env=machine, status=status)

    (tmp_path / "é.ipynb").write_text(json.dumps(solved(softmax="softmax/axis-zero")))
    checked = command("check", "é.ipynb", status=1)
    assert "Your columns sum to 1" in checked
    assert f"({CORE}): 18 of 20" in checked
    assert CORE in command("init", "course")
    assert "container" in command("doctor", "--grading", status=1)


def test_check_in_a_kernel(set_up, machine, tmp_path):
    """The same file runs on the Windows and macOS machines of the GitHub workflow."""
    test = windows_path(ROOT / "tests/portable/test_any_system.py")
    options = (
        "-q",
        "--noconftest",
        "-p",
        "no:cacheprovider",
        f"--basetemp={windows_path(tmp_path / 't')}",
    )
    run("wine", program("python"), "-B", "-m", "pytest", *options, test, cwd=tmp_path, env=machine)


def test_a_newer_handout(set_up, machine, handout, course, tmp_path):
    """It changes the installation. The command that runs is among the files replaced."""
    write_exercise(course)
    regenerate(course, with_leaky_relu(course))
    shutil.copytree(
        handout, tmp_path / "next", ignore=shutil.ignore_patterns("lessons", "for-colab")
    )
    mlp(course, "handout", tmp_path / "next", "--lessons", "02")
    work_in(handout / "lessons" / LESSON, relu="def relu(X):\n    return X * (X > 0)  # é")
    offline = machine | {"UV_OFFLINE": "1"}
    update = "update", windows_path(tmp_path / "next.zip")
    said = run("wine", program("mlp-course"), *update, cwd=handout, env=offline, status=1)
    assert "repeat this command with `python -m mlp_lib`" in said
    said = run("wine", program("python"), "-m", "mlp_lib", *update, cwd=handout, env=offline)
    assert "new checker is installed" in said
    assert "Setting the course up" not in run(*START, "--copy-only", cwd=handout, env=offline)
    work_in(handout / "lessons" / LESSON, leaky_relu=RIGHT)
    check = program("mlp-course"), "check", f"lessons/{LESSON}"
    said = run("wine", *check, cwd=handout, env=machine, status=None)
    assert "✓ relu: right" in said
    assert "leaky_relu: right, 10 of 10" in said


def test_only_uvs_own_python_is_used_and_a_failure_waits(set_up, machine, handout):
    home = Path(machine["WINEPREFIX"], "drive_c", HOME[3:])
    assert "mlp-course\\python\\" in (home / "env/pyvenv.cfg").read_text()
    said = run(*START, "one", "two", cwd=handout, env=machine | {"UV_OFFLINE": "1"}, status=1)
    assert "Press any key" in said


def test_the_containers_script(set_up, machine, tmp_path):
    """Python stands in for docker.exe. It runs the file that is named like the sub-command."""
    for name in ("info", "image", "build", "run"):
        (tmp_path / name).write_text("import sys; print(ascii(sys.argv))")
    shutil.copy(
        Path(machine["WINEPREFIX"], "drive_c", HOME[3:], "env/Scripts/python.exe"),
        tmp_path / "docker.exe",
    )
    shutil.copy(Path(machine["WINEPREFIX"], "drive_c", HOME[3:], "env/pyvenv.cfg"), tmp_path)
    script = windows_path(ROOT / "container/run.bat").replace("/", "\\")
    command = "bash", "-o", "pipefail", "-c", 'wine cmd /c "$0" formgrader 2>&1 | cat', script
    words = ast.literal_eval(run(*command, cwd=tmp_path, env=machine).splitlines()[-1])
    assert words[-2:] == ["mlp-course", "formgrader"]
    assert words[words.index("--workdir") + 1] == f"/Z{tmp_path}"
    assert words[words.index("--publish") + 1] == "127.0.0.1:8888:8888"
