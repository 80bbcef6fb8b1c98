"""Say what is in order, and how to fix what is not. This has to run on a broken install."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ..plumbing import runtime

REINSTALL = "Install the course's wheel again, with `python -m pip install --force-reinstall`."

# One step of training, against NumPy. A layer this large goes through BLAS and vector instructions.
SMALL_COMPUTATION = """
import mlp_lib, numpy as np
from mxnet import autograd, nd
x, w = np.random.default_rng(0).normal(size=(2, 200, 200)).astype("float32")
X, W = nd.array(x), nd.array(w)
W.attach_grad()
with autograd.record():
    total = nd.maximum(nd.dot(X, W), 0) ** 2
total.backward()
right = np.allclose(W.grad.asnumpy(), 2 * x.T @ np.maximum(x @ w, 0), rtol=1e-3, atol=0.1)
assert right, "it computes wrong numbers"
"""


def mxnet_problem() -> str | None:
    """Try a small computation in MXNet. Return what is wrong, or None."""
    if runtime.python_problem():
        return "It cannot run on this Python."
    if problem := runtime.mxnet_problem():
        return problem
    # In a process of its own: on the wrong kind of CPU, MXNet crashes rather than raises.
    command = [sys.executable, "-P", "-c", SMALL_COMPUTATION]
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if trial.returncode == 0:
        return None
    last_words = (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    return f"It does not run ({last_words}). If nothing above is to fix: {runtime.USE_COLAB}"


def kernel_problem() -> str | None:
    """Return what is wrong if Jupyter's python3 kernel does not run this Python, or None."""
    fix = "Run `python -m ipykernel install --user` in the course's environment."
    try:
        import ipykernel  # noqa: F401
        from jupyter_client.kernelspec import get_kernel_spec

        program = get_kernel_spec("python3").argv[0]
    except ImportError as error:
        return f"Jupyter is incomplete ({error}). {REINSTALL}"
    except (KeyError, ValueError, IndexError):
        return f"Jupyter has no usable kernel called python3. {fix}"
    # Jupyter reads these bare names as the Python that it runs on itself.
    if program in ("python", "python3", f"python3.{sys.version_info.minor}"):
        return None
    found = shutil.which(program)
    if found and Path(found).parent.resolve() == Path(sys.executable).parent.resolve():
        return None
    return f"The kernel python3 runs {program}, not {sys.executable}. {fix}"


def data_problem() -> str | None:
    if runtime.numpy_problem():
        return "It cannot be read until NumPy is fixed."
    from ..plumbing.idx import MNIST_FOLDER, DataError, read_split

    try:
        for split in ("train", "t10k"):
            read_split(MNIST_FOLDER, split)
    except DataError as error:
        return f"{error} {REINSTALL}"
    return None


def confinement_problem() -> str | None:
    from ..checking.limits import Limits
    from ..plumbing.errors import CourseError
    from ..running.sandbox.client import Sandbox, Unconfinable

    try:
        with Sandbox(1, Limits()) as sandbox:
            sandbox.require_working()
    except Unconfinable as error:
        return f"Students' code cannot be confined here. {error.reason}"
    except CourseError as error:
        return str(error)
    return None


CHECKS: dict[str, Callable[[], str | None]] = {
    "Python": runtime.python_problem,
    "NumPy": runtime.numpy_problem,
    "MXNet": mxnet_problem,
    "Jupyter kernel": kernel_problem,
    "MNIST data": data_problem,
}


def examine(grading: bool) -> bool:
    """Print a line for each check, and return whether all passed. `grading` adds the sandbox."""
    healthy = True
    checks = dict(CHECKS)
    if grading:
        checks["Confinement"] = confinement_problem
    for name, find_problem in checks.items():
        problem = find_problem()
        print(f"✗ {name}: {problem}" if problem else f"✓ {name}", flush=True)
        healthy &= problem is None
    return healthy
