"""Run statements one by one, each whatever became of the others, and observe an answer.

This code runs beside the student's.
"""

import __future__

import functools
import linecache
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import exercises
from ...checking import traces
from ...checking.calls import Job
from ...checking.observe import observe
from ...checking.transcript import Send
from ...running.child import Channel
from .steps import Step, report

MAX_RETRY_ROUNDS = 10
LAZY_TYPE_HINTS = __future__.annotations.compiler_flag  # so that none can fail


@dataclass(frozen=True)
class FirstPassTask:
    """Run the steps, and then observe the function `name` on a job's cases.

    Its process takes further tasks of this kind, each in a new namespace, until one of them changes
    the state of the process.
    """

    steps: list[Step]
    name: str
    job: Job

    def __call__(self, channel: Channel) -> None:
        has_own_modules = find_modules_anywhere()
        known_modules = set(sys.modules) if has_own_modules else set()
        state = traces.process_state()
        task: FirstPassTask | None = self
        while task:
            task._observe(channel.send)
            if has_own_modules:
                traces.forget_own_modules(sys.modules.keys() - known_modules)
            task = channel.next_request() if traces.process_state() == state else None

    def _observe(self, send: Send) -> None:
        namespace, function = _new_namespace(), None
        waiting = list(enumerate(self.steps))
        # Cells can be run in any order, so a statement may need a name from further down.
        for _ in range(MAX_RETRY_ROUNDS):
            failed = []
            for index, step in waiting:
                execute = functools.partial(_execute, step, f"cell-{index}", namespace)
                if report(index, step, execute, send).startswith("NameError"):
                    failed.append((index, step))
                if callable(
                    namespace.get(self.name)
                ):  # `relu = relu(X)` must not replace the function
                    function = namespace[self.name]
            if len(failed) == len(waiting):
                break
            waiting = failed
        send({"starting": len(self.steps)})
        if function is None:
            send({"undefined": True})
        else:
            namespace[self.name] = function
            observe(function, namespace, exercises.stand_ins_for(self.name), self.job, send)


def find_modules_anywhere() -> bool:
    """Make every module that was handed in importable, and return whether there are any.

    The student's own `sys.path.append("utils")` may not be among the statements that run.
    """
    here = Path.cwd()
    folders = {path.parent for path in here.rglob("*.py")}
    sys.path += sorted(map(str, {here, *folders}))
    return bool(folders)


class _NoShell:
    """A stand-in for IPython's shell, which ignores magics and `!` commands."""

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


def _new_namespace() -> dict[str, Any]:
    """Replace `__main__` with an empty module, and return its globals."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(get_ipython=_NoShell, display=print)
    return vars(main)


def _execute(step: Step, name: str, namespace: dict[str, Any]) -> None:
    """Run a step under the file name `name`, so that tracebacks can quote its lines."""
    source = "" if step.statements == 0 else step.source
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    exec(compile(source, name, "exec", LAZY_TYPE_HINTS), namespace)
