"""Tell another Moodle assignment's worksheet from this one's, by its participants' numbers."""

from pathlib import Path

from ...plumbing.errors import CourseError
from ..lms.sheet import Sheet, is_participant_key
from ..record.facts import Sender
from ..record.ledger import Ledger
from .identity import Links


def refuse_another_assignments(
    ledger: Ledger,
    sheet: Sheet,
    students: list[str],
    senders: list[Sender],
    links: Links,
    path: Path,
) -> None:
    if sheet.system == "moodle" and (why := _misfit(ledger, sheet, students, senders, links)):
        raise CourseError(
            f"{path} is not the worksheet of the assignment that was imported as {ledger.lesson}: "
            f"{why}. If it is, import again with it as --roster."
        )


def _numbers(ledger: Ledger, lesson: str) -> dict[str, str]:
    seats = ledger.store.seats.of(lesson).items()
    return {s.keys[0]: who for who, s in seats if s.imported and is_participant_key(s.keys[0])}


def _misfit(
    ledger: Ledger, sheet: Sheet, students: list[str], senders: list[Sender], links: Links
) -> str:
    owners, seated = ledger.owners, _numbers(ledger, ledger.lesson)
    rows = {person.keys[0]: student for person, student in zip(sheet.people, students, strict=True)}
    numbers = {student: number for number, student in seated.items()}
    for number, student in rows.items():
        known = seated.get(number, student)
        if (known != student and known not in owners.stand_ins) or numbers.get(
            student, number
        ) != number:
            return f"it has {student} as {number}"
    if links.contradictions:
        return f"in the download, {links.contradictions[0]}"
    sent = [sender.key for sender in senders if sender.system == "moodle"]
    is_linked = any(key in links.rows or key in links.groups for key in sent)
    if (seated and not seated.keys() & rows.keys()) or (sent and not seated and not is_linked):
        return "it has none of that one's participants"
    if seated and any(p.group for p in sheet.people) and not any(map(owners.group_of, numbers)):
        return "it has groups, and that one had none"
    others = (lesson for lesson in ledger.books.lessons if not seated and not sent)
    other = next((one for one in others if _numbers(ledger, one).keys() & rows.keys()), "")
    return other and f"its participants are those of {other}"
