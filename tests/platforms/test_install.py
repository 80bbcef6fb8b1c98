"""The package as users install it, and `mlp-course init`."""

import re
import shutil
import zipfile

import pytest
from nbgrader.apps import NbGraderAPI
from support import (
    CORE,
    LESSONS,
    ROOT,
    blank,
    contents,
    core_scores,
    environment_with,
    reference,
    run,
    scores,
    solution_lines,
    solved,
    submit,
)

from mlp_lib.classroom.course import Course
from mlp_lib.plumbing import libraries
from mlp_lib.plumbing.libraries import Library

pytestmark = pytest.mark.slow


def unversioned(names):
    return [re.sub(r"\.post\d+", "", name) for name in names]


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_package_grades_and_holds_no_solution(tmp_path, route):
    if route == "wheel":
        run("uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        requirement = f"git+{ROOT.as_uri()}"
    packages = environment_with(requirement, tmp_path / "env")
    shipped = b"".join(contents(packages).values())
    assert not [line for line in solution_lines() if line.encode() in shipped]
    course, scripts = tmp_path / "course", tmp_path / "env/bin"
    run(scripts / "mlp-course", "init", course, cwd=tmp_path)
    submit(course, "right", solved())
    submit(course, "blank", blank())
    run(scripts / "python", "-m", "nbgrader", "autograde", CORE, cwd=course)
    assert scores(course) == {"right": core_scores(), "blank": core_scores(0, 0, 0, 0)}
    if route == "wheel":
        run(scripts / "mlp-course", "handout", tmp_path / "out", "--lessons", "02", cwd=course)
        ours, made = (
            zipfile.ZipFile(w).namelist() for w in (requirement, *tmp_path.glob("out/*.whl"))
        )
        lacking = set(unversioned(ours)) - set(unversioned(made))
        assert {name.split("/")[2] for name in lacking} == {*LESSONS, "pytorch"} - {CORE}


def test_init_without_solutions_shows_in_formgrader_and_never_overwrites(tmp_path):
    run("mlp-course", "init", tmp_path)
    api = NbGraderAPI(Course.load(tmp_path).directory)
    assert sorted(api.get_source_assignments()) == LESSONS
    assert contents(tmp_path / "lessons").items() <= contents(ROOT / "lessons").items()
    (tmp_path / "lessons" / CORE / f"{CORE}.ipynb").write_text("mine")
    with (tmp_path / "nbgrader_config.py").open("a") as config:
        config.write("# mine\n")
    before = contents(tmp_path)
    run("mlp-course", "init", tmp_path)
    assert contents(tmp_path) == before


def test_init_refuses_plainly(tmp_path):
    output = run("mlp-course", "init", tmp_path / "new", "--solutions", tmp_path, status=1)
    assert "no solution notebooks" in output
    (tmp_path / "nbgrader_config.py").write_text("c = get_config()\n")
    assert "already an nbgrader course" in run("mlp-course", "init", tmp_path, status=1)
    assert len(contents(tmp_path)) == 1


def test_a_checkout_can_be_the_course(tmp_path):
    for folder in ("solutions", "lessons"):
        shutil.copytree(ROOT / folder / CORE, tmp_path / folder / CORE)
    before = contents(tmp_path)
    run("mlp-course", "init", ".", "--solutions", "solutions", cwd=tmp_path)
    submit(tmp_path, "reference", reference())
    run("nbgrader", "autograde", CORE, cwd=tmp_path)
    assert scores(tmp_path) == {"reference": core_scores()}
    assert before.items() <= contents(tmp_path).items()


@pytest.mark.parametrize(
    "pretence, advice",
    [
        ("import numpy; numpy.__version__ = '1.19.5'", "pip install --upgrade numpy"),
        ("import sys, mlp_lib; sys.version_info = (3, 9, 0)", "needs Python 3.11 or later"),
        ("import os; os.uname = lambda: os.uname_result([*'abcd', 'riscv64'])", "Google Colab"),
    ],
)
def test_a_machine_that_will_not_do_is_told_what_to_do(pretence, advice):
    assert advice in run("python", "-c", f"{pretence}; from mlp_lib import check", status=1)


def test_a_missing_library_comes_with_its_install_line():
    problem = libraries.problem_loading(
        [
            Library("libno.so.1", "libno1", "no"),
            libraries.OPENMP,
            Library("libnor.so", "libnor", "nor"),
        ]
    )
    assert "`sudo apt-get install libno1 libnor`" in problem


@pytest.mark.parametrize(
    "statement, absent",
    [
        ("from mlp_lib import *; from mlp_lib import plots", "nbgrader"),
        ("import mlp_lib.kernel.advice", "numpy"),
        (
            "from mlp_lib.cli.commands import mlp_course; mlp_course(['--help'], standalone_mode=False)",
            "mxnet",
        ),
    ],
)
def test_imports_stay_light(statement, absent):
    run("python", "-c", f"import sys; {statement}; assert {absent!r} not in sys.modules")
