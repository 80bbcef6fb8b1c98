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

from ...checking import capture
from ...checking.verdict import Verdict
from .statements import Statement, statements_of

PACKAGE = Path(__file__).parents[2]


@functools.cache
def checker_digest() -> str:
    paths = [
        path for layer in ("checking", "exercises") for path in (PACKAGE / layer).rglob("*.py")
    ]
    return _digest(b"".join(path.read_bytes() for path in sorted(paths, key=Path.as_posix)))


def record(verdict: Verdict, used: Mapping[str, Any], history: Sequence[str]) -> dict[str, Any]:
    """`used` holds the answer and the globals that it reads, and `history` the cells run."""
    used = {name: value for name, value in used.items() if not _is_library(value)}
    binders: dict[str, Statement] = {}
    for cell in reversed(history):
        if any(name in cell for name in used.keys() - binders.keys()):
            statements = statements_of(cell)
            ran = () if any(statement.error for statement in statements) else statements
            binders = {name: s for s in ran for name in s.binds} | binders
    return {
        "exercise": verdict.exercise,
        "share": verdict.share,
        "checker": checker_digest(),
        "code": {name: _shape(binders[name]) if name in binders else "" for name in sorted(used)},
        "files": {path.name: _digest(path.read_bytes()) for path in _own_files(used.values())},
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
    code = [(n, _shape(s)) for s in statements if not s.error for n in s.binds & names]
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
    """What was edited since is other code. What is only missing is not."""
    return all(name not in now or str(digest) in now[name] for name, digest in then.items())


def _is_ours(record: Mapping[str, Any]) -> bool:
    kinds: dict[str, Any] = {"exercise": str, "share": int | float, "code": dict, "files": dict}
    whole = all(isinstance(record.get(key), kind) for key, kind in kinds.items())
    return whole and record.get("checker") == checker_digest() and 0 <= record["share"] <= 1


def _shape(statement: Statement) -> str:
    """The same whatever the layout, the comments or the version of Python."""
    nodes = ast.walk(ast.parse(statement.source))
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
