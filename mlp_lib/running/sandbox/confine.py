"""Confine this process for good: Landlock or another user for files, and seccomp for the rest."""

import ctypes
import errno
import fcntl
import os
import resource
import socket
import sys
import termios
from pathlib import Path

from ...plumbing import libraries
from .readable import readable_paths

CLONE_THREAD = 0x10000
NOBODY = 65534
LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2

# All else fails with EPERM: sockets, new processes, ptrace, chmod, io_uring, setrlimit and so on.
# So does sending a signal. A signal that kills the process is thus known to come from outside.
ALLOWED_CALLS = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    fsync fdatasync ftruncate sendfile poll ppoll select pselect6
    epoll_create1 epoll_ctl epoll_wait epoll_pwait recvfrom getsockname
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise mbind
    futex set_robust_list rseq set_tid_address sched_yield sched_getaffinity getcpu membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall pause
    alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday
    time times getrusage getrlimit sysinfo uname getrandom
    getpid getppid gettid getuid geteuid getgid getegid exit exit_group
"""
# Not F_SETOWN, which has signals sent to another process. The last three are SQLite's locks.
ALLOWED_FCNTL = "F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW"
SOCKET_TYPE_MASK = 0xF


class ByLandlock:
    """Confines with Landlock and seccomp.

    Make it once, before forking. That raises an error if this machine cannot confine.
    """

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise OSError("Confinement needs Linux.")
        if problem := libraries.problem_loading([libraries.SECCOMP]):
            raise OSError(problem)
        import py_landlock

        py_landlock.get_abi_version()
        self._readable = readable_paths()
        self._filter = _build_filter()

    def apply(self, scratch: Path) -> None:
        """Confine this process: it may read the Python environment, and write only in `scratch`."""
        import py_landlock

        # Landlock binds only the thread that asks for it, and those that it starts later.
        if len(os.listdir("/proc/self/task")) != 1:
            raise OSError("A library started a thread before the process could be confined.")
        access = py_landlock.AccessFs
        rules = py_landlock.Landlock(strict=False)  # seccomp covers what older kernels lack
        rules.allow_read(*(path for path in self._readable if path.is_dir()))
        rules.add_path_rule(*(p for p in self._readable if not p.is_dir()), access=access.READ_FILE)
        rules.add_path_rule(os.devnull, access=access.READ_FILE | access.WRITE_FILE)
        rules.allow_read_write(scratch).apply()
        _load(self._filter)


class AsNobody:
    """Confines by becoming the user `nobody`, on a machine of one's own that has no Landlock.

    Only the files' permissions then keep the secrets.
    """

    def __init__(self) -> None:
        if os.geteuid() != 0:
            raise OSError("Only root can run code as another user.")
        self._filter = _build_filter()

    def apply(self, scratch: Path) -> None:
        """Give `scratch` to `nobody`, become that user, and limit the system calls."""
        for path in [scratch, *scratch.rglob("*")]:
            os.chown(path, NOBODY, NOBODY)
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        try:
            _load(self._filter)
        except OSError:  # a machine without Landlock may have no seccomp either
            resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))


class _Program(ctypes.Structure):
    _fields_ = [("instructions", ctypes.c_ushort), ("code", ctypes.c_char_p)]


def _load(code: bytes) -> None:
    """Apply a compiled seccomp filter. libseccomp's `load` would recompile it in every child."""
    prctl, program = LIBC.prctl, ctypes.byref(_Program(len(code) // 8, code))
    if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(
        PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0
    ):
        raise OSError(f"seccomp failed: {os.strerror(ctypes.get_errno())}")


def _build_filter() -> bytes:
    """Return the compiled seccomp filter, which refuses every call that it does not list."""
    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NE, Arch, Arg, SyscallFilter, resolve_syscall

    rules = SyscallFilter(ERRNO(errno.EPERM))
    for call in ALLOWED_CALLS.split():
        if resolve_syscall(Arch.NATIVE, call) != -1:  # an older libseccomp knows fewer names
            rules.add_rule(ALLOW, call)
    rules.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")  # so that libc falls back to clone
    rules.add_rule(ALLOW, "ioctl", Arg(1, EQ, termios.FIONBIO))
    rules.add_rule(ERRNO(errno.ENOTTY), "ioctl", Arg(1, NE, termios.FIONBIO))
    # asyncio wakes itself through a connected pair of sockets, which can reach nothing else.
    is_stream = Arg(1, MASKED_EQ, SOCKET_TYPE_MASK, socket.SOCK_STREAM)
    rules.add_rule(ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), is_stream)
    rules.add_rule(ALLOW, "sendto", Arg(4, EQ, 0))  # with no address
    rules.add_rule(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))  # to read limits, not set them
    for command in ALLOWED_FCNTL.split():
        rules.add_rule(ALLOW, "fcntl", Arg(1, EQ, getattr(fcntl, command)))
    # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that is only readable.
    rules.add_rule(ALLOW, "openat", Arg(2, MASKED_EQ, os.O_TRUNC, 0))
    for mode in (os.O_WRONLY, os.O_RDWR):
        rules.add_rule(ALLOW, "openat", Arg(2, MASKED_EQ, os.O_ACCMODE, mode))
    compiled, into = os.pipe()  # not a file, since the disk may be full
    with open(into, "wb") as pipe:
        rules.export_bpf(pipe)
    with open(compiled, "rb") as pipe:
        return pipe.read()
