"""Set the course up, unless that is done, and open JupyterLab. The start files run this with uv.

python launch.py KIND_OF_PYTHON [OPTIONS FOR mlp-course start]
"""

import contextlib
import ctypes
import hashlib
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

WINDOWS = sys.platform == "win32"
HANDOUT = Path(__file__).absolute().parents[1]
PINS = HANDOUT / "setup" / "requirements.txt"
UV = os.environ["UV"]
# Not in the handout, which students move, hand in whole, and keep in folders that are synced.
HOME = Path(os.environ["MLP_COURSE_HOME"])
ENV = HOME / "env"
PYTHON = ENV / ("Scripts/python.exe" if WINDOWS else "bin/python")
READY = ENV / "ready"  # written last, so a set-up that was cut short is done again
VERSIONS = ["3.14", "3.13", "3.12", "3.11"]
# The libraries that need no others, and so can be put beside MXNet.
DEBIAN_PACKAGES = {"libgomp.so.1": "libgomp1"}
if platform.machine() == "x86_64":
    DEBIAN_PACKAGES["libquadmath.so.0"] = "libquadmath0"


class Failed(Exception):
    """A step has failed. The message tells the student what to do."""

    pass


def run(*command: str | Path, otherwise: str) -> None:
    """Run a command, and raise Failed with the message `otherwise` if it fails."""
    # Paths are relative to the handout: uv would split one at a space, or read a # as a comment.
    if subprocess.run(command, cwd=HANDOUT).returncode:
        raise Failed(otherwise)


def is_usable(python: str | Path) -> bool:
    """Whether a Python runs, and has the modules for Jupyter that a home-built one can lack."""
    try:
        command = [python, "-I", "-c", "import ctypes, sqlite3, ssl, zlib"]
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def choose_python(kind: str) -> str:
    """Return the newest usable Python on this machine, or else a request for uv to fetch one."""
    for version in VERSIONS:
        request = f"cpython-{version}-{kind}"
        command = [UV, "python", "list", "--only-installed", "--output-format=json", request]
        listing = subprocess.run(command, capture_output=True, cwd=HOME).stdout
        for found in json.loads(listing or "[]"):
            if found["variant"] == "default" and is_usable(HOME / found["path"]):
                return str(HOME / found["path"])
    os.environ["UV_MANAGED_PYTHON"] = "1"
    return f"cpython-{VERSIONS[0]}-{kind}"


def set_up(kind: str, wheel: Path) -> None:
    """Make the environment afresh, install the packages and the wheel, and check the result."""
    print("Setting the course up. This takes a few minutes, and only this once.", flush=True)
    again = "for the reason above. Check your connection and free disk space, and start again."
    READY.unlink(missing_ok=True)
    venv = [UV, "venv", "--quiet", "--no-project", "--clear", "--force"]
    run(
        *venv,
        "--python",
        choose_python(kind),
        ENV,
        otherwise=f"Python could not be set up, {again}",
    )
    # The pins are complete. Left to their metadata, MXNet would ask for a NumPy from 2019.
    install = [UV, "pip", "install", "--no-deps", "--only-binary=:all:", "--compile-bytecode"]
    needs = ["-r", "setup/requirements.txt", f"./{wheel.name}", "--refresh-package=mlp-course"]
    run(*install, "--python", PYTHON, *needs, otherwise=f"The packages were not installed, {again}")
    if sys.platform == "linux":
        add_missing_libraries(next(ENV.glob("lib/*/site-packages/mxnet")))
    cannot = "The course cannot run here yet. Fix what is marked above, and start again, or use "
    run(PYTHON, "-P", "-m", "mlp_lib", "doctor", otherwise=f"{cannot}Google Colab: see README.md.")


def swap_wheel(wheel: Path) -> None:
    """Replace only the course's wheel. This takes seconds, and needs no internet."""
    print("Installing this handout's checker.", flush=True)
    READY.write_text(digest(PINS))
    install = [
        UV,
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--offline",
        "--no-cache",
        "--reinstall",
    ]
    again = (
        "The checker was not installed. Close every other window of the course, and start again."
    )
    run(*install, "--python", PYTHON, f"./{wheel.name}", otherwise=again)


def add_missing_libraries(folder: Path) -> None:
    """Copy the system libraries that this machine lacks into MXNet's folder, if possible.

    Debian and Ubuntu let anyone download a package. Elsewhere, `doctor` says what to install.
    """
    for name, package in DEBIAN_PACKAGES.items():
        try:
            ctypes.CDLL(name)
        except OSError:
            with contextlib.suppress(OSError, subprocess.CalledProcessError):
                copy_from_debian(package, name, folder)


def copy_from_debian(package: str, name: str, folder: Path) -> None:
    """Download a Debian package, and copy the library `name` from it into a folder."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "-qq", "download", package], cwd=scratch, check=True)
        subprocess.run(["dpkg-deb", "-x", *Path(scratch).glob("*.deb"), scratch], check=True)
        for library in Path(scratch).rglob(name):
            shutil.copyfile(library, folder / name)


@contextlib.contextmanager
def one_at_a_time() -> Iterator[None]:
    """Hold a lock, so that a second double click cannot wipe what the first is installing."""
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / "lock").open("a") as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise Failed("Another window is setting the course up. Wait for that one.") from None
        yield


def edition(wheel: Path) -> int:
    """Return the number after ".post" in a wheel's name, which is higher in a newer handout."""
    found = re.search(r"\.post(\d+)", wheel.name)
    return int(found[1]) if found else 0


def digest(path: Path) -> str:
    """Return the SHA-256 of a file."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def ensure_set_up(kind: str) -> None:
    """Install whatever has changed since the last start: everything, the wheel, or nothing."""
    wheel = max(HANDOUT.glob("mlp_course-*-py3-none-any.whl"), key=edition, default=None)
    if not wheel:
        raise Failed("The handout's .whl file is missing. Copy it here again from the zip.")
    wanted = [digest(PINS), digest(wheel)]
    with one_at_a_time():
        present = READY.read_text().split() if READY.is_file() and is_usable(PYTHON) else []
        if present[:1] != wanted[:1]:
            set_up(kind, wheel)
        elif present != wanted:
            swap_wheel(wheel)
        READY.write_text(" ".join(wanted))


def open_lab(options: list[str]) -> int:
    """Run `mlp-course start`. Except on Windows, that replaces this process."""
    command = [str(PYTHON), "-P", "-m", "mlp_lib", "start", str(HANDOUT / "lessons"), *options]
    if not WINDOWS:
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is JupyterLab's to answer
    if subprocess.run(command).returncode:
        raise Failed("JupyterLab stopped, for the reason above.")
    return 0


def main(kind: str, *options: str) -> int:
    """Set up and start the course, and return the exit status."""
    for name in ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV"):  # these would be another project's
        os.environ.pop(name, None)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # over a kernel that an earlier course installed
    os.environ["PYTHONUTF8"] = "1"  # or on Windows, nbgrader fails on a verdict's ✗
    try:
        ensure_set_up(kind)
        return open_lab(list(options))
    except KeyboardInterrupt:
        print("\nStopped. Start again to go on.", file=sys.stderr)
    except (Failed, OSError) as problem:
        print(f"\n{problem}", file=sys.stderr)
        # Or the window would close before anyone had read this. start-windows.bat waits by itself.
        if sys.stdin.isatty() and not WINDOWS:
            with contextlib.suppress(EOFError, KeyboardInterrupt):
                input("Press Enter to close. ")
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
