"""Take markers' edits into the record and the gradebook.

An edit replaces only what its marker had seen. Any other that differs stays, and the new one waits
beside it as a *rival*, as does one that was made for another answer or another maximum.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from nbgrader.api import Comment, Grade

from ...plumbing.errors import CourseError
from ..grades.scores import is_full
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
    standing = ledger.edits.of_answer(question, work).standing
    if not behind or behind.text != text:
        # The same figure, put back after a marker's, is not the one that they saw.
        what = points, text, [edit.id for edit in standing]
        desk = hashlib.sha256(ascii(what).encode()).hexdigest()[:16]
        entered = behind or Edit("", question, work, "", points=points, total=points)
        standing = [replace(entered, id=f"{desk}:0", by="Formgrader", text=text)]
    return [_as_it_counts(ledger, edit, mark) for edit in standing if not _is_empty(edit)]


def _as_it_counts(ledger: Ledger, edit: Edit, mark: Mark | None) -> Edit:
    """Full credit stays full credit when a question's points change."""
    if not mark:
        return edit
    edit, worth = (
        replace(edit, answer=mark.answer, maximum=mark.maximum),
        ledger.worth[edit.question],
    )
    if mark.maximum == worth or not is_full(mark.points or 0, mark.maximum):
        return edit
    return replace(
        edit, points=worth - ledger.edits.points_of(edit.question, edit.ticks), maximum=worth
    )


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
    # One whose points differ is ahead of the released lesson, and waits for that.
    models = {q: m for q, m in read_model_answers(ledger).items() if m.worth == ledger.worth.get(q)}
    from_reference = changes_in_reference(models, ledger.edits)
    for edit in sorted([*from_reference, *edits], key=lambda edit: not edit.is_item):
        result = merging.take(edit)
        if not edit.is_item:
            merging.outcome.marks[result] += 1
        elif result == WAITING:
            merging.outcome.items.append(f'Two markers changed "{edit.text}". Choose on your page.')
        elif result == TAKEN and edit.is_removed:
            merging.outcome.items.append(
                f'"{edit.text}" is gone, but counts wherever it is ticked.'
            )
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
            if edit.follows(old) or (not is_rival and _agree(edit, old)):
                self._put(replace(old, state="replaced"))
        if is_rival:
            self._put(replace(edit, state="replaced" if _is_empty(edit) else "rival"))
            return KNOWN if _is_empty(edit) else WAITING
        for old in thread.standing:
            if old.id not in [one.id for one in unseen]:
                self._put(replace(old, state="replaced"))
        asked_for = [] if edit.is_item else self.edits.asked_for(edit.question)
        self._put(replace(edit, state="standing", asked_for=asked_for))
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

    def _repriced(self) -> Iterator[Place]:
        """The other marks whose items have come to be worth something else."""
        ledger = self.ledger
        for question, before in self.rubrics_before.items():
            rubric = self.edits.rubric(question)
            changed = [item for item in before if before[item].points != rubric[item].points]
            moved: Counter[str] = Counter()
            for work in self.edits.answers[question].keys() & ledger.entries.keys():
                mark = ledger.marks.get(f"{work}/{question}")
                edit = self.edits.behind(mark, question, work)
                if mark and edit and (question, work) not in self.given:
                    having = set(changed) & set(edit.ticks)
                    if having if mark.maximum == ledger.worth[question] else self._rescales(edit):
                        moved.update(having)
                        yield question, work
            self.outcome.items += [
                f'"{rubric[item].text}" went from {before[item].points:g} to '
                f"{rubric[item].points:g} ({rubric[item].by}). Earlier marks moved: {moved[item]}."
                for item in changed
            ]

    def _rescales(self, edit: Edit) -> bool:
        """Whether a mark out of another maximum follows from its ticks alone: the same items as
        then add up to the new one. Any other is held, unless it was full credit."""
        asked_for = self.edits.asked_for(edit.question)
        total = self.edits.points_of(edit.question, asked_for)
        is_whole = math.isclose(total, self.ledger.worth[edit.question])
        return is_whole and asked_for == edit.asked_for and not edit.points

    def _enter(self, question: str, work: str) -> Mark | None:
        """Each write holds only if nobody has changed that value in Formgrader meanwhile."""
        ledger, worth = self.ledger, self.ledger.worth[question]
        standing = self.edits.of_answer(question, work).standing
        edit, score = standing[-1], ledger.entries[work].scores[question]
        points = self.edits.points_of(question, edit.ticks) + (edit.points or 0)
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
