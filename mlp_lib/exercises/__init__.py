"""The course's exercises: a folder for each lesson, and in it a module for each exercise.

Each such module is written in the words of `checking.vocabulary`, and has the same layout:

- `draw_cases` yields the test cases. Each counts towards one *part* of the exercise's points.
- `MISTAKES` lists the mistakes that the checker can name. The first whose *symptom* fits a failed
  case is the one that the student is told.
- `EXERCISE` puts these together with the points and the hints.

The functions inside a symptom ask for evidence by the names of their parameters: `got` is the wrong
value, `want` the right one, `wrong` a mask of the entries that differ, `result` all that the answer
returned, and `t` the whole `Trial`. Any other name is usually one of the case's arguments.

A *stand-in* is a working version of an exercise, for other answers to call when the student's own
is wrong. A *driver* builds the objects that an answer takes, calls it, and returns plain data.

Students can read this package, so it holds no solution. A module whose name starts with `_` holds
shared code, and no exercise.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from types import FrameType
from typing import Any

from .. import own_exercises
from ..checking import Exercise
from ..plumbing.errors import CourseError


class UnknownExercise(CourseError):
    """Raised when `check` or `hint` is given something that is not an exercise.

    `defined` names the exercises that the notebook has defined so far.
    """

    def __init__(self, name: str, defined: list[str]):
        self.name = name
        what = f"`{name}`" if name.isidentifier() else "That"
        example = defined[0] if defined else "relu"
        advice = f"Pass one of your answers itself, as in check({example})."
        so_far = f" So far this notebook has: {', '.join(defined)}." if defined else ""
        super().__init__(f"{what} is not an exercise. {advice}{so_far}")


def by_name() -> dict[str, Exercise]:
    """Return every exercise by name. A course's own replaces a shipped one of the same name."""
    return {one.name: one for one in (*_shipped(), *own_exercises.by_module().values())}


@functools.cache
def _shipped() -> list[Exercise]:
    """Import and return the exercises of this package."""
    modules = [m.name for m in pkgutil.walk_packages(__path__, f"{__name__}.") if not m.ispkg]
    return [importlib.import_module(name).EXERCISE for name in modules if "._" not in name]


def stand_ins_for(name: str) -> dict[str, Callable[..., Any]]:
    """Return working versions of the other exercises in this exercise's lesson, by name."""
    lesson = by_name()[name].lesson
    siblings = [e for e in by_name().values() if e.lesson == lesson and e.name != name]
    return {sibling.name: sibling.stand_in for sibling in siblings if sibling.stand_in}


def meant_by(function: Any, caller: FrameType) -> Exercise:
    """Return the exercise that a student means by `check(function)`, or raise UnknownExercise.

    A name that the calling code uses for the function comes before the function's `__name__`, since
    a lambda has none and an alias has the wrong one.
    """
    known = by_name()
    scope = {**caller.f_globals, **caller.f_locals}
    bound = [name for name in known if name in scope and scope[name] is function]
    in_call = [name for name in bound if name in caller.f_code.co_names]
    own_name = function if isinstance(function, str) else getattr(function, "__name__", "")
    for name in (*in_call, own_name, *bound):
        if name in known:
            return known[name]
    raise UnknownExercise(own_name, [name for name in known if name in scope])
