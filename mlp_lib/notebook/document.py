"""A whole notebook: its cells, and what the course notes in its metadata."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ..plumbing.syllabus import METADATA_KEY
from .cell import Cell, Json, lookup


@dataclass(frozen=True, eq=False)
class Notebook:
    """A view of a notebook's JSON, which is in `fields`."""

    fields: Json
    cells: list[Cell]
    # Notes for the student on how the file was found and read. The grader adds to them.
    repairs: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, fields: Json) -> "Notebook":
        """Wrap the JSON of a notebook that is known to be sound."""
        return cls(fields, [Cell(cell) for cell in fields["cells"]])

    @property
    def metadata(self) -> Json:
        return lookup(self.fields, dict, "metadata") or {}

    @property
    def language(self) -> str:
        """The kernel's language in lower case, or "" if the notebook does not say."""
        name = lookup(self.metadata, str, "kernelspec", "language")
        return (name or lookup(self.metadata, str, "language_info", "name") or "").lower()

    @property
    def python_version(self) -> tuple[int, ...]:
        """The version of the Python that saved it, such as (3, 12), or () if that is unknown."""
        version = lookup(self.metadata, str, "language_info", "version") or ""
        return tuple(map(int, re.findall("[0-9]{1,3}", version[:9])[:2]))

    @property
    def saved_checks(self) -> list[Json]:
        """The results that the student's calls of `check(...)` saved in their outputs."""
        outputs = [output for cell in self.cells for output in cell.outputs]
        records = [lookup(output, dict, "metadata", METADATA_KEY) for output in outputs]
        return list(filter(None, records))

    # ---- What the course notes. stamp.py says why.

    @property
    def course_metadata(self) -> Json:
        return lookup(self.metadata, dict, METADATA_KEY) or {}

    def _noted(self, key: str) -> frozenset[str]:
        return frozenset(map(str, lookup(self.course_metadata, list, key) or []))

    @cached_property
    def stamp(self) -> frozenset[str]:
        """The digests of its cells, as it was handed out."""
        return self._noted("cells")

    @cached_property
    def exact_stamp(self) -> frozenset[str]:
        """Like `stamp`, but with digests that take spacing into account."""
        return self._noted("exact")

    @cached_property
    def earlier_cells(self) -> frozenset[str]:
        """The digests of the cells, answers apart, that only earlier versions had."""
        return self._noted("earlier_cells")

    @cached_property
    def dropped_answers(self) -> frozenset[str]:
        """The grade ids of answer cells that only earlier versions had."""
        return self._noted("dropped_answers")
