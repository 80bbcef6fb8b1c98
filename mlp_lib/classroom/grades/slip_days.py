"""The term's allowance of days late at no cost, and what each student has left of it."""

from collections import defaultdict

from ..record.books import SLIP_DAYS, Books
from ..record.ledger import Ledger
from ..record.store import TERM
from .lateness import Calendar, days
from .publishing import publish_from


def set_allowance(books: Books, allowance: int) -> None:
    books.store.allowances.put(TERM, {SLIP_DAYS: allowance})
    for lesson in books.lessons:
        publish_from(books, lesson)


def describe(books: Books) -> list[str]:
    allowance, enrolled = books.slip_days(), books.students()
    if not allowance:
        return ["There are no slip days. To give each student three: mlp-course slip-days 3"]
    spent: dict[str, dict[str, int]] = defaultdict(dict)
    for ledger in (Ledger(books, lesson) for lesson in books.lessons):
        calendar = Calendar(ledger)
        for student in ledger.owners.students:
            left = allowance - sum(spent[student].values())
            if count := min(calendar.days_to_cover(student), left):
                spent[student][ledger.lesson] = count
    lines = [f"Each student has {days(allowance, 'slip ')} for the term, spent in lesson order."]
    for student, each in sorted(pair for pair in spent.items() if pair[1]):
        label = f"{student} {enrolled[student].name}".strip() if student in enrolled else student
        where = ", ".join(f"{count} on {lesson}" for lesson, count in each.items())
        lines.append(f"  {label}: {allowance - sum(each.values())} left; spent {where}")
    return [*lines, f"Everyone else has {allowance} left."]
