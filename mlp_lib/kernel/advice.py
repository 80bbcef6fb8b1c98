"""A few lines in place of a traceback, for errors that mean a step was skipped or is not right yet.

The wheel has every kernel load this, since a student who resumes mid-lesson has imported nothing.
"""

import symtable
import sys
import traceback
from types import TracebackType
from typing import Any

from ..notebook.saved import RunningCell
from . import next_step

RUN_ABOVE = (
    "Python forgets everything when its kernel starts, and a cell that was stopped does not "
    "count. Click on this cell, choose Run → Run All Above Selected Cell (on Colab, Runtime → Run "
    "before), and then run this one again."
)
MOVE_DOWN = "Move this cell below the one that makes it, or work down to that cell first."
RUN_THAT_CELL = (
    "If that cell is above this one, choose Run → Run All Above Selected Cell (on Colab, Runtime → "
    "Run before). If it is further down, move this cell below it."
)
RESTORE_NAME = (
    "Fix {name} first. Its cell has to define exactly that name, and must run without an error."
)
UNEXPECTED_RESULT = "This cell's result is not what the lesson expects."
MAX_LINES = 5  # of a stack


def load_ipython_extension(shell: Any) -> None:
    """Install the short errors and the note after each cell. IPython calls this on loading."""
    if not shell.custom_exceptions:  # IPython has room for one handler, and another's comes first
        shell.set_custom_exc((Exception, KeyboardInterrupt), _show)
    if next_step.after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", next_step.after_cell)


def _show(shell: Any, kind: type, error: BaseException, stack: TracebackType, **_: Any) -> None:
    """Show an error: in a few lines where that helps, and otherwise as IPython would."""
    frames = traceback.extract_tb(stack)
    has_run = frames[0].name == "run_code"  # false for a cell that could not be compiled
    if has_run and not hasattr(error, "_render_traceback_"):
        cell = RunningCell.find(shell, shell.history_manager.input_hist_raw[-1])
        if text := _in_a_few_lines(error, frames, cell):
            vars(error)["_render_traceback_"] = text.splitlines
    shell.showtraceback((kind, error, stack), running_compiled_code=has_run)


def _in_a_few_lines(
    error: BaseException, frames: traceback.StackSummary, cell: RunningCell
) -> str | None:
    """Return a short text to show in place of an error's traceback.

    Return None where the whole traceback is of more use, as in a student's own cell.
    """
    if isinstance(error, NameError) and (text := _skipped_cell(error, cell)):
        return text
    if isinstance(error, NotImplementedError) and (name := _blank_answer(error, frames[-1])):
        vars(error)[next_step.EXERCISE] = name
        return f"This cell needs {name}, which is still blank."
    if "mlp_lib.checking.capture" not in sys.modules:  # this kernel is not using the course
        return None
    if isinstance(error, KeyboardInterrupt):
        return "\n".join(
            ["Interrupted, so this cell did not finish. It was at:", *_own_lines(frames)]
        )
    if not cell.is_the_courses or not next_step.has_failed_check():
        return None
    return "\n".join([_message_of(error), "It was at:", *_own_lines(frames)])


def _message_of(error: BaseException) -> str:
    from ..checking.capture import describe

    if isinstance(error, AssertionError) and not error.args:
        return UNEXPECTED_RESULT
    try:
        return describe(error)[0]
    except MemoryError:
        return "This cell ran out of memory."


def _own_lines(frames: traceback.StackSummary) -> list[str]:
    """Return where the notebook's own code stood, without the depths of MXNet below it."""
    from ..checking.capture import is_library

    return [f"  {frame.line}" for frame in frames if not is_library(frame.filename)][-MAX_LINES:]


def _blank_answer(error: BaseException, last: traceback.FrameSummary) -> str | None:
    """Return the exercise whose blank raised this error. That can be in a method of a class."""
    exercises = sys.modules.get("mlp_lib.exercises")
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    name = frame.f_code.co_qualname.partition(".")[0]
    is_blank = last.line == "raise NotImplementedError()"
    if exercises and is_blank and name in exercises.by_name():
        return name
    return None


def _skipped_cell(error: NameError, cell: RunningCell) -> str | None:
    """Explain a NameError by the cell that should have made the name, or return None.

    What to do about it is noted on the error, for next_step.py to show.
    """

    def is_made_in(sources: list[str]) -> bool:
        return any(error.name in _names_bound(source) for source in sources)

    problem = f"NameError: {error.name} is not defined yet"
    if is_made_in(cell.code_above):
        vars(error)[next_step.STEP] = RUN_ABOVE if cell.is_placed else RUN_THAT_CELL
        return f"{problem}: the cell that makes it has not run."
    if is_made_in(cell.code_below):
        vars(error)[next_step.STEP] = MOVE_DOWN
        return f"{problem}: the cell that makes it is further down."
    if cell.is_placed and cell.source.strip() == f"check({error.name})":
        vars(error)[next_step.STEP] = RESTORE_NAME.format(name=error.name)
        return f"NameError: no cell defines {error.name}."
    return None


def _names_bound(source: str) -> set[str]:
    try:
        top = symtable.symtable(source, "<cell>", "exec")
    except (SyntaxError, ValueError):
        return set()
    return {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
