"""Read a notebook as people really hand it in, or say plainly why it cannot be read."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...plumbing.errors import CourseError
from ...plumbing.syllabus import METADATA_KEY, SETUP_TAG

MAX_NOTEBOOK_MB = 100
MAX_NESTING = 100
MAX_CELLS = 5000
MAX_CODE_CHARACTERS = 2_000_000
TOO_DEEP = f"The notebook is nested more than {MAX_NESTING} levels deep."
CONFLICT = re.compile(r"^<{7} ", re.MULTILINE), re.compile(r"^>{7} ", re.MULTILINE)


class Ungradable(CourseError):
    """The submission is flagged with this reason, and gets no score."""


@dataclass(frozen=True)
class Cell:
    source: str
    is_code: bool
    grade_id: str | None = None
    id: str | None = None
    is_answer: bool = False
    is_setup: bool = False
    checksum: str | None = None  # nbgrader's, of the cell as it was handed out
    points: float | None = None
    bundles: list[dict[str, Any]] = field(default_factory=list)  # attachments and shown outputs


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]
    repairs: list[str]
    saved_checks: list[dict[str, Any]]  # see saved_checks.py
    stamp: frozenset[str]  # see stamp.py
    python: tuple[int, ...]  # the version that saved it, if it says


def read_notebook(path: Path) -> Notebook:
    if path.stat().st_size > MAX_NOTEBOOK_MB * 2**20:
        raise Ungradable(f"The notebook is over {MAX_NOTEBOOK_MB} MB. Clear its outputs.")
    return parse_notebook(path.read_bytes())


def parse_notebook(data: bytes) -> Notebook:
    try:
        document = json.loads(data, strict=False)  # which takes UTF-8, -16 and -32, BOM or not
    except RecursionError:
        raise Ungradable(TOO_DEEP) from None
    except ValueError as error:
        raise Ungradable(_why_not_json(data, error)) from None
    _refuse_deep_nesting(document)
    repairs = []
    if (encoding := json.detect_encoding(data)) != "utf-8":
        repairs.append(f"The file was read as {encoding}.")
    if isinstance(document, dict) and "worksheets" in document:
        repairs.append("The notebook was converted from nbformat 3.")
    cell_list = _cell_list(document)
    cells = list(map(_read_cell, cell_list))
    code = [cell.source for cell in cells if cell.is_code]
    if sum(map(len, code)) > MAX_CODE_CHARACTERS:
        raise Ungradable(f"The notebook has over {MAX_CODE_CHARACTERS:,} characters of code.")
    if any(map(_has_conflict, code)):
        raise Ungradable("A code cell holds an unresolved merge conflict.")
    records = [_field(o, dict, "metadata", METADATA_KEY) for c in cell_list for o in _outputs(c)]
    stamp = _field(document, list, "metadata", METADATA_KEY, "cells") or []
    version = _field(document, str, "metadata", "language_info", "version") or ""
    python = tuple(map(int, re.findall("[0-9]{1,3}", version[:9])[:2]))
    return Notebook(cells, repairs, list(filter(None, records)), frozenset(map(str, stamp)), python)


def _why_not_json(data: bytes, error: ValueError) -> str:
    text = data.decode(json.detect_encoding(data), errors="replace").strip()
    if not text:
        return "The file is empty."
    if _has_conflict(text):
        return "The file holds an unresolved merge conflict."
    if text.startswith("<"):
        return "The file is an HTML page, not a notebook."
    if text.startswith("%PDF"):
        return "The file is a PDF, not a notebook."
    if not text.startswith("{"):
        return "The file is not a notebook, but a script or some other kind of document."
    if isinstance(error, UnicodeDecodeError):
        return "The file is not in UTF-8 or UTF-16, or is cut short. Save it again from Jupyter."
    return f"The notebook is cut short or damaged: {error}."


def _has_conflict(text: str) -> bool:
    return all(marker.search(text) for marker in CONFLICT)


def _refuse_deep_nesting(document: Any) -> None:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for group in members for item in group if isinstance(item, dict | list)]
    if level:
        raise Ungradable(TOO_DEEP)


def _cell_list(document: Any) -> list[Any]:
    sheets = _field(document, list, "worksheets") or [document]
    groups = [_field(sheet, list, "cells") for sheet in sheets]
    if None in groups:
        raise Ungradable("The file is JSON, but not a notebook: it has no list of cells.")
    cells = [cell for group in groups for cell in group]
    if len(cells) > MAX_CELLS:
        raise Ungradable(f"The notebook has over {MAX_CELLS:,} cells.")
    return cells


def _read_cell(fields: Any) -> Cell:
    source = fields.get("source", fields.get("input")) if isinstance(fields, dict) else None
    if isinstance(source, list) and all(isinstance(line, str) for line in source):
        source = "".join(source)
    if not isinstance(source, str):
        raise Ungradable("The notebook is damaged: one of its cells has no text.")
    source = re.sub("\r\n?", "\n", source).encode(errors="replace").decode()
    nbgrader = _field(fields, dict, "metadata", "nbgrader")
    attached = (_field(fields, dict, "attachments") or {}).values()
    shown = [_field(output, dict, "data") for output in _outputs(fields)]
    return Cell(
        source,
        is_code=fields.get("cell_type") not in ("markdown", "raw", "heading"),
        grade_id=_field(nbgrader, str, "grade_id"),
        id=_field(fields, str, "id") or _field(fields, str, "metadata", "id"),  # as Colab saves it
        is_answer=bool(_field(nbgrader, bool, "solution")),
        is_setup=SETUP_TAG in (_field(fields, list, "metadata", "tags") or []),
        checksum=_field(nbgrader, str, "checksum"),
        points=_points(nbgrader),
        bundles=[bundle for bundle in (*attached, *shown) if isinstance(bundle, dict)],
    )


def _points(nbgrader: Any) -> float | None:
    points = _field(nbgrader, int, "points") or _field(nbgrader, float, "points")
    return points if points and 0 < points < 1e6 else None


def _outputs(fields: Any) -> list[Any]:
    return _field(fields, list, "outputs") or []


def _field(value: Any, kind: type, *path: str) -> Any:
    """What lies at the end of `path`, if it is there and of this kind."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else None
