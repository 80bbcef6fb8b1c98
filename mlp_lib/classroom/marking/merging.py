"""Take markers' edits into the database and the gradebook.

An edit replaces only what its marker had seen. If another differs, that one stays, and the new one
waits beside it as a *conflict*. So does one that was made for another answer or another maximum.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from nbgrader.api import Comment, Grade
from sqlalchemy import bindparam, update

from ...plumbing.errors import CourseError
from ..database.gradebook import CellComment, read_comments
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..database.sync import mark_change
from ..edits import Edits, Thread
from ..grades.scores import is_full_credit
from ..records import Change, Edit, Mark, cell_key
from ..text import two_decimals
from .model_answers import changes_in_solution, read_model_answers

# What can become of an edit.
TAKEN, KNOWN, WAITING, DROPPED = "taken", "already in", "waiting for a decision", "with no place"
Place = tuple[str, str]  # a question and a submission
Comments = dict[str, dict[str, CellComment]]  # by submission and cell


def comment_on(comments: Comments, submission: str, cell: str) -> str:
    """Return the text of the comment on a cell, or "" if it has none."""
    comment = comments.get(submission, {}).get(cell)
    if comment is None:
        return ""
    return comment.text or ""


def standing_marks(
    snapshot: Snapshot, edits: Edits, comments: Comments, place: Place
) -> list[Edit]:
    """Return what the gradebook has for an answer: markers' edits, or what Formgrader entered."""
    question, submission = place
    mark, text = snapshot.mark_on(submission, question), comment_on(comments, submission, question)
    points = mark.points if mark else None
    behind = edits.edit_behind_mark(mark, question, submission)
    standing = edits.of_answer(question, submission).standing
    if not behind or behind.text != text:
        # Make up an edit for what Formgrader entered. Its id depends on the standing edits too, so
        # that an old score, put back after a marker's, does not count as one that they have seen.
        entered = points, text, [edit.id for edit in standing]
        browser = hashlib.sha256(ascii(entered).encode()).hexdigest()[:16]
        edit = behind or Edit("", question, submission, "", points=points, total=points)
        standing = [replace(edit, id=f"{browser}:0", by="Formgrader", text=text)]
    maximum = snapshot.lesson.maxima[question]
    return [
        _at_present_maximum(edit, mark, maximum, edits) for edit in standing if not _is_empty(edit)
    ]


def _at_present_maximum(edit: Edit, mark: Mark | None, maximum: float, edits: Edits) -> Edit:
    """Return an edit with the answer and the maximum that its mark is for.

    Full credit stays full credit when a question's points change.
    """
    if not mark:
        return edit
    edit = replace(edit, answer=mark.answer, maximum=mark.maximum)
    if mark.maximum == maximum or not is_full_credit(mark.points or 0, mark.maximum):
        return edit
    return replace(
        edit, points=maximum - edits.points_of(edit.question, edit.ticks), maximum=maximum
    )


def _is_empty(edit: Edit) -> bool:
    """Whether an edit only clears an answer's mark: it has no ticks, points or comment."""
    return not (edit.is_item or edit.ticks or edit.text) and edit.points is None


def _agree(one: Edit, other: Edit) -> bool:
    """Whether two edits have the same ticks, points and text."""

    def terms(edit: Edit) -> tuple[object, ...]:
        points = (edit.points or 0) if edit.ticks else edit.points
        return set(edit.ticks), points, edit.text, edit.is_removed

    return terms(one) == terms(other)


@dataclass
class MergeSummary:
    """What became of the edits in one merge."""

    marks: Counter[str] = field(default_factory=Counter)  # by what became of them
    rubric_news: list[str] = field(default_factory=list)


def merge(course: OpenCourse, snapshot: Snapshot, edits: Iterable[Edit] = ()) -> MergeSummary:
    """Store markers' edits, along with any change to the rubric in the solution notebook."""
    merger = _Merger(course, snapshot)
    # Skip a question whose points have changed in the solution notebook, until it is released.
    models = {
        question: model
        for question, model in read_model_answers(course, snapshot.lesson).items()
        if model.worth == snapshot.lesson.maxima.get(question)
    }
    news = merger.summary.rubric_news
    items_first = sorted(
        [*changes_in_solution(models, merger.edits), *edits], key=lambda e: not e.is_item
    )
    for edit in items_first:
        outcome = merger.take(edit)
        if not edit.is_item:
            merger.summary.marks[outcome] += 1
        elif outcome == WAITING:
            news.append(f'Two markers changed "{edit.text}". Choose on your page.')
        elif outcome == TAKEN and edit.is_removed:
            news.append(f'"{edit.text}" is gone, but counts wherever it is ticked.')
    merger.save()
    return merger.summary


def rubric_warnings(snapshot: Snapshot) -> list[str]:
    """Warn of each rubric on which a perfect answer does not get the question's maximum."""
    warnings = []
    for question in snapshot.lesson.written_questions:
        required = snapshot.edits.required_items(question)
        maximum = snapshot.lesson.maxima[question]
        total = snapshot.edits.points_of(question, required)
        if required and not math.isclose(total, maximum):
            warnings.append(
                f"Warning: the rubric of {question} adds up to {two_decimals(total)}, and the "
                f"question is worth {maximum:g}. An answer with every item ticked gets "
                f"{two_decimals(min(total, maximum))} of {maximum:g}. "
                "Edit an item's points to fix that."
            )
    return warnings


class _Merger:
    """Takes edits one by one, in memory, and then saves the outcome to both databases."""

    def __init__(self, course: OpenCourse, snapshot: Snapshot):
        self.course = course
        self.snapshot = snapshot
        self.lesson = snapshot.lesson
        self.comments = read_comments(course.gradebook, snapshot.lesson)
        self.edits = Edits(course.database.edits.all(self.lesson.name).values())  # its own copy
        self.summary = MergeSummary()
        self.changed: dict[str, Edit] = {}
        self.given: dict[Place, list[Edit]] = {}  # what is to stand in place of the gradebook's
        self.new_scores: list[dict[str, Any]] = []  # rows for the gradebook
        self.new_comments: list[dict[str, Any]] = []  # likewise
        self.history: list[Change] = []

    def take(self, edit: Edit) -> str:
        """Let an edit stand, or keep it as a conflict. Return TAKEN, KNOWN, WAITING or DROPPED."""
        place = edit.question, edit.subject
        has_subject = edit.is_item or edit.subject in self.snapshot.entries
        if edit.question not in self.lesson.maxima or not has_subject:
            return DROPPED
        if not self.edits.items(edit.question).keys() >= set(edit.ticks):
            raise CourseError(f"A mark by {edit.by} has a rubric item that is in no file.")
        thread = self.edits.of_item(*place) if edit.is_item else self.edits.of_answer(*place)
        if any(known.follows(edit) for known in thread.values()):
            return KNOWN
        standing = thread.standing if edit.is_item else self._standing(place)
        unseen = [one for one in standing if not edit.follows(one)]
        is_conflict = self._is_outdated(edit) or not all(_agree(edit, one) for one in unseen)
        for old in thread.conflicts:
            if edit.follows(old) or (not is_conflict and _agree(edit, old)):
                self._put(replace(old, state="replaced"))
        if is_conflict:
            self._put(replace(edit, state="replaced" if _is_empty(edit) else "conflict"))
            return KNOWN if _is_empty(edit) else WAITING
        self._let_stand(edit, thread, unseen)
        return TAKEN

    def _let_stand(self, edit: Edit, thread: Thread, unseen: list[Edit]) -> None:
        """Make an edit count, in place of those that its marker saw. The `unseen` agree with it."""
        for old in thread.standing:
            if old.id not in [one.id for one in unseen]:
                self._put(replace(old, state="replaced"))
        required = [] if edit.is_item else self.edits.required_items(edit.question)
        self._put(replace(edit, state="standing", required_items=required))
        if not edit.is_item:
            self.given[edit.question, edit.subject] = [*unseen, edit]

    def _standing(self, place: Place) -> list[Edit]:
        """Return the edits that count for an answer, those taken in this merge included."""
        if place in self.given:
            return [edit for edit in self.given[place] if not _is_empty(edit)]
        return standing_marks(self.snapshot, self.edits, self.comments, place)

    def _is_outdated(self, edit: Edit) -> bool:
        """Whether a mark was made for another answer, or out of another maximum."""
        if edit.is_item:
            return False
        answer = self.snapshot.result_of(edit.subject).answers.get(edit.question)
        return (edit.answer, edit.maximum) != (answer, self.lesson.maxima[edit.question])

    def _put(self, edit: Edit) -> None:
        self.edits.put(edit)
        self.changed[edit.id] = edit

    def save(self) -> None:
        """Write the new marks and comments to the gradebook, and then the edits to the database.

        If the run ends in between, the marks count as entered in Formgrader.
        """
        marks = {}
        for question, submission in [*self.given, *self._with_repriced_items()]:
            marks[cell_key(submission, question)] = self._enter(question, submission)
        self._write_unless_changed(Grade, "manual_score", self.new_scores)
        self._write_unless_changed(Comment, "manual_comment", self.new_comments)
        self.course.gradebook.db.commit()
        database = self.course.database
        with database.transaction():
            database.edits.put(self.lesson.name, self.changed)
            database.marks.put(self.lesson.name, marks)
            database.log(self.lesson.name, self.history)

    def _write_unless_changed(self, model: Any, column: str, rows: list[dict[str, Any]]) -> None:
        """Write each row's new value, unless someone has changed it in Formgrader meanwhile."""
        table = model.__table__
        is_as_read = table.c[column].is_not_distinct_from(bindparam("old"))
        statement = update(table).where(table.c.id == bindparam("row"), is_as_read)
        if rows:
            self.course.gradebook.db.execute(statement.values({column: bindparam("new")}), rows)

    def _with_repriced_items(self) -> Iterator[Place]:
        """Yield the answers whose marks must be added up again, as items' points have changed.

        Each such change is also noted in the summary.
        """
        for question in self.lesson.maxima:
            before, rubric = self.snapshot.edits.rubric(question), self.edits.rubric(question)
            repriced = {item for item in before if before[item].points != rubric[item].points}
            moved: Counter[str] = Counter()
            for submission in self.edits.answers(question).keys() & self.snapshot.entries.keys():
                mark = self.snapshot.mark_on(submission, question)
                edit = self.edits.edit_behind_mark(mark, question, submission)
                if not mark or not edit or (question, submission) in self.given:
                    continue
                ticked = repriced.intersection(edit.ticks)
                if mark.maximum == self.lesson.maxima[question]:
                    needs_new_total = bool(ticked)
                else:
                    needs_new_total = self._follows_from_ticks(edit)
                if needs_new_total:
                    moved.update(ticked)
                    yield question, submission
            self.summary.rubric_news += [
                f'"{rubric[item].text}" went from {before[item].points:g} to '
                f"{rubric[item].points:g} ({rubric[item].by}). Earlier marks moved: {moved[item]}."
                for item in before
                if item in repriced
            ]

    def _follows_from_ticks(self, edit: Edit) -> bool:
        """Whether a mark out of another maximum can be worked out again.

        It can if it is made of ticks alone, and the same items as then add up to the new maximum.
        """
        required = self.edits.required_items(edit.question)
        total = self.edits.points_of(edit.question, required)
        adds_up = math.isclose(total, self.lesson.maxima[edit.question])
        return adds_up and required == edit.required_items and not edit.points

    def _enter(self, question: str, submission: str) -> Mark | None:
        """Queue an answer's standing edit for the gradebook, and return the mark that it makes."""
        maximum = self.lesson.maxima[question]
        standing = self.edits.of_answer(question, submission).standing
        edit, score = standing[-1], self.snapshot.entries[submission].scores[question]
        total = self.edits.total_of(edit, maximum)
        for one in standing:
            self._put(replace(one, total=total))
        self.new_scores.append({"row": score.id, "old": score.manual, "new": total})
        old = self.snapshot.mark_on(submission, question)
        mark: Mark | None
        if old and (question, submission) not in self.given:
            source = "a change to the rubric"
            mark = replace(old, points=total, maximum=maximum, in_gradebook=[total])
        else:
            source = f"{edit.by}'s marking page"
            self._enter_comment(edit, source)
            digest = self.snapshot.result_of(submission).digest
            mark = Mark(total, score.extra, maximum, digest, edit.answer, [total])
        if total is None and not score.extra:
            mark = None
        self.history.append(mark_change(submission, question, mark, source))
        return mark

    def _enter_comment(self, edit: Edit, source: str) -> None:
        comment = self.comments.get(edit.subject, {}).get(edit.question)
        if comment and (comment.text or "") != edit.text:
            self.new_comments.append(
                {"row": comment.id, "old": comment.text, "new": edit.text or None}
            )
            data = {"cell": edit.question, "text": edit.text}
            self.history.append(Change(edit.subject, "comment", source, data))
