"""One cell of a notebook, with what nbgrader's metadata says about it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..plumbing.syllabus import SETUP_TAG
from . import stamp

Json = dict[str, Any]
MAX_POINTS = 1e6


def lookup(value: Any, kind: Any, *path: str) -> Any:
    """Return what lies at the end of a path of keys, or None unless it is of this kind.

    `lookup(cell, str, "metadata", "id")` is `cell["metadata"]["id"]`, if that is there and a str.
    """
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else None


@dataclass(frozen=True, eq=False)
class Cell:
    """A view of a cell's JSON. A student's may break nbformat's rules, so any field can be absent.

    >>> Cell({"cell_type": "code", "source": ["x = 1\\r\\n", "x"]}).source
    'x = 1\\nx'
    """

    fields: Json

    @cached_property
    def source(self) -> str:
        text = "".join(self.fields.get("source") or self.fields.get("input") or "")
        return re.sub("\r\n?", "\n", text).encode(errors="replace").decode()

    @cached_property
    def digest(self) -> str:
        """A digest of its text, which ignores spacing."""
        return stamp.digest_of(self.source)

    @property
    def kind(self) -> str:
        return lookup(self.fields, str, "cell_type") or ""

    @cached_property
    def is_code(self) -> bool:
        return self.kind not in ("markdown", "raw", "heading")

    @cached_property
    def id(self) -> str:
        """The cell's id, or "". Colab keeps it in the metadata."""
        return lookup(self.fields, str, "id") or lookup(self.metadata, str, "id") or ""

    @cached_property
    def metadata(self) -> Json:
        return lookup(self.fields, dict, "metadata") or {}

    @property
    def tags(self) -> list[Any]:
        return lookup(self.metadata, list, "tags") or []

    @cached_property
    def is_setup(self) -> bool:
        """Whether it is the cell that sets a lesson up on Colab."""
        return SETUP_TAG in self.tags

    @property
    def outputs(self) -> list[Any]:
        return lookup(self.fields, list, "outputs") or []

    @property
    def attachments(self) -> Json:
        return lookup(self.fields, dict, "attachments") or {}

    @property
    def media(self) -> list[Json]:
        """Its attachments and displayed outputs. Each holds data by media type."""
        shown = [lookup(output, dict, "data") for output in self.outputs]
        return [one for one in (*self.attachments.values(), *shown) if isinstance(one, dict)]

    # ---- nbgrader's metadata

    def _setting(self, name: str, kind: Any) -> Any:
        return lookup(self.metadata, kind, "nbgrader", name)

    @cached_property
    def grade_id(self) -> str:
        return self._setting("grade_id", str) or ""

    @cached_property
    def is_answer(self) -> bool:
        """Whether the student fills it in."""
        return bool(self._setting("solution", bool))

    @cached_property
    def is_task(self) -> bool:
        """Whether it gives points, by hand, for the submission as a whole."""
        return bool(self._setting("task", bool))

    @cached_property
    def is_graded(self) -> bool:
        return bool(self._setting("grade", bool)) or self.is_task

    @cached_property
    def is_test(self) -> bool:
        return self.is_code and self.is_graded and not (self.is_answer or self.is_task)

    @property
    def points(self) -> float:
        points = self._setting("points", int | float) or 0
        return float(points) if 0 < points < MAX_POINTS else 0.0

    @property
    def checksum(self) -> str:
        """nbgrader's checksum of the cell as it was handed out."""
        return self._setting("checksum", str) or ""

    def with_points(self, points: float) -> Json:
        """Return its JSON, made worth other points."""
        settings = self.metadata["nbgrader"] | {"points": points}
        return self.fields | {"metadata": self.metadata | {"nbgrader": settings}}

    def as_ordinary_cell(self) -> Json:
        """Return its JSON as an ordinary cell, which nbgrader ignores and anyone can edit."""
        locks = ("nbgrader", "deletable", "editable")
        return self.fields | {
            "metadata": {k: v for k, v in self.metadata.items() if k not in locks}
        }
