"""Find out why a machine cannot confine code, and say what to do about it."""

import contextlib
import ctypes
import errno
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

LANDLOCK_CREATE_RULESET, ASK_FOR_VERSION = 444, 1  # the same call on x86-64 and Arm
FIRST_KERNEL = (5, 13)
FIRST_RHEL_9_BUILD = 570  # 5.14.0-570 is the kernel of RHEL 9.6
GVISOR_VERSION = "#1 SMP Sun Jan 10 15:06:54 PST 2016"  # what it always claims
# File systems that pass on a Windows or Mac disk. Landlock's rules do not work on them.
SHARED_DISKS = ("9p", "drvfs", "virtiofs", "fakeowner", "fuse.grpcfuse")
USE_CONTAINER = "Grade in the course's container: see docs/container.md."
USE_ANOTHER = "Grade on another machine, such as one with Ubuntu 22.04 or Debian 12, or later."


@dataclass(frozen=True)
class Machine:
    """The facts that tell the known causes apart."""

    system: str  # as in sys.platform
    release: str = ""  # the kernel's, such as "6.1.0-18-arm64"
    version: str = ""  # the kernel's build, such as "#1 SMP Debian 6.1.76-1"
    landlock_error: int = 0  # the errno from asking for Landlock, or 0 if it answers
    is_emulated: bool = False
    has_call_filter: bool = False  # a seccomp filter is on this process already
    python_disk: str = ""  # the type of file system that the Python environment lies on

    @classmethod
    def this_one(cls) -> "Machine":
        """Return the facts about the machine that this process runs on."""
        if sys.platform != "linux":
            return cls(sys.platform)
        kernels_processor = _text_of("/proc/sys/kernel/arch").strip()  # from Linux 6.1
        is_rosetta = "VirtualApple" in _text_of("/proc/cpuinfo")
        return cls(
            sys.platform,
            platform.release(),
            platform.version(),
            _landlock_error(),
            is_emulated=is_rosetta or kernels_processor not in ("", platform.machine()),
            has_call_filter=bool(re.search(r"Seccomp:\s+2", _text_of("/proc/self/status"))),
            python_disk=_disk_of(Path(sys.prefix).resolve()),
        )


def known_cause(machine: Machine) -> str | None:
    """Return the cause and its remedy, or None if none of the known ones applies."""
    if machine.system != "linux":
        name = {"win32": "Windows", "darwin": "macOS"}.get(machine.system, machine.system)
        return f"This is {name}, and confinement needs Linux. {USE_CONTAINER}"
    if machine.is_emulated:
        return (
            "This Python is for another processor, and its emulator passes on neither Landlock "
            "nor seccomp. Build the container without `--platform` or DOCKER_DEFAULT_PLATFORM, so "
            "that it is native."
        )
    if machine.landlock_error:
        return _why_no_landlock(machine)
    if machine.python_disk in SHARED_DISKS:
        return (
            f"The Python environment lies on a disk that is shared from Windows or a Mac "
            f"({machine.python_disk}), where Landlock cannot allow reading. Install it on Linux's "
            "own disk, such as in your home folder. The course folder can stay where it is."
        )
    return None


def _why_no_landlock(machine: Machine) -> str:
    numbers = tuple(map(int, re.findall(r"\d+", machine.release)[:4]))
    if machine.version == GVISOR_VERSION:
        return f"This is gVisor, as on Colab, and it has no Landlock. {USE_ANOTHER}"
    if machine.landlock_error == errno.EOPNOTSUPP:
        return (
            "This kernel has Landlock, but it is switched off. An administrator can add `landlock` "
            "to the kernel's `lsm=` boot parameter, and restart."
        )
    if numbers[:2] < FIRST_KERNEL:
        return f"This is Linux {machine.release}, and Landlock came in 5.13. {USE_ANOTHER}"
    if ".el9" in machine.release and numbers < (5, 14, 0, FIRST_RHEL_9_BUILD):
        return (
            f"This is a kernel of RHEL 9.0 to 9.5 ({machine.release}), which leave Landlock out. "
            "Update to 9.6 or later."
        )
    if machine.landlock_error != errno.ENOSYS:
        return (
            "The seccomp profile of a container or service forbids Landlock. Update the container "
            "engine, or allow the three `landlock_*` calls in the profile."
        )
    cause = f"This kernel, {machine.release}, was built without Landlock"
    if machine.has_call_filter:
        cause += ", or a container's seccomp profile hides the three `landlock_*` calls"
    return f"{cause}. {USE_ANOTHER}"


def _landlock_error() -> int:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), ASK_FOR_VERSION) < 0:
        return ctypes.get_errno()
    return 0


def _disk_of(path: Path) -> str:
    """Return the type of the file system that a path lies on, or "" if it is not known."""
    with contextlib.suppress(OSError):
        disks = {Path(one.mountpoint): one.fstype for one in psutil.disk_partitions(all=True)}
        for folder in (path, *path.parents):
            if folder in disks:
                return disks[folder]
    return ""


def _text_of(path: str) -> str:
    with contextlib.suppress(OSError):
        return Path(path).read_text()
    return ""
