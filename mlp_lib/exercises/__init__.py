"""The subject matter. Each module here whose name has no leading `_` defines one EXERCISE."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

from ..checking import Exercise


@functools.cache
def by_name() -> dict[str, Exercise]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    found = [importlib.import_module(f".{name}", __name__).EXERCISE for name in names]
    return {exercise.name: exercise for exercise in found}


def stand_ins_for(name: str) -> dict[str, Callable[..., Any]]:
    """Working versions of the other exercises in this one's lesson."""
    lesson = by_name()[name].lesson
    siblings = [e for e in by_name().values() if e.lesson == lesson and e.name != name]
    return {sibling.name: sibling.stand_in for sibling in siblings if sibling.stand_in}
