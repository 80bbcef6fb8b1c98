"""Tie what a person entered in the gradebook to the answer and the maximum that they saw.

Those two change only in a regrade or a new release of the lesson, which read the marks first.
"""

from dataclasses import replace

from .entries import Entry, Score
from .facts import Grant, Mark, Status


def noticed_mark(
    known: Mark | None, score: Score, worth: float, status: Status, cell: str
) -> Mark | None:
    if score.manual is None and not score.extra:
        return None
    answer = status.answers.get(cell, "")
    is_new_extra = known and known.points is None and known.extra != score.extra
    if not known or score.manual not in known.shown or is_new_extra:
        return Mark(score.manual, score.extra, worth, status.digest, answer, [score.manual])
    if is_for(known, status, cell):  # so that it stays so when only the other of the two changes
        known = replace(known, digest=status.digest, answer=answer or known.answer)
    return replace(known, extra=score.extra)


def is_for(mark: Mark, status: Status, cell: str) -> bool:
    """Whether it was given to the work as it was last graded."""
    return mark.digest == status.digest or mark.answer == (status.answers.get(cell) or None)


def noticed_grant(known: Grant | None, entry: Entry) -> Grant | None:
    seconds = entry.extension.total_seconds() if entry.extension else None
    if seconds in (known.shown if known else [None]):
        return known
    return Grant(seconds, [seconds])
