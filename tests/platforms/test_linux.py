"""The start file on a Linux that has no Python, and what it says on machines that will not do."""

import ctypes
import os
import shutil
import zipfile

import pytest
from browser import TOKEN, browser_page, lab
from routes import (
    LESSON,
    assert_checked_and_trained,
    assert_graded_in_full,
    conda_python,
    installed_version,
    offer_python,
    work_the_lesson,
)
from support import ROOT, run

pytestmark = pytest.mark.slow

TOOLS = "sh dirname uname cksum cut mkdir gzip chmod mv true"


@pytest.fixture(scope="module")
def machine(tmp_path_factory, web):
    """The variables of a machine with a shell and its usual tools, and no more."""
    root = tmp_path_factory.mktemp("linux")
    (root / "bin").mkdir()
    for tool in TOOLS.split():
        (root / "bin" / tool).symlink_to(shutil.which(tool))
    python = conda_python(root / "python", "3.14").parents[1]
    return offer_python(web, python, installed_version(python), "linux", "gnu") | {
        "PATH": str(root / "bin"),
        "XDG_DATA_HOME": str(root / "données de Zoë"),
        "UV_CACHE_DIR": run("uv", "cache", "dir").strip(),
        "VIRTUAL_ENV": "",
    }


def start(handout, machine, *options, status=0):
    return run("sh", handout / "start-linux.sh", *options, env=machine, status=status)


def test_from_nothing_to_a_graded_lesson(handout, machine, web, course, tmp_path):
    archive = web.folder / "python-linux.tar.gz"
    hidden = archive.rename(tmp_path / "hidden")
    assert "Python could not be fetched" in start(handout, machine, status=1)
    hidden.rename(archive)
    no_packages = machine | {"UV_DEFAULT_INDEX": web.url, "UV_NO_CACHE": "1"}
    failed = start(handout, no_packages, status=1)
    assert "The packages were not installed" in failed
    assert "Traceback" not in failed

    command = "sh", handout / "start-linux.sh"
    with lab(command, tmp_path, tmp_path / "home", machine) as address, browser_page() as page:
        page.goto(f"{address}/?token={TOKEN}")
        work_the_lesson(page)
    assert "Using Python 3.14" in (tmp_path / "home/log").read_text()
    assert_checked_and_trained(handout / "lessons" / LESSON)
    assert_graded_in_full(handout / "lessons" / LESSON, course)

    moved = handout.rename(handout.with_name("moved"))
    work, asked = (moved / "lessons" / LESSON).read_bytes(), len(web.asked)
    offline = {name: value for name, value in no_packages.items() if "JSON" not in name}
    assert "Setting" not in start(moved, offline | {"UV_OFFLINE": "1"}, "--copy-only")
    assert ((moved / "lessons" / LESSON).read_bytes(), len(web.asked)) == (work, asked)
    moved.rename(handout)


def test_it_takes_the_machines_python_and_proves_mxnet_on_the_spot(handout, tmp_path):
    """This Python's processor dies in MXNet, as one without AVX does."""
    die = "import os, sys; sys.addaudithook(lambda e, a: e == 'ctypes.dlopen' and 'libmxnet' in str(a) and os.abort())"
    own = {"MLP_COURSE_HOME": str(tmp_path), "UV_PYTHON_DOWNLOADS": "never"}
    broken = shutil.copytree(handout, tmp_path / "handout")
    with zipfile.ZipFile(next(broken.glob("*.whl")), "a") as archive:
        archive.writestr("no_avx.pth", die)
    output = start(broken, own, "--copy-only", status=1)
    assert "✗ MXNet" in output
    assert "Google Colab" in output
    assert "✓ MXNet" in start(handout, own, "--copy-only")


@pytest.mark.parametrize(
    "system, processor, advice",
    [("Linux", "armv7l", "Google Colab"), ("Darwin", "arm64", "install-rosetta")],
)
def test_other_processors_are_sent_to_colab(handout, tmp_path, system, processor, advice):
    fakes = {"uname": f'[ "$1" = -s ] && echo {system} || echo {processor}', "arch": "exit 1"}
    for name, body in fakes.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    fake = {"PATH": f"{tmp_path}:{os.defpath}"}
    output = run("sh", handout / "start-mac.command", env=fake, status=1)
    assert advice in output
    assert "Colab" in output


def test_started_from_inside_the_zip(handout, tmp_path):
    alone = shutil.copy(handout / "start-linux.sh", tmp_path)
    assert "Unzip the whole handout" in run("sh", alone, status=1)


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs Debian or Ubuntu")
def test_a_missing_library_is_had_without_installing_it(tmp_path):
    code = "import launch, pathlib; launch.copy_from_debian('libgomp1', 'libgomp.so.1', pathlib.Path.cwd())"
    variables = {
        "PYTHONPATH": str(ROOT / "mlp_lib/classroom/handout/files/setup"),
        "UV": "",
        "MLP_COURSE_HOME": "",
    }
    run("python", "-B", "-c", code, cwd=tmp_path, env=variables)
    assert ctypes.CDLL(str(tmp_path / "libgomp.so.1")).omp_get_max_threads() > 0


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-manylinux_2_28",
        "aarch64-manylinux_2_28",
        "x86_64-pc-windows-msvc",
        "x86_64-apple-darwin",
    ],
)
def test_every_pin_has_a_wheel(tmp_path, platform, python):
    target = "--python-platform", platform, "--python-version", python
    pins = (
        "--no-deps",
        "--only-binary=:all:",
        "-r",
        ROOT / "mlp_lib/classroom/handout/files/setup/requirements.txt",
    )
    assert "+ mxnet==" in run(
        "uv", "pip", "install", "--dry-run", "--target", tmp_path, *target, *pins
    )
