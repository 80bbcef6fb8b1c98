"""`check` and `hint`: what a student calls in a notebook."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Any

from IPython import get_ipython
from IPython.display import display

from . import exercises, own_exercises
from .checking import Exercise, show
from .checking.assess import DEFAULT_SEED, assess
from .checking.limits import Limits
from .checking.sources import names_reached
from .checking.verdict import Verdict
from .grading.read import saved_checks
from .kernel import advice, next_step
from .notebook.saved import checked_before, points_for
from .plumbing import surroundings
from .plumbing.errors import CourseError
from .plumbing.syllabus import METADATA_KEY
from .running import choosing
from .running.from_kernel import KernelJobs
from .running.serialise import CannotSerialise

# A stuck answer is stopped, and told so, before stock nbgrader gives up on the cell at 30 s.
NOTEBOOK_LIMITS = Limits(wall_seconds=20)
HINT_COLOUR = "#0072B2"

_hints_given: Counter[str] = Counter()

if hasattr(get_ipython(), "kernel"):
    advice.load_ipython_extension(get_ipython())  # Colab's kernel started before the wheel came
    choosing.warm_up()


class Score(float):
    """The points of an answer that is not right yet.

    Stock nbgrader reads a cell's last value as partial credit, so this has to be shown below the
    verdict. In the browser it appears as advice, and not as a number.
    """

    exercise = ""

    def _repr_html_(self) -> str:
        return show.prose(f"Stuck? Run `hint({self.exercise})` in a new cell.")


class FullScore(float):
    """The points of a right answer. It shows nothing, which nbgrader takes for full marks."""

    def _ipython_display_(self) -> None:
        """Display nothing."""


class Interrupted(KeyboardInterrupt):
    """An interrupted check, which IPython shows as one line and not as a traceback."""

    def _render_traceback_(self) -> list[str]:
        return ["The check was interrupted. Nothing in your notebook has changed."]


def check(function: Callable[..., Any], out_of: float | None = None) -> float:
    """Test your answer against its contract, show what is wrong, and return the points.

    They are shown out of what the cell is worth. `out_of` rescales what is returned as well.

    >>> def relu(X):
    ...     return nd.abs(X)
    >>> points = check(relu)  # doctest: +ELLIPSIS
    ✗ relu: ...
    >>> points < 5
    True
    """
    caller = sys._getframe(1)
    exercise = _exercise_for(function, caller)
    if isinstance(function, str):
        raise CourseError(f"Leave out the quotation marks: check({exercise.name}).")
    if not callable(function):
        raise CourseError(f"`{exercise.name}` is not a function now. Run the cell that defines it.")
    namespace = getattr(function, "__globals__", caller.f_globals)
    try:
        verdict = _in_notebook(exercise, function, namespace)
    except KeyboardInterrupt:
        raise Interrupted from None
    said = verdict.findings[0].message if verdict.findings else ""
    next_step.note_check(exercise.name, verdict.state, said)
    verdict = verdict if out_of is None else verdict.out_of(out_of)
    worth = points_for(exercise.name) if out_of is None else None
    shown = verdict.out_of(worth) if worth else verdict
    if os.environ.get("NBGRADER_VALIDATING") and verdict.state != "right":
        print(show.as_text(shown), file=sys.stderr)  # all that `nbgrader validate` passes on
    else:
        record = _record(verdict, function, namespace)
        _show(show.as_text(shown), show.as_html(shown), {METADATA_KEY: record})
    if verdict.state == "right":
        return FullScore(verdict.points) if out_of is None else verdict.points
    score = Score(verdict.points)
    score.exercise = exercise.name
    return score


def hint(function: Callable[..., Any] | str) -> None:
    """Show the next hint for this exercise. After the last, they start again.

    >>> hint("relu")  # doctest: +ELLIPSIS
    Hint ...
    """
    exercise = _exercise_for(function, sys._getframe(1))
    hints = exercise.hints or ["This exercise has no hints."]
    index = _hints_given[exercise.name] % len(hints)
    _hints_given[exercise.name] += 1
    title, text = f"Hint {index + 1} of {len(hints)}", hints[index]
    _show(f"{title}: {text}", show.box(f"<b>{title}:</b> {show.prose(text)}", HINT_COLOUR))


def verdict_on(
    exercise: Exercise,
    function: Callable[..., Any],
    namespace: dict[str, Any],
    seed: int = DEFAULT_SEED,
    limits: Limits = NOTEBOOK_LIMITS,
) -> Verdict:
    """Judge an answer from this kernel in another process, and show nothing."""
    stand_ins = exercises.stand_ins_for(exercise.name)
    with KernelJobs(function, namespace, stand_ins, limits.longer(exercise.time_factor)) as jobs:
        return assess(exercise, checked_before(exercise.name), jobs.run, seed)


def _exercise_for(function: Any, caller: FrameType) -> Exercise:
    """Return the exercise that is meant. An instructor's own are read as they are saved now."""
    if os.environ.get("NBGRADER_EXECUTION") != "autograde":  # where the files are a student's
        own_exercises.use(surroundings.trusted_course(print))
    try:
        return exercises.meant_by(function, caller)
    except exercises.UnknownExercise as error:
        if points_for(error.name) is None:
            raise
        raise CourseError(
            f"This installation does not know the exercise `{error.name}`. Start your "
            "instructor's newest handout, and restart the kernel."
        ) from None


def _in_notebook(
    exercise: Exercise, function: Callable[..., Any], namespace: dict[str, Any]
) -> Verdict:
    """Judge an answer in the way that suits this machine.

    On Windows and macOS the answer is copied to another process, and an error may be the copy's
    fault. It is then judged from the kernel's history too, and the better verdict counts.
    """
    shell = get_ipython()
    if choosing.can_fork() or shell is None:
        return verdict_on(exercise, function, namespace)
    from .workspace.replay import replay

    cells = shell.history_manager.input_hist_raw
    try:
        verdict = verdict_on(exercise, function, namespace)
    except CannotSerialise:
        if (verdict := replay(exercise, cells, NOTEBOOK_LIMITS)).state == "not started":
            raise
        return verdict
    if not verdict.has_error:
        return verdict
    return max(verdict, replay(exercise, cells, NOTEBOOK_LIMITS), key=lambda one: one.points)


def _record(
    verdict: Verdict, function: Callable[..., Any], namespace: dict[str, Any]
) -> dict[str, Any]:
    """Return what the output keeps about this check, for the grader to compare with."""
    shell = get_ipython()
    used = {name: namespace[name] for name in names_reached(function, namespace) & namespace.keys()}
    history = shell.history_manager.input_hist_raw if shell else []
    return saved_checks.record(verdict, used | {verdict.exercise: function}, history)


def _show(text: str, html: str, metadata: dict[str, Any] | None = None) -> None:
    if hasattr(get_ipython(), "kernel"):
        display({"text/plain": text, "text/html": html}, raw=True, metadata=metadata)
    else:
        print(text)
