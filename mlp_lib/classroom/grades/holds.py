"""Why a grade waits for a person, and the command that settles it."""

import hashlib
import shlex
from dataclasses import dataclass

from ..lms.sheet import is_grade, is_same_grade
from ..lms.text import two_decimals
from ..record.facts import BY_HAND, UNREADABLE, HandIn, Standing
from ..record.ledger import Ledger

ACCEPT = "--accept"
# Each reason's name, its heading, and what to add to `mlp-course score LESSON STUDENT`.
REASONS = {
    "flagged": ("could not be graded; ask for a new file, or give a total", "POINTS"),
    "refused": ("the latest hand-in is not in; import it again, or give a total", "POINTS"),
    "grader": ("the score may be too low", ACCEPT),
    "mark": ("a manual mark was given to older work", ACCEPT),
    "markers": ("`mlp-course mark` shows the marks; --accept keeps the one that stands", ACCEPT),
    "points": ("a manual mark does not fit the maximum; accepted, it counts up to that", ACCEPT),
    "draft": ("the work was never submitted", ACCEPT),
    "reopened": ("the attempt was reopened", ACCEPT),
    "removed": ("the hand-in was removed", ACCEPT),
    "newer": ("the LMS has newer work; import it", ACCEPT),
    "group": ("another work could be theirs", ACCEPT),
    "late": (
        "late, with no time; --accept takes nothing off, and --handed-in gives a time",
        ACCEPT,
    ),
    "time": ("the time is in doubt; --handed-in gives another", ACCEPT),
    "slip": ("their slip days are not known", ACCEPT),
    "changed": ("the grade was changed in the LMS; --keep takes that one instead", ACCEPT),
    "locked": ("the LMS takes no grade for them until that is changed there", ACCEPT),
}
NOT_IMPORTED = "The worksheet shows a hand-in, which no download held."
PERSONAL = ("late", "time", "slip", "changed", "locked")  # the rest hold a whole group


@dataclass(frozen=True)
class Hold:
    reason: str
    text: str
    about: tuple[object, ...]  # an acceptance lasts while this stays the same

    @property
    def key(self) -> str:
        return hashlib.sha256(repr((self.reason, self.about)).encode()).hexdigest()[:24]


def command(lesson: str, student: str | None, reason: str) -> str:
    """For one student, or for all with that reason."""
    how = REASONS[reason][1]
    whom = [student, how] if student else ["--all", how, "--reason", reason]
    return shlex.join(["mlp-course", "score", lesson, *whom])


def attempt_holds(hand_in: HandIn | None, standing: Standing) -> list[Hold]:
    """Where the worksheet does not show this hand-in as the student's final one."""
    if not hand_in:
        is_missed = standing.attempt == "submitted"
        return [Hold("newer", NOT_IMPORTED, (standing.participant, standing.modified))] * is_missed
    if hand_in.source != "moodle" or hand_in.group not in ("", standing.group or hand_in.group):
        return []
    about = hand_in.work, hand_in.attempt, standing.modified
    said = f'The worksheet says "{standing.status}".'
    if standing.attempt in ("draft", "reopened"):
        return [Hold(standing.attempt, said, about)]
    if standing.attempt == "none":
        text = "The worksheet shows no hand-in: it was removed, or the worksheet is the older."
        return [Hold("removed", text, about)]
    clocks = hand_in.lms_clock, standing.modified
    if all(clocks) and UNREADABLE not in clocks and hand_in.lms_clock < standing.modified:
        graded, newest = (clock.replace("T", " ")[:16] for clock in clocks)
        text = f"The worksheet shows a hand-in of {newest}, and this one is of {graded}."
        return [Hold("newer", text, about)]
    return []


def ownership_holds(ledger: Ledger, student: str, work: str) -> list[Hold]:
    owners, own = ledger.owners, ledger.hand_ins.get(student)
    if work in owners.matches or student not in owners.seats:
        return []
    row, group = ledger.standings.get(student), owners.group_of(student)
    if row and row.group not in ("", group):
        text = f"This is the work of {group}, but they are now in {row.group}. Import again."
        return [Hold("group", text, (student, work, row.group))]
    rivals = set(owners.seats[student].rivals) & ledger.hand_ins.keys()
    if own and own.source == BY_HAND:
        rivals.add(student)
    digest = ledger.hand_ins[work].digest if work in ledger.hand_ins else ""
    others = sorted(rival for rival in rivals if ledger.hand_ins[rival].digest != digest)
    text = f"This is the work in submitted/{work}, but that of {', '.join(others)} differs."
    return [Hold("group", text, (student, work, digest, *others))] * bool(others)


def cell_holds(ledger: Ledger, student: str, share: float | None) -> list[Hold]:
    """Where the student's cell in the sheet is not ours to fill. `share` is of the maximum."""
    standing = ledger.standings.get(student) or Standing()
    if standing.locked:
        return [Hold("locked", "The grade is locked, or the lesson is not assigned.", (student,))]
    if standing.was_cleared:
        return [
            Hold("changed", "Their grade was cleared in the LMS.", (student, standing.cell_since))
        ]
    ours = list(ledger.sent.get(student, []))
    if share is not None:
        ours.append(two_decimals(share * (standing.maximum or ledger.max_score)))
    if not is_grade(standing.cell) or any(is_same_grade(standing.cell, cell) for cell in ours):
        return []
    out_of = f" of {standing.maximum:g}" if standing.maximum else ""
    text = f"The LMS has {standing.cell}{out_of}, which no export wrote."
    return [Hold("changed", text, (student, standing.cell_since))]
