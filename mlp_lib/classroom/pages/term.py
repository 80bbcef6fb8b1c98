"""The instructor's own page for the term."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..grades.final import FinalGrade
from ..grades.term import Term
from ..record.graded import Graded, read_graded
from ..record.ledger import Ledger
from .render import render
from .similar import ComparedSubmission, ShownPair, similar_submissions


@dataclass
class Recurring:
    """A mistake that has the same name in several lessons."""

    exercises: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by lesson
    lessons: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by student
    message: str = ""

    @property
    def repeaters(self) -> list[str]:
        return sorted(who for who, lessons in self.lessons.items() if len(lessons) > 1)

    def count_in(self, lesson: str) -> int:
        return sum(lesson in lessons for lessons in self.lessons.values())


def term_page(term: Term) -> str:
    mistakes: dict[str, Recurring] = defaultdict(Recurring)
    hidden: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    similar = {}
    for lesson, ledger in term.ledgers.items():
        people: dict[str, list[str]] = defaultdict(list)
        for grade in term.grades[lesson]:
            if grade.has_results:
                people[grade.work].append(_called(grade))
        graded = {work: read_graded(ledger, work) for work in people}
        for work, names in people.items():
            _count_mistakes(mistakes, lesson, graded[work], names)
            for cell, output in ledger.statuses[work].hidden_outputs.items():
                hidden[lesson, cell][output] += names
        similar[lesson] = _similar(ledger, graded, people)
    recurring = [(name, one) for name, one in mistakes.items() if len(one.exercises) > 1]
    return render(
        "term.html",
        term=term,
        called=_called,
        waiting=[result for row in term.rows for result in row.waiting],
        recurring=sorted(recurring, key=lambda m: (-len(m[1].repeaters), -len(m[1].lessons))),
        hidden={at: sorted(each.items(), key=lambda o: -len(o[1])) for at, each in hidden.items()},
        similar=similar,
    )


def _called(grade: FinalGrade) -> str:
    return f"{grade.who.name} ({grade.student})" if grade.who.name else grade.student


def _count_mistakes(
    mistakes: dict[str, Recurring], lesson: str, graded: Graded, names: list[str]
) -> None:
    for verdict in (verdict for cell in graded.cells for verdict in cell.verdicts):
        for finding in (finding for finding in verdict.findings if finding.mistake):
            mistake = mistakes[str(finding.mistake)]
            mistake.exercises[lesson].add(verdict.exercise)
            mistake.message = mistake.message or finding.message
            for name in names:
                mistake.lessons[name].add(lesson)


def _similar(
    ledger: Ledger, graded: dict[str, Graded], people: dict[str, list[str]]
) -> list[ShownPair]:
    submissions = {}
    for work, each in graded.items():
        verdicts = [verdict for cell in each.cells for verdict in cell.verdicts]
        students = ledger.owners.members.get(work, [])
        submissions[work] = ComparedSubmission(
            name=", ".join(people[work]),
            own_cells=each.own_cells,
            wrong_answers={verdict.exercise for verdict in verdicts if verdict.state == "wrong"},
            groups={ledger.owners.group_of(student) for student in students} - {""},
        )
    course, file = ledger.books.course, f"{ledger.notebook.name}.ipynb"
    released = course.folder("release", ".", ledger.lesson) / file
    solution = course.folder("source", ".", ledger.lesson) / file
    return similar_submissions(submissions, released, solution)
