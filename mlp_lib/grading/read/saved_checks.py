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
    return _package_digest() + "".join(own_exercises.digests([exercise]).values())


@functools.cache
def _package_digest() -> str:
    return source_digest("checking", "exercises")[:12]


def record(verdict: Verdict, used: Mapping[str, Any], history: Sequence[str]) -> dict[str, Any]:
    """`used` holds the answer and the globals that it reads, and `history` the cells run."""
    used = {name: value for name, value in used.items() if not _is_library(value)}
    code: dict[str, list[str]] = {name: [] for name in sorted(used)}
    for cell in (cell for cell in history if any(name in cell for name in used)):
        statements = statements_of(cell)
        for statement in () if any(s.error for s in statements) else statements:
            for name in statement.binds & used.keys():
                code[name] = [*code[name][1 - MAX_BINDINGS :], _shape(statement)]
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
    """The most that this checker gave to the code as it still stands."""
    records = [r for r in records if _is_ours(r) and r["exercise"] == exercise]
    names = {name for record in records for name in record["code"]}
    code = [(n, _shape(s)) for s in statements for n in s.binds & names]
    names = {name for record in records for name in record["files"]}
    modules = [(Path(p).name, _digest(data)) for p, data in files.items() if Path(p).name in names]
    code_now, modules_now = _by_name(code), _by_name(modules)
    same = [r for r in records if _stands(r["code"], code_now) and _stands(r["files"], modules_now)]
    return max((record["share"] for record in same), default=0)


def _by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for name, digest in pairs:
        found.setdefault(name, set()).add(digest)
    return found


def _stands(then: Mapping[str, Any], now: Mapping[str, set[str]]) -> bool:
    """What was edited since is other code. What is only missing is not, whatever it uncovers."""
    tested = {name: list(map(str, digests)) for name, digests in then.items() if name in now}
    return all(now[name] & set(ran[-1:]) or now[name] <= set(ran) for name, ran in tested.items())


def _is_ours(record: Mapping[str, Any]) -> bool:
    kinds: dict[str, Any] = {"exercise": str, "share": int | float, "code": dict, "files": dict}
    whole = all(isinstance(record.get(key), kind) for key, kind in kinds.items())
    whole = whole and all(
        type(v) is list for key in ("code", "files") for v in record[key].values()
    )
    is_same_checker = whole and record.get("checker") == checker_digest(record["exercise"])
    return is_same_checker and 0 <= record["share"] <= 1


def _shape(statement: Statement) -> str:
    """The same whatever the layout, the comments, the docstring or the version of Python."""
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
    names = [v.__code__.co_filename for v in values if inspect.isfunction(v)]
    names += [vars(v).get("__file__") or "" for v in values if inspect.ismodule(v)]
    return {Path(name) for name in names if os.path.isfile(name) and not capture.is_library(name)}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:12]
