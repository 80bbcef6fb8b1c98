"""Bring a student's notebook up to a newer version of its lesson. Nothing that they wrote is lost.

The stamp (see grading/read/stamp.py) tells the course's cells from theirs, so no older copy of the
lesson is needed.
"""

import difflib
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..grading.read import stamp
from ..plumbing.syllabus import METADATA_KEY
from .cells import (
    Json,
    as_own,
    defines,
    digest_of,
    docstring_of,
    facts_of,
    id_of,
    is_answer,
    is_setup,
    markdown,
    metadata_of,
    name_of,
    nbgrader_of,
    source_of,
    with_distinct_ids,
)

NOTE = "**Your instructor has changed "
NEW_CONTRACT = f"{NOTE}the cell below.** Your answer is kept. The blank cell now reads:"
BOTH_CHANGED = (
    f"{NOTE}the cell above, and so had you.** Your version is below. Keep what you need of it, and "
    "delete the rest."
)
ALIKE, COMPARED = 0.6, 1000  # how alike two cells must be, in their first characters


def merged(theirs: Json, lesson: Json) -> Json:
    """In the lesson's order. Each of their own cells stays below the cell that it followed."""
    merge = _Merge(theirs, lesson)
    cells = with_distinct_ids(list(merge.cells()))
    notes = [digest_of(cell) for cell in cells if _is_note(cell)]
    facts = facts_of(lesson) | {"cells": [*map(digest_of, lesson["cells"]), *notes]}
    metadata = metadata_of(lesson) | metadata_of(theirs) | {METADATA_KEY: facts}
    return lesson | {"cells": cells, "metadata": metadata, "nbformat_minor": 5}


class _Merge:
    def __init__(self, theirs: Json, lesson: Json):
        self.old: list[Json] = theirs["cells"]
        self.new: list[Json] = lesson["cells"]
        self.given = set(map(str, facts_of(theirs).get("cells", [])))  # what they were handed
        self.exactly = set(map(str, facts_of(theirs).get("exact", [])))  # with their spacing
        self.dropped = facts_of(lesson).get("dropped_answers", [])  # the grader knows these too
        earlier = facts_of(lesson).get("earlier_cells", [])
        self.known = self.given or {*earlier, *stamp.shipped()}
        self.known = self.known | set(map(digest_of, self.new))
        self.pairs: dict[int, int] = {}  # the index of their cell, by that of the lesson's
        self._pair_by(lambda cell: name_of(cell) and (name_of(cell), id_of(cell)))
        for key in (name_of, id_of, is_setup, digest_of):
            self._pair_by(key)
        self._pair_by_likeness(self._is_outdated)
        if not any(map(name_of, self.old)):  # they have lost their metadata, as on Colab
            self._pair_by(defines)
            self._pair_by_likeness(lambda cell: digest_of(cell) not in self.known)
            self._pair_written_answers()

    def _unpaired(self) -> tuple[list[int], list[int]]:
        taken = set(self.pairs.values())
        new = [n for n in range(len(self.new)) if n not in self.pairs]
        return [o for o in range(len(self.old)) if o not in taken], new

    def _pair_by(self, key: Callable[[Json], Any]) -> None:
        old, new = self._unpaired()
        waiting: dict[Any, list[int]] = {}
        for index in old:
            waiting.setdefault(key(self.old[index]), []).append(index)
        for index in new:
            if (found := key(self.new[index])) and waiting.get(found):
                self.pairs[index] = waiting[found].pop(0)

    def _pair_by_likeness(self, is_candidate: Callable[[Json], bool]) -> None:
        old, new = self._unpaired()
        texts = {
            source_of(self.old[o])[:COMPARED]: o for o in reversed(old) if is_candidate(self.old[o])
        }
        for index in (n for n in new if digest_of(self.new[n]) not in self.given):
            wanted = source_of(self.new[index])[:COMPARED]
            for text in difflib.get_close_matches(wanted, texts, 1, ALIKE):
                self.pairs[index] = texts.pop(text)

    def _pair_written_answers(self) -> None:
        """Each with the text that stands below its question."""
        old, new = self._unpaired()
        for index in (n for n in new if is_answer(self.new[n]) and n - 1 in self.pairs):
            below = self.pairs[index - 1] + 1
            if (
                below in old
                and self.old[below].get("cell_type") == "markdown" == self.new[index]["cell_type"]
            ):
                self.pairs[index] = below

    def _is_outdated(self, cell: Json) -> bool:
        """It is as the course wrote it, and the lesson no longer has it."""
        digest = digest_of(cell)
        is_plain = source_of(cell).strip() and not _is_note(cell)
        return bool(is_plain) and digest in self.known and digest not in map(digest_of, self.new)

    def cells(self) -> Iterator[Json]:
        """A note on a contract gives way to a later one, just below it."""
        cells = list(self._all_cells())
        for cell, below in zip(cells, [*cells[1:], markdown("")], strict=True):
            if not all(_is_note(one) and source_of(one) != BOTH_CHANGED for one in (cell, below)):
                yield cell

    def _all_cells(self) -> Iterator[Json]:
        own = self._own_cells()
        yield from own[None]
        for index, cell in enumerate(self.new):
            if index in self.pairs:
                yield from self._joined(self.old[self.pairs[index]], cell)
                yield from own[self.pairs[index]]
            elif digest_of(cell) not in self.given and not self._is_answered_elsewhere(cell):
                yield cell  # as against one that they deleted

    def _own_cells(self) -> dict[int | None, list[Json]]:
        """By the index of the paired cell above them."""
        paired = set(self.pairs.values())
        met = {digest_of(self.old[index]) for index in paired}
        own: dict[int | None, list[Json]] = {None: []}
        above = None
        for index, cell in enumerate(self.old):
            if index in paired:
                own[above := index] = []
            elif (
                self._is_outdated(cell) and digest_of(cell) not in met and self._came_with_it(cell)
            ):
                met.add(digest_of(cell))  # any further one is a copy that they made
            else:
                own[above].append(cell if self._keeps_its_name(cell) else as_own(cell))
        return own

    def _came_with_it(self, cell: Json) -> bool:
        """With no stamp, only its id tells the course's cell from a copy out of another lesson."""
        return bool(self.given) or not re.fullmatch(r"[0-9a-f-]{8,}", id_of(cell) or "")

    def _keeps_its_name(self, cell: Json) -> bool:
        return name_of(cell) in (*map(name_of, self.new), *self.dropped)

    def _is_answered_elsewhere(self, stub: Json) -> bool:
        """A blank that came back would take the place of their function."""
        name = defines(stub) if is_answer(stub) else ""
        return bool(name) and any(f"def {name}(" in source_of(cell) for cell in self.old)

    def _joined(self, theirs: Json, new: Json) -> Iterator[Json]:
        kept = theirs | {"metadata": metadata_of(theirs) | metadata_of(new), "id": id_of(new)}
        if source_of(theirs) == source_of(new) and theirs.get("cell_type") == new["cell_type"]:
            yield kept | {key: new[key] for key in ("attachments",) if key in new}
        elif is_setup(new) or self._is_untouched(theirs, new):
            yield new
        elif is_answer(new):
            if self._has_changed(theirs, new) and new["cell_type"] == "code":
                yield markdown(f"{NEW_CONTRACT}\n\n```python\n{source_of(new)}\n```")
            yield kept
        elif self._has_changed(theirs, new):
            yield from (new, markdown(BOTH_CHANGED), as_own(theirs))
        else:
            yield kept

    def _is_untouched(self, theirs: Json, new: Json) -> bool:
        if self.exactly and stamp.exact_digest_of(source_of(theirs)) not in self.exactly:
            return False
        if digest_of(theirs) == digest_of(new):  # so one side has changed only the spacing
            is_known = bool(self.exactly) or new["cell_type"] == "markdown"
            return is_known and theirs.get("cell_type") == new["cell_type"]
        is_same_kind = theirs.get("cell_type") == new["cell_type"]
        return is_same_kind and digest_of(theirs) in self.known and not self._is_pasted(theirs)

    def _is_pasted(self, cell: Json) -> bool:
        """They filled it with the text of another of the lesson's cells."""
        return digest_of(cell) in map(digest_of, self.new)

    def _has_changed(self, theirs: Json, new: Json) -> bool:
        before = nbgrader_of(theirs).get("checksum")
        if is_answer(new) and before:
            return before != nbgrader_of(new).get("checksum")
        if is_answer(new):
            return docstring_of(theirs) not in ([], docstring_of(new))
        if self.exactly:
            return stamp.exact_digest_of(source_of(new)) not in self.exactly
        return digest_of(new) not in (self.given or stamp.of_first_release())


def _is_note(cell: Json) -> bool:
    """One that an update added, as long as nobody has written in it."""
    text = source_of(cell)
    return text == BOTH_CHANGED or (
        text.startswith(f"{NEW_CONTRACT}\n\n```") and text.endswith("```")
    )
