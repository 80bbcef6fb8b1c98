"""Nothing that is not the student's fault costs points."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from support import (
    CORE,
    core_scores,
    environment,
    graded_folder,
    run,
    save,
    scores,
    solved,
    statuses,
    submit,
)

from mlp_lib.checking.limits import Limits
from mlp_lib.running.sandbox import client
from mlp_lib.running.sandbox.client import MachineTrouble, Sandbox, Unconfinable

pytestmark = pytest.mark.slow

AUTOGRADE = "nbgrader", "autograde", CORE
# Right, but it takes a while, and shows a file meanwhile.
SLOW = "import os, time\ndef relu(X):\n    if not os.path.exists('busy'):\n        open('busy', 'w')\n        {}\n    return X * (X > 0)"
WAITS = solved(relu=SLOW.format("time.sleep(0.6)"))
COMPUTES = solved(relu=SLOW.format("while time.process_time() < 0.7: pass"))


@pytest.fixture(scope="module")
def hasty():
    with Sandbox(1, Limits(wall_seconds=2)) as started:
        yield started


def busy_process(parent):
    for process in parent.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if os.path.exists(f"{process.cwd()}/busy"):
                return process


@contextlib.contextmanager
def meddling(act, times, parent=None):
    """Do this to each process that is found running the slow answer."""
    done, seen = threading.Event(), []

    def watch():
        while len(seen) < times and not done.wait(0.02):
            if (process := busy_process(parent or psutil.Process())) and process not in seen:
                seen.append(process)
                act(process)

    (thread := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert seen


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGSTOP])
def test_an_outside_signal_leads_to_a_retry(number, hasty, tmp_path):
    with meddling(lambda process: process.send_signal(number), times=1):
        result = graded_folder(save(tmp_path, WAITS), hasty)
    assert (result.points, result.holds) == (20, [])


def test_load_is_not_charged(hasty, tmp_path):
    def crowd(process):
        core = process.cpu_affinity()[:1]
        hogs = [
            psutil.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True)
            for _ in range(6)
        ]
        for each in (process, *hogs):
            each.cpu_affinity(core)
        while busy_process(psutil.Process()):
            time.sleep(0.1)
        for hog in hogs:
            hog.kill()
            hog.wait()

    with meddling(crowd, times=1):
        assert graded_folder(save(tmp_path, COMPUTES), hasty).points == 20


def start(course, *options):
    return subprocess.Popen(
        [*AUTOGRADE, *options],
        cwd=course,
        env=environment(),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` ignores it
    )


def test_a_pause_kills_and_ctrl_c(course):
    submit(course, "a", WAITS)

    def pause(_):
        everyone = [grader, *grader.children(recursive=True)]
        for act in (
            psutil.Process.suspend,
            lambda _: time.sleep(3 / len(everyone)),
            psutil.Process.resume,
        ):
            for process in everyone:
                act(process)

    with (
        start(course, "--Grader.wall_seconds=2") as first,
        meddling(pause, 1, grader := psutil.Process(first.pid)),
    ):
        first.communicate()
    assert scores(course) == {"a": core_scores()}

    submit(course, "b", WAITS)
    with (
        start(course, "--student=b") as second,
        meddling(psutil.Process.kill, 9, psutil.Process(second.pid)),
    ):
        assert "the next run tries again" in second.communicate()[1]
    assert (second.returncode, set(scores(course)["b"].values())) == (1, {None})

    with (
        start(course) as third,
        meddling(lambda _: third.send_signal(signal.SIGINT), 1, psutil.Process(third.pid)),
    ):
        output = third.communicate()[1]
    assert "Interrupted" in output and "Traceback" not in output
    run(*AUTOGRADE, cwd=course)
    assert scores(course) == {"a": core_scores(), "b": core_scores()}


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).returncode:
        pytest.skip("a small disk cannot be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with contextlib.suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


def test_a_full_temporary_folder(small_disk, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(small_disk))
    writes = solved(relu="open('a', 'w', 1).write('1\\n')\ndef relu(X):\n    return X * (X > 0)")
    with Sandbox(1, Limits()) as sandbox:
        sandbox.require_working()
        fill(small_disk)
        for number, files in enumerate([{}, {"mine.py": "x = 1"}]):
            with pytest.raises(MachineTrouble, match="No space left"):
                graded_folder(save(tmp_path / str(number), writes, files), sandbox)


def test_a_full_course_disk(small_disk, course):
    course = shutil.copytree(course, small_disk / "course")
    submit(course, "a", solved())
    fill(small_disk)
    output = run(*AUTOGRADE, cwd=course, status=1)
    assert "Traceback" not in output and ("No space" in output or "disk is full" in output)
    (small_disk / "filler").unlink()
    run(*AUTOGRADE, cwd=course)
    assert statuses(course)["a"].is_graded


def test_the_sandbox_proves_what_it_can_read(tmp_path, monkeypatch):
    readable = client.readable_paths()
    with Sandbox(1, Limits()) as sandbox:
        monkeypatch.setattr(client, "readable_paths", lambda: [*readable, tmp_path])
        with pytest.raises(Unconfinable, match=f"cannot read {tmp_path}"):
            sandbox.require_working()


def test_the_sandbox_proves_what_it_cannot_read(monkeypatch):
    monkeypatch.setattr(client, "readable_paths", list)
    with (
        Sandbox(1, Limits(), secrets=[client.PACKAGE]) as sandbox,
        pytest.raises(Unconfinable, match="must not"),
    ):
        sandbox.require_working()
