"""The marking queue: a lesson's written answers, question by question, and who marks which."""

import secrets
from collections import Counter
from dataclasses import dataclass, field, replace

from ...grading.in_nbgrader.graded_cells import Passage
from ..database.open_course import OpenCourse
from ..database.snapshot import Snapshot
from ..grades.final import FinalGrade, by_submission
from ..records import cell_key
from .marks_file import LESSON_TOKEN
from .model_answers import read_model_answers


@dataclass(frozen=True)
class QueuedAnswer:
    """One submission's answer to a written question, in the marking queue."""

    submission: str
    token: str  # stands for the submission on a marker's page
    digest: str
    passage: Passage
    is_marked: bool
    is_in_doubt: bool  # its mark is held, and the instructor has to decide


@dataclass(frozen=True)
class Question:
    """A written question, with the answers to it that are in the marking queue."""

    name: str
    worth: float
    asked: Passage  # the question's text
    model: Passage | None  # the model answer
    answers: list[QueuedAnswer] = field(default_factory=list)

    def __str__(self) -> str:
        in_doubt = sum(answer.is_in_doubt for answer in self.answers)
        marked = sum(answer.is_marked and not answer.is_in_doubt for answer in self.answers)
        counts = f"{marked} marked, {len(self.answers) - marked - in_doubt} to mark"
        if in_doubt:
            counts += f", {in_doubt} for you to decide"
        return f"{self.name}: {counts}."


def marking_queue(
    course: OpenCourse, snapshot: Snapshot, grades: list[FinalGrade]
) -> list[Question]:
    """Return each written question with its answers, in an order that hides who is who.

    A blank answer already has its 0, and is left out unless a mark on it is in doubt.
    """
    lesson = snapshot.lesson
    models = read_model_answers(course, lesson)
    graded = {name: grade for name, grade in by_submission(grades).items() if grade.has_results}
    tokens = _tokens_for(course, lesson.name, list(graded))
    questions: dict[str, Question] = {}
    for submission in sorted(graded, key=tokens.__getitem__):
        scores = graded[submission].scores
        for cell in course.database.graded_cells.get(lesson.name, submission) or []:
            if not cell.is_written_question:
                continue
            if cell.name not in questions:
                model = models[cell.name].passage if cell.name in models else None
                questions[cell.name] = Question(
                    cell.name, lesson.maxima[cell.name], cell.question, model
                )
            if cell.answer or scores.is_mark_in_doubt(cell.name):
                answer = QueuedAnswer(
                    submission,
                    tokens[submission],
                    snapshot.result_of(submission).answers.get(cell.name, ""),
                    cell.answer or Passage(),
                    is_marked=cell.name in scores.manual,
                    is_in_doubt=scores.is_mark_in_doubt(cell.name),
                )
                questions[cell.name].answers.append(answer)
    return list(questions.values())


def _tokens_for(course: OpenCourse, lesson: str, submissions: list[str]) -> dict[str, str]:
    """Return each submission's token, after making those that are missing."""
    known = course.database.anonymous_ids.all(lesson)
    new = {name: secrets.token_hex(8) for name in (LESSON_TOKEN, *submissions) if name not in known}
    course.database.anonymous_ids.put(lesson, new)
    return known | new


def assign_markers(
    course: OpenCourse, lesson: str, questions: list[Question], markers: list[str]
) -> dict[str, list[Question]]:
    """Give each marker an equal share of what is unmarked. The same markers keep what they had."""
    assigned = course.database.assigned_markers.all(lesson)
    if set(assigned.values()) != set(markers):
        assigned = {}
    for marker in markers:  # so that one with no share is on record too
        assigned[cell_key("", marker)] = marker
    shares: dict[str, list[Question]] = {marker: [] for marker in markers}
    for question in questions:
        answers = {
            cell_key(a.submission, question.name): a for a in question.answers if not a.is_in_doubt
        }
        load = Counter(assigned[key] for key in answers if key in assigned)
        for key, answer in answers.items():
            if key not in assigned and not answer.is_marked:
                assigned[key] = min(markers, key=load.__getitem__)
                load[assigned[key]] += 1
        for marker in markers:
            if theirs := [answer for key, answer in answers.items() if assigned.get(key) == marker]:
                shares[marker].append(replace(question, answers=theirs))
    course.database.assigned_markers.replace_all(lesson, assigned)
    return shares
