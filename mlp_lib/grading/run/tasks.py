"""What a confined process is asked to do. This code runs beside the student's."""

import __future__

import ast
import linecache
import signal
import sys
import types
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ... import exercises
from ...checking import capture
from ...checking.calls import Job
from ...checking.limits import Limits
from ...checking.observe import observe, seed_everything
from ...checking.processes.transcript import Send

MAX_VALUE = 200
MAX_RETRY_ROUNDS = 10


@dataclass(frozen=True)
class Step:
    source: str
    time_factor: int


@dataclass(frozen=True)
class AnswerTask:
    """Run the statements that define an answer, and observe it."""

    steps: list[Step]
    name: str
    job: Job

    def __call__(self, send: Send) -> None:
        namespace, function = _new_namespace(), None
        seed_everything(self.job.seed)
        waiting = list(enumerate(self.steps))
        # Cells can be run in any order, so a statement may need a name from further down.
        for _ in range(MAX_RETRY_ROUNDS):
            failed = []
            for index, step in waiting:
                if _run_step(index, step, namespace, send).startswith("NameError"):
                    failed.append((index, step))
                if callable(namespace.get(self.name)):  # `relu = relu(X)` is a try-out
                    function = namespace[self.name]
            if len(failed) == len(waiting):
                break
            waiting = failed
        if function is None:
            send({"undefined": True})
        else:
            namespace[self.name] = function
            observe(function, namespace, exercises.stand_ins_for(self.name), self.job, send)


@dataclass(frozen=True)
class CellsTask:
    """Run cells in order, each against a clock of its own."""

    steps: list[Step]
    limits: Limits

    def __call__(self, send: Send) -> None:
        namespace = _new_namespace()
        seed_everything(0)
        for index, step in enumerate(self.steps):
            limits = self.limits.longer(step.time_factor)
            signal.setitimer(signal.ITIMER_PROF, limits.cpu_seconds)
            signal.alarm(limits.wall_seconds)
            _run_step(index, step, namespace, send)


def lay_out(files: Mapping[str, bytes]) -> None:
    """Put the files into the working folder, where a task can import them."""
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    # The student's own `sys.path.append("utils")` is not among the statements that run.
    sys.path += sorted({str(Path(name).absolute().parent) for name in [*files, "any"]})


class _Shell:
    """Takes magics and `!` commands, and does nothing."""

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


def _new_namespace() -> dict[str, Any]:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(get_ipython=_Shell, display=print)
    return vars(main)


def _run_step(index: int, step: Step, namespace: dict[str, Any], send: Send) -> str:
    """Returns the error, if there was one."""
    send({"starting": index})
    error = value = ""
    with capture.printing() as printed:
        try:
            value = _execute(step.source, f"cell-{index}", namespace)
        except BaseException as problem:
            error = "\nat: ".join(filter(None, capture.describe(problem)))
    send({"ran": index, "error": error, "printed": printed.text, "value": value})
    return error


def _execute(source: str, name: str, namespace: dict[str, Any]) -> str:
    """Run as a notebook's cell, and return the text of its last expression."""
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    tree = ast.parse(source)
    last = tree.body[-1] if tree.body else None
    shown = isinstance(last, ast.Expr) and not source.rstrip().endswith(";")
    flags = __future__.annotations.compiler_flag  # so that no type hint can fail
    exec(
        compile(ast.Module(tree.body[: -1 if shown else None], []), name, "exec", flags), namespace
    )
    if not shown or not isinstance(last, ast.Expr):
        return ""
    value = eval(compile(ast.Expression(last.value), name, "eval"), namespace)
    # nbgrader would give full marks for NumPy 2's `np.float64(1.5)`, which is no number to it.
    text = str(value) if isinstance(value, np.number) else repr(value)
    return "" if value is None else text[:MAX_VALUE]
