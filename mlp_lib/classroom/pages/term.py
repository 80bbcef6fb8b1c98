"""The instructor's own page for the term."""

from collections import defaultdict
from dataclasses import dataclass, field

from markupsafe import Markup

from ..copying.evidence import REFERENCE, Match
from ..copying.in_lesson import leads_in
from ..copying.leads import Lead
from ..copying.prints import Piece, Span
from ..grades.final import FinalGrade
from ..grades.term import Term
from ..record.graded import Graded, read_graded
from .render import render

LEADS_SHOWN = 100  # side by side, for each lesson; the rest are only named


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


@dataclass(frozen=True)
class Sides:
    """Two cells, with all that they share marked."""

    titles: list[str]
    texts: list[Markup]
    what: str


@dataclass(frozen=True)
class ShownLead:
    who: list[str]
    bits: float
    sides: list[Sides]


def term_page(term: Term) -> str:
    mistakes: dict[str, Recurring] = defaultdict(Recurring)
    hidden: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    leads = {}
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
        people[REFERENCE] = ["the reference"]
        leads[lesson] = [
            ShownLead(
                [", ".join(people[work]) for work in lead.works],
                lead.bits,
                _sides(lead) if rank < LEADS_SHOWN else [],
            )
            for rank, lead in enumerate(leads_in(ledger, graded))
        ]
    recurring = [(name, one) for name, one in mistakes.items() if len(one.exercises) > 1]
    return render(
        "term.html",
        term=term,
        called=_called,
        waiting=[result for row in term.rows for result in row.waiting],
        recurring=sorted(recurring, key=lambda m: (-len(m[1].repeaters), -len(m[1].lessons))),
        hidden={at: sorted(each.items(), key=lambda o: -len(o[1])) for at, each in hidden.items()},
        leads=leads,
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


def _sides(lead: Lead) -> list[Sides]:
    by_pieces: dict[tuple[Piece, Piece], list[Match]] = defaultdict(list)
    for match in lead.matches:
        by_pieces[match.pieces].append(match)
    sides = []
    for pieces, matches in by_pieces.items():
        what = " and ".join(dict.fromkeys(match.what for match in matches))
        texts = [
            _marked(piece.source, [span for match in matches for span in match.spans[side]])
            for side, piece in enumerate(pieces)
        ]
        verdict = ", in a wrong answer" * all(piece.is_wrong for piece in pieces)
        sides.append(Sides([piece.title for piece in pieces], texts, what + verdict))
    return sides


def _marked(text: str, spans: list[Span]) -> Markup:
    parts, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            parts.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
            done = end
    return Markup().join([*parts, text[done:]]).replace(Markup("</mark><mark>"), "")
