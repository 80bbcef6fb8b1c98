"""Recognise work that was made from another version of the lesson."""

from collections.abc import Collection, Iterator

from ...notebook.stamp import digest_of
from ..hold import Hold
from .lesson import LessonCell
from .student_copy import StudentCopy


def differences(copy: StudentCopy, with_full_marks: Collection[str]) -> Iterator[Hold]:
    """Only the answer cells count: not prose, given cells, tests or points."""
    answers = [cell for cell in copy.lesson.cells if cell.is_answer]
    if not copy.alignment.has_labelled_answers:  # with its metadata lost, there is no telling
        return
    known = {cell.grade_id for cell in copy.lesson.cells}.union(
        copy.lesson.notebook.dropped_answers
    )
    if extra := {c.grade_id for c in copy.cells if c.is_answer and c.grade_id} - known:
        yield Hold("extra-cells", {"cells": _list(extra)})
    if absent := [cell.grade_id for cell in answers if _is_absent(copy, cell)]:
        yield Hold("missing-cells", {"cells": _list(absent)})
    unsettled = [cell for cell in answers if cell.grade_id not in with_full_marks]
    if changed := [cell.grade_id for cell in unsettled if _had_another_stub(copy, cell)]:
        yield Hold("changed-cells", {"cells": _list(changed)})


def is_another_version(copy: StudentCopy) -> bool:
    stamp = copy.notebook.stamp
    return bool(stamp) and any(
        cell.digest not in stamp
        for cell in copy.lesson.cells
        if cell.is_given or cell.is_answer or cell.is_test
    )


def _is_absent(copy: StudentCopy, answer: LessonCell) -> bool:
    if copy.copies_of(answer):
        return False
    if names := [name for statement in answer.statements for name in statement.defines]:
        return not any(map(copy.mentions, names))
    if copy.notebook.stamp and answer.digest not in copy.notebook.stamp:
        return True
    question = copy.lesson.question_for(answer)
    return digest_of(question) not in {cell.digest for cell in copy.cells}


def _had_another_stub(copy: StudentCopy, answer: LessonCell) -> bool:
    """A graded cell's checksum changes with its points too, but a person reads that answer."""
    ours = answer.checksum
    theirs = {copy.cells[index].checksum for index in copy.copies_of(answer)} - {""}
    return bool(ours and theirs) and not answer.is_graded and ours not in theirs


def _list(names: Collection[str]) -> str:
    return ", ".join(sorted(str(name)[:60] for name in names)[:10])
