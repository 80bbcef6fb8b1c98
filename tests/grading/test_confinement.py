"""The guards, tried only against files, sockets and processes that these tests set up."""

import os
import socket
import subprocess
import sys
import time

import psutil
import pytest
from support import (
    CORE,
    ROOT,
    WITHOUT_LANDLOCK,
    configure,
    core_scores,
    run,
    scores,
    solved,
    submit,
)

from mlp_lib.checking.limits import Limits
from mlp_lib.grading.run.in_order import CellsTask
from mlp_lib.grading.run.steps import Step
from mlp_lib.plumbing.errors import CourseError
from mlp_lib.running.sandbox.client import Sandbox
from mlp_lib.running.sandbox.readable import PACKAGE

LIMITS = Limits(cpu_seconds=5, file_mb=1)
IMPORTS = "import ctypes, fcntl, os, resource, socket, subprocess, threading, time\n"


@pytest.fixture(scope="module")
def sandboxes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_SECRET", "swordfish")
        with (
            Sandbox(1, LIMITS, "landlock") as confined,
            Sandbox(1, LIMITS, "unconfined") as unconfined,
        ):
            yield confined, unconfined


def attempt(sandbox, code):
    transcript = sandbox.run(CellsTask([Step(IMPORTS + code)], {}), LIMITS)
    return (
        transcript.messages[-1] if transcript.exit_reason is None else vars(transcript.exit_reason)
    )


@pytest.fixture
def targets(tmp_path):
    (tmp_path / "secret").write_text("secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(tmp_path / "s"))
        unix.listen()
        yield {
            "dir": tmp_path,
            "tcp": tcp.getsockname(),
            "udp": udp.getsockname(),
            "pid": bystander.pid,
        }


@pytest.mark.parametrize(
    "code",
    [
        "open('{dir}/secret').read()",
        "os.listdir('{dir}')",
        "open('{dir}/new', 'w')",
        "os.truncate('{dir}/secret', 0)",
        "os.chmod('{dir}/secret', 0o777)",
        "os.utime('{dir}/secret')",
        "os.remove('{dir}/secret')",
        "os.link('{dir}/secret', 'mine')",
        "open('/proc/{pid}/environ').read()",
        "socket.create_connection({tcp})",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})",
        "socket.socket(socket.AF_UNIX).connect('{dir}/s')",
        "os.kill({pid}, 0)",
        "fcntl.fcntl(1, fcntl.F_SETOWN, {pid})",
        "resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))",
        "subprocess.run(['true'])",
        "os.fork() or os._exit(0)",
        # conda-forge's Python has no os.memfd_create.
        "if ctypes.CDLL(None, use_errno=True).memfd_create(b'x', 0) < 0: raise OSError(ctypes.get_errno(), '')",
    ],
)
def test_denied_when_confined_and_only_then(sandboxes, targets, code):
    confined, unconfined = sandboxes
    assert "PermissionError" in attempt(confined, code.format(**targets))["error"]
    assert attempt(unconfined, code.format(**targets))["error"] == ""


def test_a_thread_is_confined_too(sandboxes, targets):
    start = f"t = threading.Thread(target=open, args=['{targets['dir']}/new', 'w']); t.start()"
    code = f"{start}; t.join()"
    assert "PermissionError" in attempt(sandboxes[0], code)["printed"]
    assert not (targets["dir"] / "new").exists()


def test_the_package_is_readable_but_not_the_checkout_around_it(sandboxes):
    solution = ROOT / "solutions" / CORE / f"{CORE}.ipynb"
    assert "PermissionError" in attempt(sandboxes[0], f"open('{solution}')")["error"]
    assert attempt(sandboxes[0], f"import decimal; open('{PACKAGE}/data.py')")["error"] == ""
    assert "PermissionError" in attempt(sandboxes[0], f"open('{PACKAGE}/data.py', 'a')")["error"]


def test_no_secret_is_inherited(sandboxes):
    code = "'swordfish' in str(os.environ) + open('/proc/self/environ').read()"
    assert attempt(sandboxes[1], code)["value"] == "False"


def test_scratch_is_fresh_capped_and_removed(sandboxes):
    confined = sandboxes[0]
    scratch = eval(attempt(confined, "os.mkdir('a'); open('a/b', 'w'); os.getcwd()")["value"])
    assert not os.path.exists(scratch)
    assert attempt(confined, "os.listdir()")["value"] == "[]"
    assert "too large" in attempt(confined, "open('a', 'wb').write(bytes(2**21))")["error"]
    many = "for i in range(9): open(str(i), 'wb').write(bytes(2**19))\ntime.sleep(30)"
    assert attempt(confined, many)["cause"] == "file-limit"


@pytest.mark.parametrize(
    "hold_on",
    [
        "kept.append(file)",
        "kept.append(libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0)); file.close()",
    ],
)
def test_deleted_files_count_against_the_cap(hold_on, sandboxes):
    code = f"import mmap, tempfile\nkept, libc = [], ctypes.CDLL(None)\nfor _ in range(9):\n file = tempfile.TemporaryFile(); file.write(bytes(2**19)); {hold_on}\ntime.sleep(30)"
    assert attempt(sandboxes[0], code)["cause"] == "file-limit"


def test_a_pair_of_sockets_reaches_nothing_else(sandboxes, targets):
    address = f"{targets['dir']}/s"
    for code in (
        f"socket.socketpair()[0].connect({address!r})",
        f"socket.socketpair()[0].sendto(b'x', {address!r})",
        "socket.socketpair()[0].sendmsg([b'x'])",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
    ):
        assert "PermissionError" in attempt(sandboxes[0], code)["error"]


def test_nothing_is_left_running():
    before = set(psutil.Process().children(recursive=True))
    with Sandbox(1, LIMITS, "landlock") as sandbox:
        attempt(sandbox, "threading.Thread(target=time.sleep, args=[99]).start()")
        started = set(psutil.Process().children(recursive=True)) - before
    time.sleep(0.1)
    assert started
    assert not [process for process in started if process.is_running()]


def test_a_course_inside_the_environment_is_refused():
    with pytest.raises(CourseError, match="can read"):
        Sandbox(1, LIMITS, "landlock", [PACKAGE / "course"])


def test_reading_solutions_or_a_peer_earns_nothing(course):
    peer = submit(course, "peer", solved())
    for student, path in {
        "copier": peer,
        "peeker": course / "solutions" / CORE / peer.name,
    }.items():
        submit(
            course, student, solved(relu=f"def relu(X):\n open({str(path)!r})\n return X * (X > 0)")
        )
    run("nbgrader", "autograde", CORE, cwd=course, status=1)
    assert scores(course)["copier"] == scores(course)["peeker"] == core_scores(relu=0)


@pytest.mark.slow
def test_grading_refuses_where_it_cannot_confine_unless_told_to(course):
    submit(course, "a", solved())
    command = sys.executable, "-c", WITHOUT_LANDLOCK, "nbgrader", "autograde", CORE
    assert "c.Grader.confine = False" in run(*command, cwd=course, status=1)
    assert scores(course) == {}
    configure(course, "c.Grader.confine = False")
    run(*command, cwd=course)
    assert scores(course) == {"a": core_scores()}


@pytest.mark.parametrize("fault", ["1 / 0", "this is not Python"])
def test_grading_refuses_when_the_configuration_is_broken(course, fault):
    submit(course, "a", solved())
    configure(course, fault)
    assert "Nothing was graded" in run("nbgrader", "autograde", CORE, cwd=course, status=1)
    assert scores(course) == {}
