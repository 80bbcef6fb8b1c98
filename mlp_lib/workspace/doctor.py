"""Say what is in order, and how to mend what is not. This has to run on a broken install."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .. import runtime

REINSTALL = "Install the course's wheel again, with `python -m pip install --force-reinstall`."


def mxnet_problem() -> str | None:
    if problem := runtime.mxnet_problem():
        return problem
    # In a process of its own: on the wrong kind of CPU, MXNet crashes rather than raises.
    code = "import mxnet as mx; assert mx.nd.dot(mx.nd.ones(3), mx.nd.ones(3)).asscalar() == 3"
    trial = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    if trial.returncode == 0:
        return None
    last_words = (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    return f"It does not run ({last_words}). Mend anything above first. Then: {runtime.REBUILD}"


def kernel_problem() -> str | None:
    mend = "Run `python -m ipykernel install --user` in the course's environment."
    try:
        import ipykernel  # noqa: F401
        from jupyter_client.kernelspec import get_kernel_spec

        program = get_kernel_spec("python3").argv[0]
    except ImportError as error:
        return f"Jupyter is incomplete ({error}). {REINSTALL}"
    except (KeyError, ValueError, IndexError):
        return f"Jupyter has no usable kernel called python3. {mend}"
    # Jupyter reads these bare names as the Python that it runs on itself.
    if program in ("python", "python3", "python3.11"):
        return None
    found = shutil.which(program)
    if found and Path(found).parent.resolve() == Path(sys.executable).parent.resolve():
        return None
    return f"The kernel python3 runs {program}, not {sys.executable}. {mend}"


def data_problem() -> str | None:
    if runtime.numpy_problem():
        return "It cannot be read until NumPy is mended."
    from ..idx import MNIST_FOLDER, DataError, read_split

    try:
        for split in ("train", "t10k"):
            read_split(MNIST_FOLDER, split)
    except DataError as error:
        return f"{error} {REINSTALL}"
    return None


CHECKS: dict[str, Callable[[], str | None]] = {
    "Python": runtime.python_problem,
    "NumPy": runtime.numpy_problem,
    "MXNet": mxnet_problem,
    "Jupyter kernel": kernel_problem,
    "MNIST data": data_problem,
}


def examine() -> bool:
    healthy = True
    for name, find_problem in CHECKS.items():
        problem = find_problem()
        print(f"✗ {name}: {problem}" if problem else f"✓ {name}", flush=True)
        healthy &= problem is None
    return healthy
