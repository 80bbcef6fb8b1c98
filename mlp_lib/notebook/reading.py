"""Read a notebook as people really save it, or say plainly why it cannot be read."""

import json
import re
from pathlib import Path
from typing import Any

from ..plumbing.errors import CourseError
from .cell import Cell, lookup
from .document import Notebook

MAX_NOTEBOOK_MB = 100
MAX_NESTING = 100
MAX_CELLS = 5000
MAX_CODE_CHARACTERS = 2_000_000
# Once parsed, a list or an object takes some 100 bytes, and any other value up to 50.
MAX_CONTAINERS = 1_000_000
MAX_VALUES = 4_000_000
TOO_DEEP = f"The notebook is nested more than {MAX_NESTING} levels deep."
CONFLICT = re.compile(r"^<{7} ", re.MULTILINE), re.compile(r"^>{7} ", re.MULTILINE)
UP_TO_1000_STRINGS = re.compile(r'(?:[^"]*+"(?:[^"\\]++|\\.)*+"?){1,1000}+', re.DOTALL)
STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class UnreadableNotebook(CourseError):
    """A file cannot be read as a notebook. The message says what is wrong with it."""


def read_notebook(path: Path) -> Notebook:
    """Read a notebook of any format version, in UTF-8, UTF-16 or UTF-32."""
    if path.stat().st_size > MAX_NOTEBOOK_MB * 2**20:
        raise UnreadableNotebook(f"The notebook is over {MAX_NOTEBOOK_MB} MB. Clear its outputs.")
    return parse_notebook(path.read_bytes())


def parse_notebook(data: bytes) -> Notebook:
    """Parse a notebook's bytes, or raise UnreadableNotebook."""
    encoding = json.detect_encoding(data)
    if len(data) > MAX_CONTAINERS:
        _refuse_too_many_values(data.decode(encoding, errors="replace"))
    try:
        document = json.loads(data, strict=False)
    except RecursionError:
        raise UnreadableNotebook(TOO_DEEP) from None
    except ValueError as error:
        text = data.decode(encoding, errors="replace").strip()
        raise UnreadableNotebook(_why_not_json(text, error)) from None
    _refuse_deep_nesting(document)
    cells = _cells_of(document)
    code = [cell.source for cell in cells if cell.is_code]
    if sum(map(len, code)) > MAX_CODE_CHARACTERS:
        raise UnreadableNotebook(
            f"The notebook has over {MAX_CODE_CHARACTERS:,} characters of code."
        )
    if any(map(_has_conflict, code)):
        raise UnreadableNotebook("A code cell holds an unresolved merge conflict.")
    repairs = []
    if encoding != "utf-8":
        repairs.append(f"The file was read as {encoding}.")
    if "worksheets" in document:
        repairs.append("The notebook was converted from nbformat 3.")
    return Notebook(document, cells, repairs)


def _refuse_too_many_values(text: str) -> None:
    """Raise UnreadableNotebook if parsing this JSON would take too much memory.

    It counts the brackets and commas outside strings, a piece at a time.
    """
    containers = values = start = 0
    while start < len(text):
        strings = UP_TO_1000_STRINGS.match(text, start)
        end = strings.end() if strings else len(text)
        structure = STRING.sub("", text[start:end])
        containers += structure.count("[") + structure.count("{")
        values += structure.count(",")
        if containers > MAX_CONTAINERS or values > MAX_VALUES:
            raise UnreadableNotebook(
                f"The notebook holds over {MAX_CONTAINERS:,} lists or {MAX_VALUES:,} values. "
                "Clear its outputs."
            )
        start = end


def _why_not_json(text: str, error: ValueError) -> str:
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
        level = [item for group in members for item in group if isinstance(item, (dict, list))]
    if level:
        raise UnreadableNotebook(TOO_DEEP)


def _cells_of(document: Any) -> list[Cell]:
    cells = []
    for sheet in lookup(document, list, "worksheets") or [document]:
        if lookup(sheet, list, "cells") is None:
            raise UnreadableNotebook(
                "The file is JSON, but not a notebook: it has no list of cells."
            )
        cells += sheet["cells"]
    if len(cells) > MAX_CELLS:
        raise UnreadableNotebook(f"The notebook has over {MAX_CELLS:,} cells.")
    if not all(map(_has_text, cells)):
        raise UnreadableNotebook("The notebook is damaged: one of its cells has no text.")
    return [Cell(fields) for fields in cells]


def _has_text(fields: Any) -> bool:
    source = fields.get("source", fields.get("input")) if isinstance(fields, dict) else None
    if isinstance(source, list):
        return all(isinstance(line, str) for line in source)
    return isinstance(source, str)
