"""pip and conda, with nothing borrowed from the environment that runs the tests."""

import shutil

import pytest
from routes import LESSON, assert_numpy_differs_only_as_known, conda_python
from support import CORE, ROOT, core_scores, run, scores, solved, submit

pytestmark = pytest.mark.slow

NO_COMPILER = {"PIP_ONLY_BINARY": "", "CC": "false", "CXX": "false", "VIRTUAL_ENV": ""}


def assert_works_in_full(env, tmp_path, *nbval):
    """As an instructor and as CI would use it."""
    own = {"PATH": f"{env}/bin:/usr/bin:/bin", "VIRTUAL_ENV": ""}
    run("mlp-course", "init", tmp_path / "course", env=own)
    submit(tmp_path / "course", "s1", solved(softmax="softmax/global-max"))
    run("nbgrader", "autograde", CORE, cwd=tmp_path / "course", env=own)
    assert scores(tmp_path / "course") == {"s1": core_scores(softmax=4)}
    run("pytest", "--nbval", "-q", "-p", "no:cacheprovider", *nbval, cwd=ROOT, env=own)


def pip(python, *arguments):
    return run(python, "-m", "pip", "install", "--no-compile", *arguments, env=NO_COMPILER)


def test_a_git_url_on_the_oldest_python_and_numpy(tmp_path):
    python = conda_python(tmp_path / "env", "3.11", "pip")
    pip(python, f"git+{ROOT.as_uri()}", "numpy==1.23.5")
    assert_numpy_differs_only_as_known(python)
    assert_works_in_full(tmp_path / "env", tmp_path, f"solutions/{LESSON}")


def test_environment_yml(tmp_path):
    conda = shutil.which("micromamba") or shutil.which("conda")
    create = "env", "create", "--yes", "--quiet", "--prefix", tmp_path / "env"
    run(
        conda,
        *create,
        "--file",
        "environment.yml",
        cwd=ROOT,
        env=NO_COMPILER | {"PIP_NO_COMPILE": "0"},
    )
    assert_works_in_full(tmp_path / "env", tmp_path, f"solutions/{LESSON}")


def test_the_wheel_on_the_newest_python_names_the_one_further_command(wheel, tmp_path):
    python = conda_python(tmp_path / "env", "3.14", "pip")
    pip(python, wheel)
    command = "python -m pip install --no-deps mxnet==1.9.1"
    assert command in run(python, "-c", "from mlp_lib import check", cwd=tmp_path, status=1)
    assert command in run(python.with_name("mlp-course"), "doctor", status=1)
    run(python, *command.split()[1:], env=NO_COMPILER)
    assert_works_in_full(tmp_path / "env", tmp_path, "solutions/01-arrays-and-gradients")
