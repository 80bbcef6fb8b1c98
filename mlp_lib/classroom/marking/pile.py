"""The written answers of a lesson, question by question, and who is to mark which."""

import secrets
from collections import Counter
from dataclasses import dataclass, field, replace

from ...plumbing.errors import CourseError
from ..grades.final import FinalGrade
from ..grades.publishing import by_work
from ..record.graded import Passage, read_graded
from ..record.ledger import Ledger
from ..record.store import differences
from .marks_file import LESSON_TOKEN
from .model_answers import read_model_answers


@dataclass(frozen=True)
class Answer:
    work: str
    token: str
    digest: str
    passage: Passage
    is_marked: bool
    is_in_doubt: bool


@dataclass(frozen=True)
class Question:
    name: str
    worth: float
    asked: Passage
    model: Passage | None
    answers: list[Answer] = field(default_factory=list)

    def __str__(self) -> str:
        doubts = sum(answer.is_in_doubt for answer in self.answers)
        marked = sum(answer.is_marked and not answer.is_in_doubt for answer in self.answers)
        counts = f"{marked} marked, {len(self.answers) - marked - doubts} to mark"
        return f"{self.name}: {counts}" + f", {doubts} for you to decide" * bool(doubts) + "."


def gather(ledger: Ledger, grades: list[FinalGrade]) -> list[Question]:
    """In an order that says nothing of who is who. A blank answer has its 0 already."""
    models, questions = read_model_answers(ledger), dict[str, Question]()
    works = {work: grade for work, grade in by_work(grades).items() if grade.has_results}
    tokens = _tokens(ledger, list(works))
    for work in sorted(works, key=tokens.__getitem__):
        scores = works[work].scores
        for cell in (cell for cell in read_graded(ledger, work).cells if cell.is_question):
            name, is_in_doubt = cell.name, cell.name in scores.doubted
            model = models[name].passage if name in models else None
            question = Question(name, ledger.worth[name], cell.question, model)
            answers = questions.setdefault(name, question).answers
            if cell.answer or is_in_doubt:
                digest, passage = ledger.statuses[work].answers.get(name, ""), cell.answer
                facts = name in scores.manual, is_in_doubt
                answers.append(Answer(work, tokens[work], digest, passage or Passage(), *facts))
    texts = {a.digest: a.passage.text for question in questions.values() for a in question.answers}
    known = ledger.store.piled.of(ledger.lesson)
    ledger.remember(ledger.store.piled, {k: text for k, text in texts.items() if k not in known})
    return list(questions.values())


def _tokens(ledger: Ledger, works: list[str]) -> dict[str, str]:
    known = ledger.store.tokens.of(ledger.lesson)
    new = {work: secrets.token_hex(8) for work in (LESSON_TOKEN, *works) if work not in known}
    ledger.remember(ledger.store.tokens, new)
    return known | new


def deal(
    ledger: Ledger, questions: list[Question], markers: list[str]
) -> dict[str, list[Question]]:
    """Equal shares of what is unmarked. For the same markers again, each keeps what they had."""
    before = ledger.store.dealt.of(ledger.lesson)
    dealt = dict(before) if set(before.values()) == set(markers) else {}
    dealt |= {f"/{marker}": marker for marker in markers}  # so that one with no share is known too
    shares: dict[str, list[Question]] = {marker: [] for marker in markers}
    for question in questions:
        keys = {f"{a.work}/{question.name}": a for a in question.answers if not a.is_in_doubt}
        load = Counter(dealt[key] for key in keys if key in dealt)
        for key in [key for key in keys if key not in dealt and not keys[key].is_marked]:
            dealt[key] = min(markers, key=load.__getitem__)
            load[dealt[key]] += 1
        for marker, share in shares.items():
            answers = [answer for key, answer in keys.items() if dealt.get(key) == marker]
            share += [replace(question, answers=answers)] * bool(answers)
    ledger.remember(ledger.store.dealt, differences(before, dealt))
    return shares


def require_questions(ledger: Ledger) -> None:
    if not any(cell.name in ledger.worth for cell in ledger.notebook.solution_cells):
        raise CourseError(f"{ledger.lesson} has no written question.")
