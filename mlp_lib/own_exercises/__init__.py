"""A course's own exercises: the files of its `exercises` folder, loaded as modules of this package.

A handout's wheel and Gradescope's zip hold them right here. In a course, `use` points at them.
"""

import hashlib
import importlib
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ..checking import Exercise
from ..checking.proofreading import describe
from ..plumbing import surroundings
from ..plumbing.errors import CourseError

FOLDER = surroundings.EXERCISES
BUNDLED = Path(__file__).parent


@dataclass
class _State:
    """The folder in use, its files' contents, and their exercises once they are loaded."""

    folder: Path = BUNDLED
    sources: dict[str, bytes] = field(default_factory=dict)  # by module
    loaded: dict[str, Exercise] | None = None  # by module


_state = _State()


def use(course: Path | None) -> None:
    """Switch to this course's own exercises, or with None to the bundled ones.

    If a file has changed since the last call, the modules are imported afresh when next needed.
    """
    global _state
    folder = course / FOLDER if course else BUNDLED
    paths = sorted(folder.glob("[!.]*.py")) if folder.is_dir() else []
    sources = {p.stem: p.read_bytes() for p in paths if p.stem != "__init__" and p.is_file()}
    if (folder, sources) != (_state.folder, _state.sources):
        _state = _State(folder, sources)
        __path__[:] = [str(folder)]
        for name in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
            del sys.modules[name]
            globals().pop(name.rpartition(".")[2], None)


def course() -> Path | None:
    """Return the course whose exercises are in use, or None if the bundled ones are."""
    return None if _state.folder == BUNDLED else _state.folder.parent


def by_module() -> dict[str, Exercise]:
    """Return the course's own exercises by the names of their modules, loading them if need be."""
    if _state.loaded is None:
        found = {name: _load(name) for name in _state.sources if not name.startswith("_")}
        defined_in: dict[str, str] = {}
        for module, exercise in found.items():
            first = defined_in.setdefault(exercise.name, module)
            if first != module:
                raise CourseError(f"{_path(first)} and {module}.py both define {exercise.name}.")
        _state.loaded = found
    return _state.loaded


def files_for(exercises: Collection[str]) -> dict[str, bytes]:
    """Return the files that define these exercises and those that they import, by file name."""
    needed = [module for module, one in by_module().items() if one.name in exercises]
    for module in needed:  # the list grows during the loop, so imports of imports are found
        imports = re.findall(
            rb"(?m)^\s*(?:from|import) (?:[^(\n]*\([^)]*|.*)", _state.sources[module]
        )
        words = re.findall(r"\w+", b" ".join(imports).decode(errors="replace"))
        needed += [name for name in _state.sources if name in words and name not in needed]
    return {f"{module}.py": _state.sources[module] for module in sorted(needed)}


def digests(exercises: Collection[str]) -> dict[str, str]:
    """Return a digest of each file that these exercises need, by file name.

    The result is empty if none of them is the course's own.
    """
    return {name: _digest(data) for name, data in files_for(exercises).items()}


def has_changed(course: Path, file: str, digest: str) -> bool:
    """Whether this file in the course's `exercises` folder is gone, or has another digest."""
    path = course / FOLDER / file
    return not path.is_file() or _digest(path.read_bytes()) != digest


def _digest(source: bytes) -> str:
    """Return a short hash of a file's contents, which is the same with Windows line endings."""
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()[:12]


def _path(module: str) -> Path:
    return _state.folder / f"{module}.py"


def _load(module: str) -> Exercise:
    """Import a module and return its `EXERCISE`. Raise CourseError if that fails."""
    # Cached bytecode goes by a file's size and its time in seconds, which an edit can leave alone.
    wrote, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    importlib.invalidate_caches()
    try:
        exercise = getattr(importlib.import_module(f"{__name__}.{module}"), "EXERCISE", None)
    except Exception as error:  # the file is the instructor's own Python
        raise CourseError(f"{_path(module)} failed to load: {describe(error)}") from None
    finally:
        sys.dont_write_bytecode = wrote
    if not isinstance(exercise, Exercise):
        raise CourseError(
            f"{_path(module)} has no `EXERCISE = Exercise(...)`. If it only holds helpers, start "
            "its name with `_`."
        )
    return exercise


use(None)
