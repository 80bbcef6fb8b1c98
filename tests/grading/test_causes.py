"""`doctor --grading` says why a machine cannot confine."""

import errno
import sys

import pytest
from support import WITHOUT_LANDLOCK, run

from mlp_lib.running.sandbox.causes import GVISOR_VERSION, Machine, known_cause


def linux(release, error=errno.ENOSYS, **facts):
    return Machine("linux", release, landlock_error=error, **facts)


@pytest.mark.parametrize(
    "machine, cause",
    [
        (Machine("darwin"), "This is macOS"),
        (Machine("win32"), "the course's container"),
        (linux("6.10.14-linuxkit", is_emulated=True), "emulator"),
        (linux("4.4.0", version=GVISOR_VERSION), "gVisor"),
        (linux("4.18.0-553.el8_10.x86_64"), "Landlock came in 5.13"),
        (linux("5.4.0-200-generic"), "Landlock came in 5.13"),
        (linux("5.14.0-503.40.1.el9_5.x86_64"), "RHEL 9.0 to 9.5"),
        (linux("5.14.0-570.12.1.el9_6.x86_64", errno.EPERM), "seccomp profile"),
        (linux("6.12.28"), "built without Landlock. "),
        (linux("6.6.87.2-microsoft-standard-WSL2", 0, python_disk="9p"), "own disk"),
    ],
)
def test_each_known_cause(machine, cause):
    assert cause in known_cause(machine)


def test_this_machine_has_none():
    assert known_cause(Machine.this_one()) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "error, cause",
    [("ENOSYS", "built without Landlock"), ("EPERM", "forbids Landlock"), ("EOPNOTSUPP", "lsm=")],
)
def test_doctor_where_the_kernel_refuses(error, cause):
    pretence = sys.executable, "-c", WITHOUT_LANDLOCK.replace("ENOSYS", error)
    said = run(*pretence, "mlp-course", "doctor", "--grading", status=1)
    assert said.count("✓") == 5
    assert cause in said.partition("✗ Confinement")[2]
