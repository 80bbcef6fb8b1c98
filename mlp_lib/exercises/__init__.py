"""The subject matter. A folder for each lesson, and in it a module for each EXERCISE."""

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
    """`check` or `hint` was given something else. `defined` are the notebook's exercises."""

    def __init__(self, name: str, defined: list[str]):
        self.name = name
        what = f"`{name}`" if name.isidentifier() else "That"
        advice = (
            f"Pass one of your answers itself, as in check({defined[0] if defined else 'relu'})."
        )
        so_far = f" So far this notebook has: {', '.join(defined)}." if defined else ""
        super().__init__(f"{what} is not an exercise. {advice}{so_far}")


def by_name() -> dict[str, Exercise]:
    """A course's own exercise takes the place of any of the same name."""
    return {one.name: one for one in (*_shipped(), *own_exercises.by_module().values())}


@functools.cache
def _shipped() -> list[Exercise]:
    modules = [m.name for m in pkgutil.walk_packages(__path__, f"{__name__}.") if not m.ispkg]
    return [importlib.import_module(name).EXERCISE for name in modules if "._" not in name]


def stand_ins_for(name: str) -> dict[str, Callable[..., Any]]:
    """Working versions of the other exercises in this one's lesson."""
    lesson = by_name()[name].lesson
    siblings = [e for e in by_name().values() if e.lesson == lesson and e.name != name]
    return {sibling.name: sibling.stand_in for sibling in siblings if sibling.stand_in}


def meant_by(function: Any, caller: FrameType) -> Exercise:
    """Go by the name in the call first: a lambda has none, and an alias has the wrong one."""
    known = by_name()
    scope = {**caller.f_globals, **caller.f_locals}
    bound = [name for name in known if name in scope and scope[name] is function]
    in_call = [name for name in bound if name in caller.f_code.co_names]
    own_name = function if isinstance(function, str) else getattr(function, "__name__", "")
    for name in (*in_call, own_name, *bound):
        if name in known:
            return known[name]
    raise UnknownExercise(own_name, [name for name in known if name in scope])
