"""Recognise work that was made from another version of the lesson."""

from collections.abc import Collection, Iterator

from ..hold import Hold
from .lesson import LessonCell
from .stamp import digest_of
from .student_copy import StudentCopy


def differences(copy: StudentCopy, with_full_marks: Collection[str]) -> Iterator[Hold]:
    """Only the answer cells count: not prose, given cells, tests or points."""
    answers = [cell for cell in copy.lesson.cells if cell.is_answer]
    if not any(map(copy.copies_of, answers)):  # with its metadata lost, there is no telling
        return
    known = {cell.name for cell in copy.lesson.cells}.union(copy.lesson.dropped_answers)
    if extra := {c.grade_id for c in copy.cells if c.is_answer and c.grade_id} - known:
        yield Hold("extra-cells", {"cells": _list(extra)})
    if absent := [cell.name for cell in answers if _is_absent(copy, cell)]:
        yield Hold("missing-cells", {"cells": _list(absent)})
    unsettled = [cell for cell in answers if cell.name not in with_full_marks]
    if changed := [cell.name for cell in unsettled if _had_another_stub(copy, cell)]:
        yield Hold("changed-cells", {"cells": _list(changed)})


def is_another_version(copy: StudentCopy) -> bool:
    stamp = copy.notebook.stamp
    return bool(stamp) and any(
        digest_of(cell.node.source) not in stamp
        for cell in copy.lesson.cells
        if cell.is_given or cell.is_answer or cell.is_test
    )


def _is_absent(copy: StudentCopy, answer: LessonCell) -> bool:
    if copy.copies_of(answer):
        return False
    if names := [name for statement in answer.statements for name in statement.defines]:
        return not any(map(copy.mentions, names))
    if copy.notebook.stamp and digest_of(answer.node.source) not in copy.notebook.stamp:
        return True
    question = copy.lesson.question_for(answer)
    return digest_of(question) not in {digest_of(cell.source) for cell in copy.cells}


def _had_another_stub(copy: StudentCopy, answer: LessonCell) -> bool:
    """A graded cell's checksum changes with its points too, but a person reads that answer."""
    ours = answer.node.metadata.nbgrader.get("checksum")
    theirs = {copy.cells[index].checksum for index in copy.copies_of(answer)} - {None}
    return bool(ours and theirs) and not answer.is_graded and ours not in theirs


def _list(names: Collection[str | None]) -> str:
    return ", ".join(sorted(str(name)[:60] for name in names)[:10])
