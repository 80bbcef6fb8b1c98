"""What `check` leaves in its output: the code that it tested, the checker, and the share earned.

A record never earns points. It only shows that a student saw more than they are now given.
"""

import ast
import functools
import hashlib
import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ... import own_exercises
from ...checking import capture
from ...checking.verdict import Verdict
from ...plumbing.syllabus import source_digest
from .analysis import Statement
from .statements import statements_of

MAX_BINDINGS = 5  # of each name, the last being the one that was tested


def checker_digest(exercise: str) -> str:
    """Return a digest of the code that checks an exercise."""
    return _package_digest() + "".join(own_exercises.digests([exercise]).values())


@functools.cache
def _package_digest() -> str:
    return source_digest("checking", "exercises")[:12]


def record(verdict: Verdict, used: Mapping[str, Any], history: Sequence[str]) -> dict[str, Any]:
    """Return the record that `check` saves in its output.

    `used` holds the answer and the globals that it reads, and `history` the cells that have run.
    """
    used = {name: value for name, value in used.items() if not _is_library(value)}
    code: dict[str, list[str]] = {name: [] for name in sorted(used)}
    for cell in (cell for cell in history if any(name in cell for name in used)):
        statements = statements_of(cell)
        if any(statement.error for statement in statements):
            continue  # Python ran none of this cell
        for statement in statements:
            for name in statement.binds & used.keys():
                code[name] = [*code[name][1 - MAX_BINDINGS :], _syntax_digest(statement)]
    return {
        "exercise": verdict.exercise,
        "share": verdict.share,
        "checker": checker_digest(verdict.exercise),
        "code": code,
        "files": {path.name: [_digest(path.read_bytes())] for path in _own_files(used.values())},
    }


def best_share(
    records: Iterable[Mapping[str, Any]],
    exercise: str,
    statements: Iterable[Statement],
    files: Mapping[str, bytes],
) -> float:
    """Return the highest share that the records show, for this checker and the present code."""
    records = [r for r in records if _is_from_this_checker(r) and r["exercise"] == exercise]
    names = {name for record in records for name in record["code"]}
    code = [(n, _syntax_digest(s)) for s in statements for n in s.binds & names]
    names = {name for record in records for name in record["files"]}
    modules = [(Path(p).name, _digest(data)) for p, data in files.items() if Path(p).name in names]
    code_now, modules_now = _by_name(code), _by_name(modules)
    same = [
        r
        for r in records
        if _is_unedited(r["code"], code_now) and _is_unedited(r["files"], modules_now)
    ]
    return max((record["share"] for record in same), default=0)


def _by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    """Group pairs of a name and a digest by name."""
    found: dict[str, set[str]] = {}
    for name, digest in pairs:
        found.setdefault(name, set()).add(digest)
    return found


def _is_unedited(recorded: Mapping[str, Any], now: Mapping[str, set[str]]) -> bool:
    """Whether the code that a check tested has not been edited since. Both give digests by name.

    Deleting code is no edit, even if that uncovers an earlier definition which had also run.
    """
    for name in recorded.keys() & now.keys():
        ran = [str(digest) for digest in recorded[name]]
        has_tested_version = bool(ran) and ran[-1] in now[name]
        if not has_tested_version and not now[name] <= set(ran):
            return False
    return True


def _is_from_this_checker(record: Mapping[str, Any]) -> bool:
    """Whether a record is well formed, and was made by this version of the checker."""
    kinds: dict[str, Any] = {"exercise": str, "share": int | float, "code": dict, "files": dict}
    if not all(isinstance(record.get(key), kind) for key, kind in kinds.items()):
        return False
    digest_lists = [*record["code"].values(), *record["files"].values()]
    if not all(type(digests) is list for digests in digest_lists):
        return False
    return record.get("checker") == checker_digest(record["exercise"]) and 0 <= record["share"] <= 1


def _syntax_digest(statement: Statement) -> str:
    """Return a digest that ignores layout, comments, docstrings and the version of Python."""
    if statement.error:
        return "broken"
    tree = ast.parse(statement.source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
    nodes = ast.walk(tree)
    simple = str | int | float
    words = [
        (type(n).__name__, [v for _, v in ast.iter_fields(n) if isinstance(v, simple)])
        for n in nodes
    ]
    return _digest(ascii(words).encode())


def _is_library(value: Any) -> bool:
    return inspect.ismodule(value) and not _own_files([value])


def _own_files(values: Iterable[Any]) -> set[Path]:
    """Return the student's own files in which these functions and modules are defined."""
    names = [v.__code__.co_filename for v in values if inspect.isfunction(v)]
    names += [vars(v).get("__file__") or "" for v in values if inspect.ismodule(v)]
    return {Path(name) for name in names if os.path.isfile(name) and not capture.is_library(name)}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:12]
