"""Bring a student's notebook up to a newer version of its lesson. Nothing that they wrote is lost.

The stamp (see grading/read/stamp.py) tells the course's cells from theirs, so no older copy of the
lesson is needed. A notebook is plain JSON here: a student's may break rules that nbformat keeps.
"""

import difflib
import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..grading.read import stamp
from ..syllabus import METADATA_KEY, SETUP_TAG

Json = dict[str, Any]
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
    cells = _with_distinct_ids(list(merge.cells()))
    notes = [_digest(cell) for cell in cells if _is_note(cell)]
    facts = _facts(lesson) | {"cells": [*map(_digest, lesson["cells"]), *notes]}
    metadata = _metadata(lesson) | _metadata(theirs) | {METADATA_KEY: facts}
    return lesson | {"cells": cells, "metadata": metadata, "nbformat_minor": 5}


class _Merge:
    def __init__(self, theirs: Json, lesson: Json):
        self.old: list[Json] = theirs["cells"]
        self.new: list[Json] = lesson["cells"]
        self.given = set(map(str, _facts(theirs).get("cells", [])))  # what they were handed
        self.dropped = _facts(lesson).get("dropped_answers", [])  # the grader knows these too
        earlier = _facts(lesson).get("earlier_cells", [])
        self.known = self.given or {*earlier, *stamp.shipped()}
        self.known = self.known | set(map(_digest, self.new))
        self.pairs: dict[int, int] = {}  # the index of their cell, by that of the lesson's
        self._pair_by(lambda cell: _name(cell) and (_name(cell), _id(cell)))
        for key in (_name, _id, _is_setup, _digest):
            self._pair_by(key)
        self._pair_by_likeness(self._is_outdated)
        if not any(map(_name, self.old)):  # they have lost their metadata, as on Colab
            self._pair_by(_defines)
            self._pair_by_likeness(lambda cell: _digest(cell) not in self.known)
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
            _source(self.old[o])[:COMPARED]: o for o in reversed(old) if is_candidate(self.old[o])
        }
        for index in (n for n in new if _digest(self.new[n]) not in self.given):
            wanted = _source(self.new[index])[:COMPARED]
            for text in difflib.get_close_matches(wanted, texts, 1, ALIKE):
                self.pairs[index] = texts.pop(text)

    def _pair_written_answers(self) -> None:
        """Each with the text that stands below its question."""
        old, new = self._unpaired()
        for index in (n for n in new if _is_answer(self.new[n]) and n - 1 in self.pairs):
            below = self.pairs[index - 1] + 1
            if (
                below in old
                and self.old[below].get("cell_type") == "markdown" == self.new[index]["cell_type"]
            ):
                self.pairs[index] = below

    def _is_outdated(self, cell: Json) -> bool:
        """It is as the course wrote it, and the lesson no longer has it."""
        digest = _digest(cell)
        is_plain = _source(cell).strip() and not _is_note(cell)
        return bool(is_plain) and digest in self.known and digest not in map(_digest, self.new)

    def cells(self) -> Iterator[Json]:
        """A note on a contract gives way to a later one, just below it."""
        cells = list(self._all_cells())
        for cell, below in zip(cells, [*cells[1:], _markdown("")], strict=True):
            if not all(_is_note(one) and _source(one) != BOTH_CHANGED for one in (cell, below)):
                yield cell

    def _all_cells(self) -> Iterator[Json]:
        own = self._own_cells()
        yield from own[None]
        for index, cell in enumerate(self.new):
            if index in self.pairs:
                yield from self._joined(self.old[self.pairs[index]], cell)
                yield from own[self.pairs[index]]
            elif _digest(cell) not in self.given and not self._is_answered_elsewhere(cell):
                yield cell  # as against one that they deleted

    def _own_cells(self) -> dict[int | None, list[Json]]:
        """By the index of the paired cell above them."""
        paired = set(self.pairs.values())
        met = {_digest(self.old[index]) for index in paired}
        own: dict[int | None, list[Json]] = {None: []}
        above = None
        for index, cell in enumerate(self.old):
            if index in paired:
                own[above := index] = []
            elif self._is_outdated(cell) and _digest(cell) not in met and self._came_with_it(cell):
                met.add(_digest(cell))  # any further one is a copy that they made
            else:
                own[above].append(cell if self._keeps_its_name(cell) else _as_own(cell))
        return own

    def _came_with_it(self, cell: Json) -> bool:
        """With no stamp, only its id tells the course's cell from a copy out of another lesson."""
        return bool(self.given) or not re.fullmatch(r"[0-9a-f-]{8,}", _id(cell) or "")

    def _keeps_its_name(self, cell: Json) -> bool:
        return _name(cell) in (*map(_name, self.new), *self.dropped)

    def _is_answered_elsewhere(self, stub: Json) -> bool:
        """A blank that came back would take the place of their function."""
        name = _defines(stub) if _is_answer(stub) else ""
        return bool(name) and any(f"def {name}(" in _source(cell) for cell in self.old)

    def _joined(self, theirs: Json, new: Json) -> Iterator[Json]:
        kept = theirs | {"metadata": _metadata(theirs) | _metadata(new), "id": _id(new)}
        if _source(theirs) == _source(new) and theirs.get("cell_type") == new["cell_type"]:
            yield kept | {key: new[key] for key in ("attachments",) if key in new}
        elif _is_setup(new) or self._is_untouched(theirs, new):
            yield new
        elif _is_answer(new):
            if self._has_changed(theirs, new) and new["cell_type"] == "code":
                yield _markdown(f"{NEW_CONTRACT}\n\n```python\n{_source(new)}\n```")
            yield kept
        elif self._has_changed(theirs, new):
            yield from (new, _markdown(BOTH_CHANGED), _as_own(theirs))
        else:
            yield kept

    def _is_untouched(self, theirs: Json, new: Json) -> bool:
        """A digest overlooks spacing, which in code is an edit too."""
        if _digest(theirs) == _digest(new):
            return new["cell_type"] == theirs.get("cell_type") == "markdown"
        is_same_kind = theirs.get("cell_type") == new["cell_type"]
        return is_same_kind and _digest(theirs) in self.known and not self._is_pasted(theirs)

    def _is_pasted(self, cell: Json) -> bool:
        """They filled it with the text of another of the lesson's cells."""
        return _digest(cell) in map(_digest, self.new)

    def _has_changed(self, theirs: Json, new: Json) -> bool:
        before = _nbgrader(theirs).get("checksum")
        if _is_answer(new) and before:
            return before != _nbgrader(new).get("checksum")
        if _is_answer(new):
            return _docstring(theirs) not in ([], _docstring(new))
        return _digest(new) not in (self.given or stamp.of_first_release())


def _with_distinct_ids(cells: list[Json]) -> list[Json]:
    """Of two with one id, the first keeps it."""
    taken: set[str] = set()
    result = []
    for cell in cells:
        name = _id(cell)
        while not name or name in taken or not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            name = hashlib.sha256(f"{name}{_source(cell)}".encode()).hexdigest()[:8]
        taken.add(name)
        result.append(cell | {"id": name})
    return result


def _as_own(cell: Json) -> Json:
    locks = ("nbgrader", "deletable", "editable")
    return cell | {"metadata": {k: v for k, v in _metadata(cell).items() if k not in locks}}


def _markdown(text: str) -> Json:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def _field(owner: Json, name: str) -> Json:
    return value if isinstance(value := owner.get(name), dict) else {}


def _metadata(owner: Json) -> Json:
    return _field(owner, "metadata")


def _facts(notebook: Json) -> Json:
    return _field(_metadata(notebook), METADATA_KEY)


def _nbgrader(cell: Json) -> Json:
    return _field(_metadata(cell), "nbgrader")


def _name(cell: Json) -> str:
    return str(_nbgrader(cell).get("grade_id") or "")


def _id(cell: Json) -> str:
    return str(cell.get("id") or _metadata(cell).get("id") or "")


def _is_answer(cell: Json) -> bool:
    return bool(_nbgrader(cell).get("solution"))


def _is_note(cell: Json) -> bool:
    """One that an update added, as long as nobody has written in it."""
    text = _source(cell)
    return text == BOTH_CHANGED or (
        text.startswith(f"{NEW_CONTRACT}\n\n```") and text.endswith("```")
    )


def _defines(cell: Json) -> str:
    """The first function in a cell of code."""
    found = re.search(r"(?m)^def (\w+)", _source(cell)) if cell.get("cell_type") == "code" else None
    return found[1] if found else ""


def _docstring(cell: Json) -> list[str]:
    found = re.search(r'(?s)"""(.*?)"""', _source(cell))
    return found[1].split() if found else []


def _is_setup(cell: Json) -> bool:
    return SETUP_TAG in (_metadata(cell).get("tags") or []) or "\ndef set_up_colab(" in _source(
        cell
    )


def _source(cell: Json) -> str:
    return "".join(cell["source"]).replace("\r\n", "\n")


def _digest(cell: Json) -> str:
    return stamp.digest_of(_source(cell).encode(errors="replace").decode())
