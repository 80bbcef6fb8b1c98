"""Bring a student's notebook up to a newer version of its lesson. Nothing that they wrote is lost.

The stamp (see notebook/stamp.py) tells the course's cells from theirs, so no older copy of the
lesson is needed.
"""

import hashlib
import re
from collections.abc import Iterator

from ..notebook import stamp
from ..notebook.alignment import Alignment, first_function, is_colab_setup
from ..notebook.cell import Cell, Json
from ..notebook.document import Notebook
from ..notebook.stamp import BOTH_CHANGED, NEW_CONTRACT, is_update_note
from ..plumbing.syllabus import METADATA_KEY


def merged(theirs: Json, lesson: Json) -> Json:
    """Return the lesson with a student's work from `theirs` in it.

    A cell that they added still follows the cell that it followed before.
    """
    old, new = Notebook.of(theirs), Notebook.of(lesson)
    cells = _Merge(old, new).cells()
    notes = [cell for cell in cells if is_update_note(cell.source)]
    noted = new.course_metadata | {"cells": [cell.digest for cell in [*new.cells, *notes]]}
    metadata = new.metadata | old.metadata | {METADATA_KEY: noted}
    return lesson | {"cells": _with_distinct_ids(cells), "metadata": metadata, "nbformat_minor": 5}


class _Merge:
    def __init__(self, theirs: Notebook, lesson: Notebook):
        self.theirs, self.lesson = theirs, lesson
        self.alignment = Alignment(theirs, lesson)

    def cells(self) -> list[Cell]:
        """Return the merged cells.

        Of two notes in a row which say that an answer's blank has changed, the later stays.
        """
        cells: list[Cell] = []
        for cell in map(Cell, self._all_cells()):
            if cells and _is_contract_note(cells[-1]) and _is_contract_note(cell):
                cells.pop()
            cells.append(cell)
        return cells

    def _all_cells(self) -> Iterator[Json]:
        own, pairs = self._own_cells(), self.alignment.pairs
        yield from own[None]
        for index, cell in enumerate(self.lesson.cells):
            if index in pairs:
                yield from self._joined(self.theirs.cells[pairs[index]], cell)
                yield from own[pairs[index]]
            elif cell.digest not in self.theirs.stamp and not self._is_answered_elsewhere(cell):
                yield cell.fields  # it is new; one that they deleted stays deleted

    def _own_cells(self) -> dict[int | None, list[Json]]:
        """Return the cells that they added, by the index of the paired cell above them."""
        paired = set(self.alignment.pairs.values())
        met = {self.theirs.cells[index].digest for index in paired}
        grade_ids = {cell.grade_id for cell in self.lesson.cells} | self.lesson.dropped_answers
        own: dict[int | None, list[Json]] = {None: []}
        above = None
        for index, cell in enumerate(self.theirs.cells):
            if index in paired:
                above = index
                own[above] = []
            elif cell.digest not in met and self._was_dropped_from_lesson(cell):
                met.add(cell.digest)  # any further one is a copy that they made
            else:
                own[above].append(
                    cell.fields if cell.grade_id in grade_ids else cell.as_ordinary_cell()
                )
        return own

    def _was_dropped_from_lesson(self, cell: Cell) -> bool:
        """Whether a cell of theirs is one of the course's that the lesson no longer has.

        With no stamp, only its id tells the course's cell from a copy out of another lesson.
        """
        has_random_id = re.fullmatch(r"[0-9a-f-]{8,}", cell.id)
        return self.alignment.is_outdated(cell) and bool(self.theirs.stamp or not has_random_id)

    def _is_answered_elsewhere(self, stub: Cell) -> bool:
        """Whether they define an answer cell's function in some other cell.

        If so, the blank is not put back: it would take the place of their function.
        """
        name = first_function(stub) if stub.is_answer else ""
        header = re.compile(rf"(def|class) {name}\(")
        return bool(name) and any(header.search(cell.source) for cell in self.theirs.cells)

    def _joined(self, theirs: Cell, new: Cell) -> Iterator[Json]:
        """Yield what replaces a pair of cells: theirs, the lesson's, or both with a note."""
        kept = theirs.fields | {"metadata": theirs.metadata | new.metadata, "id": new.id}
        if (theirs.source, theirs.kind) == (new.source, new.kind):
            if "attachments" in new.fields:
                kept["attachments"] = new.attachments
            yield kept
        elif is_colab_setup(new) or self._is_untouched(theirs, new):
            yield new.fields
        elif new.is_answer:
            if self._has_changed(theirs, new) and new.is_code:
                yield _markdown(f"{NEW_CONTRACT}\n\n```python\n{new.source}\n```")
            yield kept
        elif self._has_changed(theirs, new):
            yield from (new.fields, _markdown(BOTH_CHANGED), theirs.as_ordinary_cell())
        else:
            yield kept

    def _is_untouched(self, theirs: Cell, new: Cell) -> bool:
        """Whether their cell is as the course wrote it, so that the new one can replace it."""
        exact = self.theirs.exact_stamp
        if theirs.kind != new.kind or (exact and stamp.exact_digest_of(theirs.source) not in exact):
            return False
        if theirs.digest == new.digest:  # so one side has changed only the spacing
            return bool(exact) or new.kind == "markdown"
        # If the lesson has that text elsewhere, they pasted it here.
        return theirs.digest in self.alignment.course_digests - self.alignment.lesson_digests

    def _has_changed(self, theirs: Cell, new: Cell) -> bool:
        """Whether the lesson's cell differs from the one that they were given."""
        if new.is_answer and theirs.checksum:
            return theirs.checksum != new.checksum
        if new.is_answer:
            return _docstring_words(theirs) not in ([], _docstring_words(new))
        if self.theirs.exact_stamp:
            return stamp.exact_digest_of(new.source) not in self.theirs.exact_stamp
        return new.digest not in (self.theirs.stamp or stamp.of_first_release())


def _is_contract_note(cell: Cell) -> bool:
    return is_update_note(cell.source) and cell.source != BOTH_CHANGED


def _markdown(text: str) -> Json:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def _docstring_words(cell: Cell) -> list[str]:
    found = re.search(r'(?s)"""(.*?)"""', cell.source)
    return found[1].split() if found else []


def _with_distinct_ids(cells: list[Cell]) -> list[Json]:
    """Return the cells' JSON, each with a valid id of its own. Of two alike, the first keeps it."""
    taken: set[str] = set()
    result = []
    for index, cell in enumerate(cells):
        name = cell.id
        while name in taken or not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            name = hashlib.sha256(f"{name}{index}".encode()).hexdigest()[:8]
        taken.add(name)
        result.append(cell.fields | {"id": name})
    return result
