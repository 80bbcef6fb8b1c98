"""Line the cells of a student's notebook up with those of its lesson."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable

from . import stamp
from .cell import Cell
from .document import Notebook

LIKENESS = 0.6  # how alike two cells must be, in difflib's measure
COMPARED = 1000  # characters, from the start of each


class Alignment:
    """Pairs each cell of a lesson with at most one of a student's ("theirs").

    It tries the surest sign first: grade ids, then cell ids, the same text, and similar text. Cells
    are given by their index.
    """

    def __init__(self, theirs: Notebook, lesson: Notebook):
        self._theirs, self._lesson = theirs.cells, lesson.cells
        self._handed_out = theirs.stamp
        self.lesson_digests = {cell.digest for cell in lesson.cells}
        # The digests of what the course wrote, in this version or in the one that they were given.
        self.course_digests = self.lesson_digests.union(
            theirs.stamp or lesson.earlier_cells | stamp.shipped()
        )
        self.pairs: dict[int, int] = {}  # their cell, by the lesson's
        self._pair_by(lambda cell: cell.grade_id and (cell.grade_id, cell.id))
        self._pair_by(lambda cell: cell.grade_id)
        self._pair_by(lambda cell: cell.id)
        self.has_labelled_answers = any(lesson.cells[index].is_answer for index in self.pairs)
        self._pair_by(is_colab_setup)
        self._pair_by(lambda cell: cell.digest)
        self._pair_by_likeness(self.is_outdated)
        if not any(cell.grade_id for cell in theirs.cells):  # the metadata is lost, as on Colab
            self._pair_by(first_function)
            self._pair_by_likeness(lambda cell: cell.digest not in self.course_digests)
            self._pair_written_answers()

    def originals(self) -> list[int | None]:
        """Return the lesson's cell for each of theirs. Two copies of a cell have the same one."""
        by_grade_id = {cell.grade_id: i for i, cell in enumerate(self._lesson) if cell.grade_id}
        by_id = {cell.id: i for i, cell in enumerate(self._lesson) if cell.id}
        paired = {theirs: original for original, theirs in self.pairs.items()}
        found = []
        for index, cell in enumerate(self._theirs):
            original = by_grade_id.get(cell.grade_id, by_id.get(cell.id))
            if original is None and not cell.grade_id:
                original = paired.get(index)
            found.append(original)
        return found

    def is_outdated(self, cell: Cell) -> bool:
        """Whether a cell is as the course once wrote it, and the lesson no longer has it."""
        if not cell.source.strip() or stamp.is_update_note(cell.source):
            return False
        return cell.digest in self.course_digests and cell.digest not in self.lesson_digests

    def _their_unpaired(self) -> list[int]:
        taken = set(self.pairs.values())
        return [index for index in range(len(self._theirs)) if index not in taken]

    def _lessons_unpaired(self) -> list[int]:
        return [index for index in range(len(self._lesson)) if index not in self.pairs]

    def _pair_by(self, key_of: Callable[[Cell], Hashable]) -> None:
        """Pair the unpaired cells that have the same key, in order. An empty key pairs nothing."""
        waiting = defaultdict(list)
        for index in self._their_unpaired():
            waiting[key_of(self._theirs[index])].append(index)
        for index in self._lessons_unpaired():
            key = key_of(self._lesson[index])
            if key and waiting[key]:
                self.pairs[index] = waiting[key].pop(0)

    def _pair_by_likeness(self, is_candidate: Callable[[Cell], bool]) -> None:
        """Pair each unpaired lesson cell that is not in their stamp with the closest candidate."""
        by_text = {}
        for index in reversed(self._their_unpaired()):
            if is_candidate(self._theirs[index]):
                by_text[self._theirs[index].source[:COMPARED]] = index
        for index in self._lessons_unpaired():
            cell = self._lesson[index]
            if cell.digest not in self._handed_out:
                for text in difflib.get_close_matches(cell.source[:COMPARED], by_text, 1, LIKENESS):
                    self.pairs[index] = by_text.pop(text)

    def _pair_written_answers(self) -> None:
        """Pair each unpaired written answer with the Markdown below their copy of its question."""
        unpaired = self._their_unpaired()
        for index in self._lessons_unpaired():
            answer = self._lesson[index]
            if answer.is_answer and answer.kind == "markdown" and index - 1 in self.pairs:
                below = self.pairs[index - 1] + 1
                if below in unpaired and self._theirs[below].kind == "markdown":
                    self.pairs[index] = below


def first_function(cell: Cell) -> str:
    """Return the name of the first function or class that a cell defines, if any."""
    found = re.search(r"(?m)^(?:def|class) (\w+)", cell.source)
    return found[1] if found and cell.kind == "code" else ""


def is_colab_setup(cell: Cell) -> bool:
    """Whether a cell sets a lesson up on Colab: by its tag or, if that is lost, its text."""
    return cell.is_setup or "\ndef set_up_colab(" in cell.source
