"""Record what a sheet says of each student, unless a fresher one has been seen."""

from dataclasses import replace
from pathlib import Path

from ..lms.sheet import NOT_ASSIGNED, Column, Person, Sheet, is_grade, is_same_grade, points_in
from ..lms.table import text_at
from ..lms.text import fold, two_decimals
from ..outputs import digest_of_file
from ..record.facts import UNREADABLE, HandIn, Standing, now
from ..record.ledger import Ledger
from ..record.stamps import write_stamp
from ..record.store import differences

SAME_TIME = (
    "The files changed, but the worksheet's time did not. Export into a fresh worksheet, or "
    "accept if it is one."
)
NO_TIME = "The time that the LMS gives cannot be read, or could be of either month."


def record_sheet(
    ledger: Ledger,
    path: Path,
    sheet: Sheet,
    column: Column | None,
    students: list[str],
    force: bool = False,
) -> bool:
    """Returns whether it was fresh enough to record."""
    # Downloaded again, the same text is news: a lock, say, was lifted.
    identity = f"{digest_of_file(path)[:12]} {path.stat().st_mtime_ns}"
    known, rows = ledger.standings, {}
    for student, person in zip(students, sheet.people, strict=True):
        row, before = replace(person.standing, group=person.group), known.get(student, Standing())
        if row.participant and before.participant not in ("", row.participant):
            before = Standing()  # that was another assignment's
        if not force and (identity in before.sheets[:-1] or _is_older(row, before)):
            return False
        row = _after(before, row) if row.participant else before
        row = _with_cell(row, before, person, column) if column else row
        rows[student] = replace(
            row, sheets=[*(s for s in before.sheets if s != identity), identity]
        )
    if not force and column and column.header == ledger.lms.column and _lacks_all(known, rows):
        return False
    with ledger.store.transaction():
        _follow_exports(ledger, rows)
        ledger.remember(ledger.store.standings, differences(known, known | rows))
    known.update(rows)
    return True


def _is_older(row: Standing, known: Standing) -> bool:
    """Moodle's times only ever move on, though a reopened attempt loses its grade's."""
    times = row.modified, known.modified, row.graded, known.graded
    if not row.participant or row.group != known.group or UNREADABLE in times:
        return False
    if row.modified != known.modified:
        return bool(row.modified) and row.modified < known.modified
    was_reverted = row.modified and (known.attempt, row.attempt) == ("draft", "submitted")
    return row.graded < known.graded or bool(was_reverted)


def _lacks_all(known: dict[str, Standing], rows: dict[str, Standing]) -> bool:
    """The other systems' sheets have no times. One that has lost every grade is an old one."""
    graded = [row for s, row in rows.items() if s in known and is_grade(known[s].cell)]
    return bool(graded) and not any(row.participant or row.cell for row in graded)


def _after(before: Standing, row: Standing) -> Standing:
    """What a worksheet does not say is as it was."""
    if not row.status:
        attempt = row.attempt or (before.attempt if row.modified == before.modified else "")
        status = before.status if attempt == before.attempt else ""
        row = replace(row, status=status, attempt=attempt, extension=before.extension)
    pairs = (before.extension, row.extension), (before.due, row.due)
    lost = [old for old, new in pairs if old[:1].isdigit() and new < old]
    return replace(row, lapsed=max([before.lapsed, *lost]))


def _with_cell(row: Standing, before: Standing, person: Person, column: Column) -> Standing:
    cell = text_at(person.row, column.index)
    is_same_attempt = row.graded and row.modified == before.modified
    return replace(
        row,
        cell=cell,
        cell_since=before.cell_since if is_same_grade(cell, before.cell) else now(),
        was_cleared=bool(not cell and is_same_attempt and (before.cell or before.was_cleared)),
        maximum=points_in(column.maximum),
        locked=person.standing.locked or fold(cell) == NOT_ASSIGNED,
    )


def _follow_exports(ledger: Ledger, rows: dict[str, Standing]) -> None:
    """Once a grade has arrived, the return of an earlier one is someone's doing."""
    changes = {}
    for student, sent in ledger.store.sent.of(ledger.lesson).items():
        if row := rows.get(student):
            cells = _rescaled(sent.cells, ledger.standings.get(student, row).maximum, row.maximum)
            arrived = [i for i, cell in enumerate(cells) if is_same_grade(cell, row.cell)]
            if (cells := cells[max(arrived, default=0) :]) != sent.cells:
                changes[student] = replace(sent, cells=cells)
    ledger.remember(ledger.store.sent, changes)


def _rescaled(cells: list[str], old: float | None, new: float | None) -> list[str]:
    """When its maximum changes, an LMS may scale the grades, or leave them."""
    if not old or not new or old == new:
        return cells
    numbers = (number for number in map(points_in, cells) if number is not None)
    return [*cells, *(two_decimals(number * new / old) for number in numbers)]


def with_clock(hand_in: HandIn, clock: str, earlier: list[HandIn]) -> HandIn:
    """With the time that the LMS gives, and any reason to doubt it."""
    if clock == UNREADABLE:
        return hand_in if hand_in.time else replace(hand_in, doubt=NO_TIME)
    first = next((h for h in earlier if h.lms_clock == clock), hand_in)
    is_reused = first.digest != hand_in.digest
    doubt = SAME_TIME if is_reused and hand_in.source == "moodle" else ""
    return replace(hand_in, time=clock, lms_clock=clock, doubt=doubt) if clock else hand_in


def fill_in_times(ledger: Ledger) -> None:
    """Moodle's download has none, so they may come only with the sheet for export."""
    timed = []
    for work, hand_in in ledger.hand_ins.items():
        rows = [ledger.standings.get(student) for student in ledger.owners.members.get(work, [])]
        clock = next((row.modified for row in rows if row and row.attempt != "reopened"), "")
        if hand_in.source == "moodle" and clock and (hand_in.doubt or not hand_in.time):
            new = with_clock(replace(hand_in, zone=ledger.lms.zone), clock, ledger.history[work])
            if new != hand_in and (hand_in.doubt in ("", SAME_TIME, NO_TIME)):
                timed.append(write_stamp(new, ledger.folder(work)))
    ledger.add_hand_ins(timed)
