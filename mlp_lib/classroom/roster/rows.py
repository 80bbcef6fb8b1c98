"""Find the student in the roster whom each row of a sheet is about."""

from collections import defaultdict

from ..lms.sheet import RosterRow
from ..text import squeeze, words
from .roster import LOOKUPS, IdKind, Roster


def match_rows(roster: Roster, rows: list[RosterRow]) -> dict[str, str]:
    """Return each row's student, by the row's key. Rows about someone new are left out.

    All first ids are tried before any second one, since one student's number can be another's.
    """
    unique_rows = list({row.key: row for row in rows}.values())
    found: dict[str, str] = {}
    for rank in range(max((len(row.ids) for row in rows), default=0)):
        for kind, is_exact in LOOKUPS:
            remaining = [row for row in unique_rows if row.key not in found and rank < len(row.ids)]
            taken = set(found.values())
            claims = defaultdict(list)  # the rows that fit only this student, by student
            for row in remaining:
                fitting = roster.look_up(row.ids[rank], kind, is_exact)
                free = [s for s in fitting if s not in taken and s not in roster.placeholders]
                if len(free) == 1:
                    claims[free[0]].append(row)
            is_sure = rank == 0 and kind is not IdKind.ANY_IN_SHEET
            for student, (row, *other_rows) in claims.items():
                if not other_rows and (is_sure or not _names_clash(roster, student, row)):
                    found[row.key] = student
    return found | _match_by_number(roster, unique_rows, found)


def _names_clash(roster: Roster, student: str, row: RosterRow) -> bool:
    """Whether a student and a row both have a name, with no word in common."""
    ours, theirs = set(words(roster.person(student).name)), set(words(row.name))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _match_by_number(
    roster: Roster, rows: list[RosterRow], found: dict[str, str]
) -> dict[str, str]:
    """Match the rows that have no id, or a new address, by their participant number."""
    by_first_key = {one.keys[0]: student for student, one in roster.enrolments.items() if one.keys}
    numbered = [row for row in rows if row.participant and row.key in by_first_key]
    agreeing = sum(found.get(row.key) == by_first_key[row.key] for row in numbered)
    is_same_sheet = 2 * agreeing >= len(rows)
    taken = set(found.values())
    matched = {}
    for row in numbered:
        student = by_first_key[row.key]
        if row.key in found or student in taken:
            continue
        has_same_name = squeeze(roster.person(student).name) == squeeze(row.name)
        is_same_person = student not in roster.placeholders and (is_same_sheet or has_same_name)
        if is_same_person or not row.ids:
            matched[row.key] = student
    return matched
