"""A sentence in place of a traceback, for errors that only mean a step skipped or stopped.

The wheel has every kernel load this, since a student who resumes mid-lesson has imported nothing.
"""

import symtable
import sys
import traceback
from types import TracebackType
from typing import Any

from IPython.display import display

from .notebook.saved import saved_notebooks

RUN_ABOVE = (
    "Python forgets everything when its kernel starts, and a cell that was stopped does not "
    "count. Click on this cell, choose Run → Run All Above Selected Cell (on Colab, Runtime → Run "
    "before), and then run this one again."
)
FILL_IN = "Put your code in place of its raise NotImplementedError(), run that cell, and go on."
# Run All scrolls to the foot of the notebook, far below the cell where it stops. Cells take their
# true height only once in view, so one scroll falls short.
COME_HERE = """<script>{
const here = document.currentScript?.parentNode;
for (const wait of [0, 200, 600]) setTimeout(() => here?.scrollIntoView({block: "center"}), wait);
}</script>"""


def load_ipython_extension(shell: Any) -> None:
    if not shell.custom_exceptions:  # IPython has room for one handler, and another's comes first
        shell.set_custom_exc((NameError, NotImplementedError, KeyboardInterrupt), _show)


def _show(shell: Any, kind: type, error: BaseException, stack: TracebackType, **_: Any) -> None:
    frames, step = traceback.extract_tb(stack), None
    if isinstance(error, NameError):
        cause, step = _skipped_cell(error, shell.history_manager.input_hist_raw[-1]), RUN_ABOVE
    elif isinstance(error, NotImplementedError):
        cause, step = _blank_answer(frames[-1]), FILL_IN
    else:
        cause = _interrupted(frames)
    if cause and not hasattr(error, "_render_traceback_"):
        vars(error)["_render_traceback_"] = cause.splitlines
    shell.showtraceback((kind, error, stack), running_compiled_code=True)
    if cause and step:
        display({"text/plain": step, "text/html": f"<p>{step}</p>{COME_HERE}"}, raw=True)


def _interrupted(frames: traceback.StackSummary) -> str | None:
    """Where the notebook's own code stood, without the depths of MXNet below it."""
    if not (capture := sys.modules.get("mlp_lib.checking.capture")):
        return None
    lines = [f"  {frame.line}" for frame in frames if not capture.is_library(frame.filename)]
    return "\n".join(["Interrupted, so this cell did not finish. It was at:", *lines[-5:]])


def _blank_answer(frame: traceback.FrameSummary) -> str | None:
    exercises = sys.modules.get("mlp_lib.exercises")
    is_blank = frame.line == "raise NotImplementedError()"
    if exercises and is_blank and frame.name in exercises.by_name():
        return f"Finish {frame.name} first: this cell needs it."
    return None


def _skipped_cell(error: NameError, running: str) -> str | None:
    cells = [source for source in _lesson_cells() if source.strip() != running.strip()]
    if not any(error.name in _names_bound(source) for source in cells):
        return None
    return f"NameError: {error.name} is not defined yet: the cell that makes it has not run."


def _lesson_cells() -> list[str]:
    """The code of this kernel's notebook as last saved, if it is one of the course's."""
    for notebook in saved_notebooks():
        code = [cell.source for cell in notebook.cells if cell.is_code]
        if any("from mlp_lib import" in source for source in code):
            return code
    return []


def _names_bound(source: str) -> set[str]:
    try:
        top = symtable.symtable(source, "<cell>", "exec")
    except (SyntaxError, ValueError):
        return set()
    return {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
