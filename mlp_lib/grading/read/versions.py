"""Recognise work that was made from another version of the lesson."""

from collections.abc import Collection, Iterator

from ...notebook.stamp import digest_of
from ..hold import Hold
from .lesson import LessonCell
from .student_copy import StudentCopy


def differences(copy: StudentCopy, with_full_marks: Collection[str]) -> Iterator[Hold]:
    """Yield a hold for each way in which a notebook's answer cells differ from the lesson's.

    Prose, given cells, tests and points do not count. Nor does a changed stub, if its cell is in
    `with_full_marks`.
    """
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
    """Whether the lesson has a given, answer or test cell that this student was not handed."""
    stamp = copy.notebook.stamp
    return bool(stamp) and any(
        cell.digest not in stamp
        for cell in copy.lesson.cells
        if cell.is_given or cell.is_answer or cell.is_test
    )


def _is_absent(copy: StudentCopy, answer: LessonCell) -> bool:
    """Whether an answer cell is missing, with no sign that the student ever had it."""
    if copy.copies_of(answer):
        return False
    if names := [name for statement in answer.statements for name in statement.defines]:
        return not any(map(copy.mentions, names))
    if copy.notebook.stamp and answer.digest not in copy.notebook.stamp:
        return True
    question = copy.lesson.question_for(answer)
    return digest_of(question) not in {cell.digest for cell in copy.cells}


def _had_another_stub(copy: StudentCopy, answer: LessonCell) -> bool:
    """Whether the student was handed another version of an answer cell, by its checksum.

    A cell that is graded by hand never counts: its checksum changes with its points too, and a
    person reads that answer anyway.
    """
    ours = answer.checksum
    theirs = {copy.cells[index].checksum for index in copy.copies_of(answer)} - {""}
    return bool(ours and theirs) and not answer.is_graded and ours not in theirs


def _list(names: Collection[str]) -> str:
    return ", ".join(sorted(str(name)[:60] for name in names)[:10])
