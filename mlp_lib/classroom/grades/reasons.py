"""The reasons for a hold, as `--reason` names them, and the wording of each hold."""

from ...grading.hold import GRADER_WORDING, Hold
from ..records import Decision

# Each reason, with the heading under which its students are listed.
HEADINGS = {
    "flagged": "could not be graded",
    "refused": "the latest submission is not in",
    "grader": "the score may be too low",
    "mark": "a manual mark was given to older work",
    "markers": "a mark waits for your choice",
    "points": "a manual mark does not fit the maximum",
    "status": "the LMS's status is in words that are not known",
    "draft": "the work was never submitted",
    "reopened": "the attempt was reopened",
    "removed": "the submission was removed",
    "newer": "the LMS has newer work",
    "group": "another submission could be theirs",
    "blind": "a decision by name could be meant for them",
    "late": "late, at a cost that is not known",
    "time": "the time or the deadline is in doubt",
    "penalty": "the LMS's late policy would go by another time",
    "slip": "their slip days are not known",
    "changed": "the grade was changed in the LMS",
    "missing": "the LMS has a 0, which it may have given by itself",
    "comment": "the LMS may have a comment that cannot be read",
    "locked": "the LMS takes no grade for them until that is changed there",
}
NOT_HANDED_IN = ("draft", "reopened", "removed")
ABOUT_LATENESS = ("late", "time", "penalty", "slip")  # a total by hand does not settle these
ABOUT_THE_LMS_GRADE = ("changed", "missing")  # accepting these overwrites what the LMS has
# The reasons that concern one student alone. Every other one holds a whole group.
ABOUT_ONE_STUDENT = (*ABOUT_LATENESS, *ABOUT_THE_LMS_GRADE, "comment", "locked")

# Each code's reason and wording.
CODES = {
    **{code: ("grader", wording) for code, wording in GRADER_WORDING.items()},
    "flagged": ("flagged", "{why}"),
    "import-interrupted": ("refused", "An import stopped while it moved their files."),
    "over-limit": ("refused", "It is over {most_files:,} files or {megabytes} MB."),
    "file-refused": ("refused", "{file} was refused: {why}."),
    "file-unreadable": ("refused", "{file} cannot be read: {why}."),
    "not-written": ("refused", "It could not be written ({why})."),
    "mark-on-older-answer": ("mark", "{cell} has {points:g} by hand, given to an earlier answer."),
    "extra-on-older-answer": ("mark", "{cell} has extra credit, given to an earlier answer."),
    "total-on-older-work": (
        "mark",
        "The total of {points:g} of {out_of:g} was given before this work came in, or was known "
        "to be theirs.",
    ),
    "marks-differ": ("markers", "{cell} has a mark from {markers}, which waits for a decision."),
    "items-differ": (
        "markers",
        "{cell} has a rubric item with other points from {markers}, which waits for a decision.",
    ),
    "mark-of-other-maximum": (
        "points",
        "{cell} has {points:g} of {out_of:g} by hand, and is now worth {maximum:g}.",
    ),
    "mark-above-maximum": ("points", "{cell} has {points:g} by hand, but is worth {maximum:g}."),
    "total-of-other-maximum": (
        "points",
        "The total of {points:g} of {out_of:g} by hand was given before the lesson came to be "
        "worth {maximum:g}.",
    ),
    "total-of-outdated-attempt": (
        "points",
        "Attempt {attempt} counts, but cannot be scored for the lesson as it is now. It had "
        "{points:g} when it was chosen.",
    ),
    "status-unknown": ("status", 'The worksheet says "{wording}", which could mean a draft.'),
    "draft": ("draft", 'The worksheet says "{status}".'),
    "reopened": (
        "reopened",
        'The worksheet says "{status}". That hides their earlier attempts, so look in the LMS for '
        "work or a grade from after your last download.",
    ),
    "removed": (
        "removed",
        "The worksheet shows no submission: it was removed, or the worksheet is the older.",
    ),
    "not-imported": ("newer", "The worksheet shows a submission, which no download held."),
    "newer-attempt": (
        "newer",
        "The worksheet shows an attempt of {newest}, and this one is of {graded}. If importing "
        "a fresh download neither takes nor lists their files, they submitted the same files "
        "again.",
    ),
    "web-draft": ("draft", "{lms} shows it as a draft."),
    "web-reopened": ("reopened", "{lms} has reopened it, and nothing new is handed in yet."),
    "web-removed": ("removed", "{lms} shows no submission."),
    "web-newer": (
        "newer",
        "{lms} has work of theirs that is not imported. If importing again does not take it, it "
        "has no notebook of this lesson.",
    ),
    "changed-group": ("group", "This is the work of {old_group}, but they are now in {group}."),
    "joined-later": ("group", "They came into this group after its work was handed in."),
    "moved-by-file": (
        "group",
        "A file of groups gave them their new group's work, but they handed in with {old_group}.",
    ),
    "decided-by-name": (
        "blind",
        "An excuse, total or extension was given here to {names}, who could be any participant. "
        "Import again once names are shown. Or give it in the LMS, and take it back here: with "
        "`score --undo`, or for an extension with `extend --cancel`.",
    ),
    "group-differs": (
        "group",
        "This is the work in submitted/{submission}, but that of {others} differs.",
    ),
    "late-without-time": ("late", "The LMS marks it late, and gives no time."),
    "late-without-policy": (
        "late",
        "It is late. nbgrader took points off for that before init, but its rule is not known "
        "here. Set one with `mlp-course late {lesson} --per-day PERCENT`.",
    ),
    "timestamp-unreadable": (
        "time",
        'timestamp.txt says "{timestamp}", which is not clearly a date and time.',
    ),
    "time-unreadable": (
        "time",
        "The time that the LMS gives cannot be read, or could be of either month.",
    ),
    "time-reused": (
        "time",
        "The files changed, but the worksheet's time did not. Export into a fresh worksheet, or "
        "accept if it is one.",
    ),
    "time-without-zone": (
        "time",
        "Its time has no zone. Name one with `mlp-course late {lesson} --zone ZONE`.",
    ),
    "extension-unreadable": (
        "time",
        "They may have an extension or an override, whose date cannot be read.",
    ),
    "extension-gone": (
        "time",
        "An earlier worksheet gave them until {until}, and the latest does not.",
    ),
    "extension-ambiguous": (
        "time",
        'An extension was given to "{name}", which fits several students.',
    ),
    "lms-penalty-differs": (
        "penalty",
        "The work that counts is {ours}, but the late policy of {lms} takes them to be {theirs}. "
        "Set their status there (None, or Late with the days), and upload again.",
    ),
    "slip-days-unknown": (
        "slip",
        "No lasting id ties this work to their other lessons. Import with a named roster, or "
        "again once blind marking has ended.",
    ),
    "slip-days-in-doubt": (
        "slip",
        "They may have spent these slip days on {lessons}, where late work has no known student "
        "or time yet. Settle that first.",
    ),
    "grade-cleared": (
        "changed",
        "Their grade was cleared in the LMS, or a new attempt's grading was saved with no grade.",
    ),
    "grade-changed": (
        "changed",
        "The LMS has {grade}, which no export wrote, or which was put back or kept earlier.",
    ),
    "automatic-zero": (
        "missing",
        "{lms} has a 0, which no export wrote. Its policy for missing work gives an automatic 0 "
        "to work that is not in by the deadline.",
    ),
    "feedback-hidden": (
        "comment",
        "Someone has saved their grading or reverted their work to a draft in {lms}, which shows "
        "no comment or file until the grade is released. Saving a new grade could change those.",
    ),
    "locked": (
        "locked",
        "The grade is locked or overridden in the LMS, or the lesson is not assigned to them.",
    ),
}


def reason_of(hold: Hold) -> str:
    """Return the reason that a hold is listed under, such as "late"."""
    return CODES[hold.code][0]


def reasons_of(decision: Decision) -> set[str]:
    """Return the reason that a decision was made for, and those of the holds that it settles."""
    return {decision.reason, *(CODES[Hold.code_in(one)][0] for one in decision.settles)}


def describe_hold(hold: Hold) -> str:
    """Say in a sentence or two what a hold is about."""
    return hold.worded(CODES[hold.code][1])


def by_reason(holds: list[Hold]) -> dict[str, list[Hold]]:
    """Group holds by their reason, in the order of HEADINGS. One decision settles one group."""
    if not holds:
        return {}
    groups = {reason: [hold for hold in holds if reason_of(hold) == reason] for reason in HEADINGS}
    return {reason: group for reason, group in groups.items() if group}
