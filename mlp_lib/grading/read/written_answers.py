"""Find a written answer, wherever in the submission the student put it."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ...running.files import Files
from .lesson import LessonCell
from .pictures import INLINE_PICTURE, picture_file, pictures_in
from .statements import statements_of
from .student_copy import StudentCopy

MAX_PICTURES_MB = 20
# A comment or a string of three words or more.
PROSE = re.compile(r"""[#"'](?![,)\]]) *+(?:[^#"' ]++ ++){2}[^#"' ]|\"\"\"|'''""")
MAX_DOCUMENT = 20_000
ELSEWHERE = "[What the student added elsewhere:]"
NOT_FOUND = "[No answer was found. Look in the submitted notebook.]"


@dataclass(frozen=True)
class Answer:
    """The text of an answer cell, and whatever else in the submission may belong to it."""

    text: str
    elsewhere: str = ""
    pictures: list[str] = field(default_factory=list)  # as `data:` URLs
    continued: str = ""  # the part of `elsewhere` that is likely to be this answer

    @property
    def in_full(self) -> str:
        more = [ELSEWHERE, self.elsewhere] if self.elsewhere else []
        return "\n\n".join(filter(None, [self.text, *more]))


def written_answer(
    copy: StudentCopy, question: LessonCell, files: Files, documents: Sequence[str]
) -> Answer | None:
    """Return the student's answer to a question, or None if there certainly is none.

    `question` is the lesson's answer cell. `documents` are other files that could hold the answer.
    """
    own = copy.own_copy(question)
    near = _near(copy, question)
    text = "" if own is None or copy.untouched[own] else copy.cells[own].source
    additions = _additions(copy, own, near, has_answer=bool(text))
    pictures = _pictures(copy, {*additions, *copy.copies_of(question)}, files, documents)
    attached = [_document(name, files) for name in documents[:10]]
    if not (text or additions or attached or pictures):
        return None if _is_in_notebook(copy, question) else Answer(NOT_FOUND)

    elsewhere = [*additions.values(), *attached, *_other_wording(copy, question, near)]
    continued = [*_continuations(additions, near, text), *attached]
    return replace(_within_limits(text, elsewhere, pictures), continued="\n".join(continued))


def _additions(
    copy: StudentCopy, own: int | None, near: set[int], has_answer: bool
) -> dict[int, str]:
    """Return what the student wrote in other cells that could be an answer, by cell index."""
    first_near = min(near, default=0)
    additions = {}
    for index in _could_hold_more(copy, own, near, has_answer):
        if added := _added(copy, index, is_near=index in near, is_below=index >= first_near):
            additions[index] = added
    return additions


def _pictures(
    copy: StudentCopy, indices: set[int], files: Files, documents: Sequence[str]
) -> list[str]:
    """Return the pictures in these cells and among these documents, each once."""
    pictures: list[str] = []
    for index in sorted(indices):
        pictures += pictures_in(copy.cells[index], files)
    for name in documents:
        pictures += picture_file(name, files)
    return list(dict.fromkeys(pictures))


def _is_in_notebook(copy: StudentCopy, question: LessonCell) -> bool:
    """Whether the student's notebook has an answer cell, if only by the text of its stub."""
    stub = question.source.strip()
    return bool(copy.copies_of(question)) or any(cell.source.strip() == stub for cell in copy.cells)


def _continuations(additions: dict[int, str], near: set[int], text: str) -> list[str]:
    """Return the additions that are likely to be part of the answer whose cell holds `text`."""
    return [
        added for index, added in additions.items() if index in near or _could_outweigh(added, text)
    ]


def _could_hold_more(
    copy: StudentCopy, own: int | None, near: set[int], has_answer: bool
) -> list[int]:
    """Return the cells, besides the student's own answer cell, in which to look.

    Another question's answer could hold this one's too, if this has none. An ordinary nbgrader
    assignment has many questions, so there each keeps what is its own.
    """
    passed_over = {own}
    if has_answer or not copy.lesson.exercises:
        passed_over |= {i for i, one in enumerate(copy.originals) if one and one.is_answer}
    if not copy.lesson.exercises:
        first = next((index for index, one in enumerate(copy.originals) if one), 0)
        elsewhere = set(range(first))  # a header, for the student's name
        elsewhere |= {index for index, one in enumerate(copy.originals) if one and one.is_test}
        for task in (cell for cell in copy.lesson.cells if cell.is_task):
            elsewhere.update(_below_task(copy, task))
        passed_over |= elsewhere - near
    return [index for index in range(len(copy.cells)) if index not in passed_over]


def task_answer(copy: StudentCopy, task: LessonCell, files: Files) -> Answer | None:
    """Return what the student added below a task, which has no answer cell."""
    cells = [copy.cells[index] for index in _below_task(copy, task) if not copy.untouched[index]]
    text = "\n\n".join(cell.source for cell in cells).strip()
    pictures = [picture for cell in cells for picture in pictures_in(cell, files)]
    return _within_limits(text, [], list(dict.fromkeys(pictures))) if text or pictures else None


def _below_task(copy: StudentCopy, task: LessonCell) -> list[int]:
    """Return the cells from below a task down to the next that nbgrader grades or collects."""
    copies = copy.copies_of(task)
    if not copies:
        return []
    below = []
    for index in range(copies[-1] + 1, len(copy.cells)):
        original = copy.originals[index]
        if original and (original.is_graded or original.is_answer):
            break
        below.append(index)
    return below


def _could_outweigh(addition: str, text: str) -> bool:
    """Whether text far from the answer cell could be the answer, and not a greeting or a note.

    It could if the answer cell's `text` is empty, or if it is longer than that and over 7 words.
    """
    return not text or len(addition.split()) > max(len(text.split()), 7)


def _other_wording(copy: StudentCopy, question: LessonCell, near: set[int]) -> list[str]:
    """Return a note with the question as the student's version put it, if that differs.

    Otherwise the marker would read only the course's wording.
    """
    if not near or not copy.untouched[min(near)]:
        return []
    above = copy.cells[min(near)]
    if above.is_code or above.source.split() == copy.lesson.question_for(question).split():
        return []
    return [f"[Not the student's. In their version, the question read:]\n{above.source}"]


def _near(copy: StudentCopy, question: LessonCell) -> set[int]:
    """Return the answer cell, the lesson's cell on either side of it, and all that lies between."""
    stub = question.source.strip()
    stubs = [index for index, cell in enumerate(copy.cells) if cell.source.strip() == stub]
    places = copy.copies_of(question) or stubs
    if not places:
        return set()
    start = places[-1]
    near = {start}
    upwards, downwards = range(start - 1, -1, -1), range(start + 1, len(copy.cells))
    for direction in (upwards, downwards):
        for index in direction:
            near.add(index)
            if copy.originals[index] or copy.untouched[index]:
                break
    return near


def _added(copy: StudentCopy, index: int, is_near: bool, is_below: bool) -> str:
    """Return what the student wrote in a cell, if that could be an answer, or else "".

    `is_near` and `is_below` say where the cell stands in relation to the question.
    """
    cell, original = copy.cells[index], copy.originals[index]
    if copy.untouched[index]:
        return ""
    given = original.source if original else ""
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
    return any(PROSE.search(line) for line in lines)


def _document(name: str, files: Files) -> str:
    """Return a line that names a file, followed by its text if it is plain text or Markdown."""
    data = files.contents.get(name, b"") if name.lower().endswith((".txt", ".md")) else b""
    return f"[Also handed in: {name}]\n{data[:MAX_DOCUMENT].decode(errors='replace')}".strip()


def _within_limits(text: str, elsewhere: list[str], pictures: list[str]) -> Answer:
    """Make an Answer, leaving out pictures past the size limit and those inlined in its text."""
    sizes = itertools.accumulate(map(len, pictures))
    kept = pictures[: sum(size <= MAX_PICTURES_MB * 2**20 for size in sizes)]
    if kept != pictures:
        elsewhere.append(
            f"[Pictures past {MAX_PICTURES_MB} MB are in the submitted notebook only.]"
        )
    text, more = (INLINE_PICTURE.sub("picture", t) for t in (text, "\n\n".join(elsewhere)))
    return Answer(text, more, kept)
