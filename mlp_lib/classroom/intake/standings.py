"""Record what a sheet says of each student, unless a fresher one has been seen."""

import hashlib
from dataclasses import replace
from pathlib import Path

from ..lms.sheet import NOT_ASSIGNED, Column, Sheet, is_same_grade, points_in
from ..lms.table import text_at
from ..lms.text import fold
from ..record.facts import UNREADABLE, HandIn, Standing, now
from ..record.ledger import Ledger
from ..record.stamps import write_stamp
from ..record.store import TERM, Store, differences

SAME_TIME = "The files changed, but the worksheet's time did not. Export into a fresh worksheet."
NO_TIME = "The time that the LMS gives cannot be read, or could be of either month."


def remember_input(store: Store, path: Path) -> None:
    store.inputs.put(TERM, {str(path.resolve()): digest_of_file(path)})


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
        before = known.get(student) or Standing()
        if not force and (identity in before.sheets[:-1] or _is_older(person.standing, before)):
            return False
        row = replace(before, **_from_moodle(person.standing)) if person.participant else before
        if column:
            cell = text_at(person.row, column.index)
            since = before.cell_since if is_same_grade(cell, before.cell) else now()
            is_locked = person.standing.locked or fold(cell) == NOT_ASSIGNED
            row = replace(
                row,
                cell=cell,
                cell_since=since,
                maximum=points_in(column.maximum),
                locked=is_locked,
            )
        rows[student] = replace(
            row, sheets=[*(s for s in before.sheets if s != identity), identity]
        )
    with ledger.store.transaction():
        ledger.remember(ledger.store.standings, differences(known, known | rows))
        _forget_overtaken_exports(ledger, rows)
    known.update(rows)
    return True


def _from_moodle(row: Standing) -> dict:
    names = "status", "attempt", "modified", "graded", "extension", "due", "late"
    return {name: getattr(row, name) for name in names}


def _is_older(row: Standing, known: Standing) -> bool:
    """Moodle's times only ever move on, though a reopened attempt loses its grade's."""
    if UNREADABLE in (row.modified, known.modified, row.graded, known.graded):
        return False
    if row.modified != known.modified:
        return bool(row.modified) and row.modified < known.modified
    return bool(row.graded) and row.graded < known.graded


def _forget_overtaken_exports(ledger: Ledger, rows: dict[str, Standing]) -> None:
    """Once a grade has arrived, the return of an earlier one is someone's doing."""
    changes = {}
    for student, sent in ledger.store.sent.of(ledger.lesson).items():
        cell = rows[student].cell if student in rows else ""
        arrived = [i for i, one in enumerate(sent.cells) if is_same_grade(one, cell)]
        if arrived and arrived[-1]:
            changes[student] = replace(sent, cells=sent.cells[arrived[-1] :])
    ledger.remember(ledger.store.sent, changes)


def with_clock(hand_in: HandIn, clock: str, earlier: list[HandIn]) -> HandIn:
    """With the time that the LMS gives, and any reason to doubt it."""
    if clock == UNREADABLE:
        return hand_in if hand_in.time else replace(hand_in, doubt=NO_TIME)
    is_reused = any(h.lms_clock == clock and h.attempt != hand_in.attempt for h in earlier)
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
