"""Take markers' edits into the record and the gradebook.

An edit replaces only what its marker had seen. Any other that differs stays, and the new one waits
beside it as a *rival*, as does one that was made for another answer or another maximum.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from nbgrader.api import Comment, Grade

from ...errors import CourseError
from ..record.facts import Edit, Mark, Status
from ..record.ledger import Ledger
from .model_answers import changes_in_reference, read_model_answers

TAKEN, KNOWN, WAITING, DROPPED = "taken", "already in", "waiting for a decision", "with no place"
Place = tuple[str, str]  # a question and a work


def standing_marks(ledger: Ledger, question: str, work: str) -> list[Edit]:
    """What the gradebook has for an answer: markers' edits, or what was entered in Formgrader."""
    mark, remark = ledger.marks.get(f"{work}/{question}"), ledger.comments[work].get(question)
    points, text = mark.points if mark else None, (remark and remark.text) or ""
    behind = ledger.edits.behind(mark, question, work)
    if behind and behind.text == text:
        standing = ledger.edits.of_answer(question, work).standing
    else:
        desk = hashlib.sha256(ascii((points, text)).encode()).hexdigest()[:16]
        entered = behind or Edit("", question, work, "", points=points, total=points)
        standing = [replace(entered, id=f"{desk}:0", by="Formgrader", text=text)]
    given_for = {"answer": mark.answer, "maximum": mark.maximum} if mark else {}
    return [replace(edit, **given_for) for edit in standing if not _is_empty(edit)]  # type: ignore[arg-type]


def _is_empty(edit: Edit) -> bool:
    return not (edit.is_item or edit.ticks or edit.text) and edit.points is None


def _agree(one: Edit, other: Edit) -> bool:
    def terms(edit: Edit) -> tuple[object, ...]:
        points = edit.points or 0 if edit.ticks else edit.points
        return set(edit.ticks), points, edit.text, edit.is_removed

    return terms(one) == terms(other)


@dataclass
class Outcome:
    marks: Counter[str] = field(default_factory=Counter)
    items: list[str] = field(default_factory=list)  # what happened to the rubric, in words


def merge(ledger: Ledger, edits: Iterable[Edit] = ()) -> Outcome:
    """Along with any change to the rubric in the reference notebook."""
    merging = _Merging(ledger)
    from_reference = changes_in_reference(read_model_answers(ledger), ledger.edits)
    for edit in sorted([*from_reference, *edits], key=lambda edit: not edit.is_item):
        result = merging.take(edit)
        merging.outcome.marks.update([result] * (not edit.is_item))
    merging.save()
    return merging.outcome


class _Merging:
    def __init__(self, ledger: Ledger):
        self.ledger, self.edits, self.outcome = ledger, ledger.edits, Outcome()
        self.rubrics_before = {question: self.edits.rubric(question) for question in ledger.worth}
        self.changed: dict[str, Edit] = {}
        self.given: dict[Place, list[Edit]] = {}  # what is to stand in place of the gradebook's

    def take(self, edit: Edit) -> str:
        ledger, place = self.ledger, (edit.question, edit.subject)
        if edit.question not in ledger.worth or not (
            edit.is_item or edit.subject in ledger.entries
        ):
            return DROPPED
        if not self.edits.items[edit.question].keys() >= set(edit.ticks):
            raise CourseError(f"A mark by {edit.by} has a rubric item that is in no file.")
        thread = self.edits.thread_of(edit)
        if any(known.follows(edit) for known in thread.values()):
            return KNOWN
        standing = thread.standing if edit.is_item else self._standing(place)
        unseen = [one for one in standing if not edit.follows(one)]
        is_rival = self._is_stale(edit) or not all(_agree(edit, one) for one in unseen)
        for old in thread.rivals:
            if edit.follows(old):
                self._put(replace(old, state="replaced"))
        if is_rival:
            self._put(replace(edit, state="replaced" if _is_empty(edit) else "rival"))
            return KNOWN if _is_empty(edit) else WAITING
        for old in thread.standing:
            if old.id not in [one.id for one in unseen]:
                self._put(replace(old, state="replaced"))
        self._put(replace(edit, state="standing"))
        if not edit.is_item:
            self.given[place] = [*unseen, edit]
        return TAKEN

    def _standing(self, place: Place) -> list[Edit]:
        if place in self.given:
            return [edit for edit in self.given[place] if not _is_empty(edit)]
        return standing_marks(self.ledger, *place)

    def _is_stale(self, edit: Edit) -> bool:
        status = self.ledger.statuses.get(edit.subject) or Status()
        now = status.answers.get(edit.question), self.ledger.worth[edit.question]
        return not edit.is_item and (edit.answer, edit.maximum) != now

    def _put(self, edit: Edit) -> None:
        self.edits.put(edit)
        self.changed[edit.id] = edit

    def save(self) -> None:
        """The gradebook is first. If that is all, the marks count as entered in Formgrader."""
        ledger, marks = self.ledger, dict[str, Mark | None]()
        for question, work in [*self.given, *self._repriced()]:
            marks[f"{work}/{question}"] = self._enter(question, work)
        ledger.books.gradebook.db.commit()
        with ledger.store.transaction():
            ledger.remember(ledger.store.edits, self.changed)
            ledger.remember(ledger.store.marks, marks)
        ledger.forget_gradebook()

    def _repriced(self) -> list[Place]:
        """The other marks that have an item whose points have changed."""
        places = []
        for question, before in self.rubrics_before.items():
            marked = {
                work: self.edits.behind(self.ledger.marks.get(f"{work}/{question}"), question, work)
                for work in self.edits.answers[question]
                if (question, work) not in self.given and work in self.ledger.entries
            }
            for item, now in self.edits.rubric(question).items():
                if item in before and before[item].points != now.points:
                    works = [work for work, edit in marked.items() if edit and item in edit.ticks]
                    places += [(question, work) for work in works]
                    self.outcome.items.append(
                        f'"{now.text}" went from {before[item].points:g} to {now.points:g} '
                        f"({now.by}). Earlier marks that have it: {len(works)}."
                    )
        return list(dict.fromkeys(places))

    def _enter(self, question: str, work: str) -> Mark | None:
        """Each write holds only if nobody has changed that value in Formgrader meanwhile."""
        ledger, worth = self.ledger, self.ledger.worth[question]
        standing, rubric = (
            self.edits.of_answer(question, work).standing,
            self.edits.rubric(question),
        )
        edit, score = standing[-1], ledger.entries[work].scores[question]
        points = sum(rubric[item].points or 0 for item in edit.ticks) + (edit.points or 0)
        is_marked = edit.ticks or edit.points is not None
        total = round(min(max(points, 0.0), worth), 6) if is_marked else None
        for one in standing:
            self._put(replace(one, total=total))
        db, old = ledger.books.gradebook.db, ledger.marks.get(f"{work}/{question}")
        grades = db.query(Grade).filter_by(id=score.id, manual_score=score.manual)
        grades.update({"manual_score": total}, synchronize_session=False)
        if old and (question, work) not in self.given:
            return replace(old, points=total, maximum=worth, shown=[total])
        if (remark := ledger.comments[work].get(question)) and (remark.text or "") != edit.text:
            comments = db.query(Comment).filter_by(id=remark.id, manual_comment=remark.text)
            comments.update({"manual_comment": edit.text or None}, synchronize_session=False)
        if total is None and not score.extra:
            return None
        return Mark(total, score.extra, worth, ledger.statuses[work].digest, edit.answer, [total])
