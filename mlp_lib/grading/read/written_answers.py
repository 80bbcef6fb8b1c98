"""Find a written answer, wherever in the submission the student put it."""

import base64
import contextlib
import mimetypes
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from .files import Files
from .lesson import LessonCell
from .notebook import Cell
from .statements import statements_of
from .student_copy import StudentCopy

PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
MAX_PICTURES_MB = 20
INLINE_PICTURE = re.compile(r"data:(image/[\w+]{1,9});base64,([\w+/=]+)")
LINKED_FILE = re.compile(r"""\]\(<?([^()<>]{1,200})>?\)|src=["']([^"']{1,200})""")
# A comment or a string of three words or more.
PROSE = re.compile(r"""[#"'][^\n#"' ]* *(?:[^\n#"' ]+ +){2}[^\n#"' ]|\"\"\"|'''""")
ELSEWHERE = "[The answer cell is empty or lost. What the student added elsewhere:]"
NOT_FOUND = "[No answer was found. Look in the submitted notebook.]"


@dataclass(frozen=True)
class Answer:
    text: str
    pictures: list[str] = field(default_factory=list)  # as data: addresses


def written_answer(
    copy: StudentCopy, question: LessonCell, files: Files, documents: Sequence[str]
) -> Answer | None:
    """None means that there is certainly none. `documents` are other files that could hold it."""
    near = _near(copy, question)
    own = copy.own_copy(question)
    if own is not None and not copy.untouched[own]:
        beside = [i for i in sorted(near) if copy.originals[i] is None and not copy.untouched[i]]
        found = {index: copy.cells[index].source for index in sorted([own, *beside])}
        return _answer([], found, copy, files)
    added = {
        i: _added(copy, i, i in near, i >= min(near, default=0)) for i in range(len(copy.cells))
    }
    found = {index: text for index, text in added.items() if text}
    found |= {i: "[A picture]" for i in copy.copies_of(question) if copy.cells[i].bundles}
    if found or documents:
        others = [f"[Also handed in: {', '.join(documents[:10])}]"] * bool(documents)
        return _answer([ELSEWHERE, *others], found, copy, files, documents)
    stub = question.node.source.strip()
    present = copy.copies_of(question) or any(c.source.strip() == stub for c in copy.cells)
    return None if present else Answer(NOT_FOUND)


def _near(copy: StudentCopy, question: LessonCell) -> set[int]:
    """The answer cell, the lesson's cell on either side of it, and all that lies between."""
    stub = question.node.source.strip()
    stubs = [index for index, cell in enumerate(copy.cells) if cell.source.strip() == stub]
    near = set((copy.copies_of(question) or stubs)[-1:])
    for start, step in [(index, step) for index in near for step in (-1, 1)]:
        for index in range(start + step, len(copy.cells) if step > 0 else -1, step):
            near.add(index)
            if copy.originals[index] or copy.untouched[index]:
                break
    return near


def _added(copy: StudentCopy, index: int, is_near: bool, is_below: bool) -> str:
    """What the student wrote in a cell, if that could be an answer."""
    cell, original = copy.cells[index], copy.originals[index]
    if copy.untouched[index]:
        return ""
    given = original.node.source if original else ""
    known = {line.strip() for line in given.splitlines()}
    lines = [line for line in cell.source.splitlines() if line.strip() not in known]
    text = "\n".join(lines).strip()
    if original and original.is_answer and original.is_code:
        outside = [line for line in lines if line.startswith(("#", '"', "'", "print"))]
        return "\n".join(outside) if _has_prose(outside) else ""
    if cell.is_code:
        unusual = any(s.error or s.source.lstrip()[:2] == "%%" for s in statements_of(cell.source))
        only_comments = not statements_of(cell.source)
        return text if is_near or unusual or only_comments or _has_prose(lines) else ""
    # Above the question, a text that was rewritten rather than added to is another version's.
    is_kept = known <= {line.strip() for line in cell.source.splitlines()} | {""}
    return text if is_below or is_kept or (original and original.is_answer) else ""


def _has_prose(lines: Iterable[str]) -> bool:
    return any(PROSE.search(line[:500]) for line in lines)


def _answer(
    heading: list[str],
    found: dict[int, str],
    copy: StudentCopy,
    files: Files,
    documents: Sequence[str] = (),
) -> Answer:
    pictures = [picture for index in found for picture in _pictures(copy.cells[index], files)]
    pictures += [picture for name in documents for picture in _picture_file(name, files)]
    kept, room = [], MAX_PICTURES_MB * 2**20
    for picture in dict.fromkeys(pictures):
        room -= len(picture)
        kept += [picture] if room >= 0 else []
    texts = [*heading, *(INLINE_PICTURE.sub("picture", text) for text in found.values())]
    if room < 0:
        texts.append(f"[Pictures past {MAX_PICTURES_MB} MB are in the submitted notebook only.]")
    return Answer("\n\n".join(texts), kept)


def _pictures(cell: Cell, files: Files) -> Iterator[str]:
    encoded = [(kind, bundle[kind]) for bundle in cell.bundles for kind in bundle]
    for kind, data in [*encoded, *INLINE_PICTURE.findall(cell.source)]:
        text = "".join(map(str, data)) if isinstance(data, list) else str(data)
        with contextlib.suppress(ValueError):
            is_markup = text.lstrip().startswith("<")  # as an output holds its SVG
            yield from _address(kind, text.encode() if is_markup else _decoded(text))
    for link in dict.fromkeys(LINKED_FILE.findall(cell.source)):
        yield from _picture_file(files.beside(unquote("".join(link))), files)


def _decoded(text: str) -> bytes:
    return base64.b64decode("".join(text.split()), validate=True)


def _picture_file(name: str, files: Files) -> Iterator[str]:
    return _address(mimetypes.guess_type(name)[0], files.contents.get(name, b""))


def _address(kind: str | None, data: bytes) -> Iterator[str]:
    """Encoded afresh, so that nothing of the student's own text stands in a page."""
    if kind in PICTURE_TYPES and data:
        yield f"data:{kind};base64,{base64.b64encode(data).decode()}"
