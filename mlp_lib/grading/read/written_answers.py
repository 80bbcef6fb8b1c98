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
    text: str
    elsewhere: str = ""
    pictures: list[str] = field(default_factory=list)  # as data: addresses
    continued: str = ""  # the part of `elsewhere` that is likely to be this answer

    @property
    def in_full(self) -> str:
        more = [ELSEWHERE, self.elsewhere] if self.elsewhere else []
        return "\n\n".join(filter(None, [self.text, *more]))


def written_answer(
    copy: StudentCopy, question: LessonCell, files: Files, documents: Sequence[str]
) -> Answer | None:
    """None means that there is certainly none. `documents` are other files that could hold it."""
    own, near = copy.own_copy(question), _near(copy, question)
    text = "" if own is None or copy.untouched[own] else copy.cells[own].source
    others = _could_hold_more(copy, own, near, has_answer=bool(text))
    added = {i: _added(copy, i, i in near, i >= min(near, default=0)) for i in others}
    found = [index for index in others if added[index]]
    cells = [copy.cells[index] for index in sorted({*found, *copy.copies_of(question)})]
    pictures = [picture for cell in cells for picture in pictures_in(cell, files)]
    pictures += [picture for name in documents for picture in picture_file(name, files)]
    attached = [_document(name, files) for name in documents[:10]]
    elsewhere = [added[index] for index in found] + attached
    if text or elsewhere or pictures:
        elsewhere += _other_wording(copy, question, near)
        continued = [added[i] for i in found if i in near or _could_outweigh(added[i], text)]
        answer = _within_limits(text, elsewhere, list(dict.fromkeys(pictures)))
        return replace(answer, continued="\n".join(continued + attached))
    stub = question.source.strip()
    present = copy.copies_of(question) or any(c.source.strip() == stub for c in copy.cells)
    return None if present else Answer(NOT_FOUND)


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
    below = []
    for start in copy.copies_of(task)[-1:]:
        for index in range(start + 1, len(copy.cells)):
            original = copy.originals[index]
            if original and (original.is_graded or original.is_answer):
                break
            below.append(index)
    return below


def _could_outweigh(addition: str, text: str) -> bool:
    """As against a greeting or a note, far from an answer that stands in its place."""
    return not text or len(addition.split()) > max(len(text.split()), 7)


def _other_wording(copy: StudentCopy, question: LessonCell, near: set[int]) -> list[str]:
    """The marker reads the course's question, which another version may put otherwise."""
    asked = copy.lesson.question_for(question)
    above = [copy.cells[index] for index in sorted(near)[:1] if copy.untouched[index]]
    differs = [c.source for c in above if not c.is_code and c.source.split() != asked.split()]
    return [f"[Not the student's. In their version, the question read:]\n{t}" for t in differs]


def _near(copy: StudentCopy, question: LessonCell) -> set[int]:
    """The answer cell, the lesson's cell on either side of it, and all that lies between."""
    stub = question.source.strip()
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
    data = files.contents.get(name, b"") if name.lower().endswith((".txt", ".md")) else b""
    return f"[Also handed in: {name}]\n{data[:MAX_DOCUMENT].decode(errors='replace')}".strip()


def _within_limits(text: str, elsewhere: list[str], pictures: list[str]) -> Answer:
    sizes = itertools.accumulate(map(len, pictures))
    kept = pictures[: sum(size <= MAX_PICTURES_MB * 2**20 for size in sizes)]
    if kept != pictures:
        elsewhere.append(
            f"[Pictures past {MAX_PICTURES_MB} MB are in the submitted notebook only.]"
        )
    text, more = (INLINE_PICTURE.sub("picture", t) for t in (text, "\n\n".join(elsewhere)))
    return Answer(text, more, kept)
