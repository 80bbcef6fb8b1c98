"""Where a lesson stops, by an error or at its end, say what to do next and scroll there.

Run All leaves the page at the foot of the notebook, wherever it stopped.
"""

import os
import re
from html import escape
from typing import Any

from IPython import get_ipython
from IPython.display import display

from ..notebook.saved import RunningCell, checked_before

# advice.py notes these on an error: what to do about it, and the blank exercise that raised it.
STEP, EXERCISE = "mlp_course_step", "mlp_course_exercise"
FILL_IN = "Put your code in place of its `raise NotImplementedError()`, run that cell, and go on."
STOPPED = "Python stopped at this cell, because of the error above."
BOX = "border-left:5px solid #D55E00;background:#D55E0018;padding:8px 12px;line-height:1.5"
# One scroll is not enough. Cells take their true height only once in view, and on a busy machine
# JupyterLab's own scroll to the foot can come later. So the newest note is kept in view for 15
# seconds, or until the student does anything.
SCROLL_HERE = """<script>{
const here = document.currentScript?.parentNode;
const isInView = () => {
  const [box, page] = [here, here.closest(".jp-WindowedPanel-outer") ?? document.body]
    .map((element) => element.getBoundingClientRect());
  return box.top >= page.top && box.bottom <= page.bottom;
};
window.mlpCourseScrolling?.abort();
const scrolling = (window.mlpCourseScrolling = new AbortController());
const stop = () => scrolling.abort();
for (const action of ["wheel", "keydown", "pointerdown"])
  addEventListener(action, stop, {capture: true, passive: true, signal: scrolling.signal});
setTimeout(stop, 15000);
const keepInView = () => {
  if (!here || scrolling.signal.aborted) return;
  if (!isInView()) here.scrollIntoView({block: "center"});
  setTimeout(keepInView, 200);
};
setTimeout(keepInView);
}</script>"""

_advice: dict[str, str] = {}  # for each exercise whose last check in this kernel did not pass


def note_check(exercise: str, state: str, message: str) -> None:
    """Remember how an exercise's latest check went. `message` is the first thing that it said."""
    if state == "right":
        _advice.pop(exercise, None)
    elif state == "not started":
        _advice[exercise] = _advice_for_blank(exercise)
    else:
        _advice[exercise] = (
            f"Fix {exercise} first, and run its check again. That check said: {message}"
        )


def has_failed_check() -> bool:
    """Whether any exercise's latest check in this kernel did not pass."""
    return bool(_advice)


def after_cell(result: Any) -> None:
    """Show what to do next, if a cell failed or the lesson ended with a check not passed.

    IPython calls this after each cell.
    """
    if not result or os.environ.get("NBGRADER_EXECUTION"):
        return
    error = result.error_before_exec or result.error_in_exec
    if not error and not _advice:
        return
    cell = RunningCell.find(get_ipython(), result.info.raw_cell)
    if error and (cell.is_in_a_lesson or _advice):
        _show(_after_error(error, cell))
    elif not error and cell.is_last:
        _show(f"The lesson has run to its end, but not every check passes. {_earliest(_advice)}")


def _after_error(error: BaseException, cell: RunningCell) -> str:
    if step := getattr(error, STEP, None):
        return str(step)
    advice = dict(_advice)
    if blank := getattr(error, EXERCISE, None):
        advice[blank] = _advice_for_blank(blank)
    elif cell.answers and not isinstance(error, KeyboardInterrupt):
        advice[cell.answers] = f"Fix {cell.answers} first: its cell does not run."
    return f"{STOPPED} {_earliest(advice)}" if advice else STOPPED


def _advice_for_blank(exercise: str) -> str:
    return f"Finish {exercise} first. {FILL_IN}"


def _earliest(advice: dict[str, str]) -> str:
    """Return the advice for the exercise that comes first in the lesson."""
    return advice[min(advice, key=lambda name: len(checked_before(name)))]


def _show(text: str) -> None:
    prose = re.sub("`([^`]+)`", r"<code>\1</code>", escape(text, quote=False))
    html = f'<div class="tex2jax_ignore mathjax_ignore" style="{BOX}">{prose}</div>{SCROLL_HERE}'
    display({"text/plain": text, "text/html": html}, raw=True)
