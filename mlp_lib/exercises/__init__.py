"""The subject matter. Each module here whose name has no leading `_` defines one EXERCISE."""

import functools
import importlib
import pkgutil

from ..checking import Exercise


@functools.cache
def by_name() -> dict[str, Exercise]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    found = [importlib.import_module(f".{name}", __name__).EXERCISE for name in names]
    return {exercise.name: exercise for exercise in found}


def siblings_of(exercise: Exercise) -> list[Exercise]:
    """The other exercises of the same lesson."""
    return [e for e in by_name().values() if e.lesson == exercise.lesson and e is not exercise]
