"""One student's record in one lesson, in words: their points, and every change to them."""

from datetime import datetime, timedelta

from ..database.snapshot import Snapshot
from ..lms.detect import lms_named
from ..records import FROM_FOLDER, REASSIGNED, Attempt, Change, Decision
from ..text import counted, two_decimals
from ..times import in_utc, show_clock, show_time
from .choices import better_earlier_attempt, explain_holds
from .final import FinalGrade
from .in_force import chosen_attempt
from .listing import choice_lines, remark_on

Event = tuple[str, str]  # a stored time, and what happened


def describe_student(snapshot: Snapshot, grade: FinalGrade, changes: list[Change]) -> list[str]:
    """Return the lines that answer a request for a regrade."""
    lines = [f"{grade.label}: {grade}. {remark_on(grade)}".strip()]
    if grade.is_withdrawn:
        lines.append("They are withdrawn, and so are in no export or report.")
    if attempt := snapshot.timeline.attempt_of(grade.student):
        facts = [
            f"Attempt {attempt.number} in submitted/{grade.submission}",
            attempt.group,
            attempt.status,
        ]
        chosen = chosen_attempt(snapshot.timeline.decisions_on(grade.student), attempt.number)
        if chosen != attempt.number:
            facts.append(f"but the time of attempt {chosen} counts")
        if grade.lateness.days is None and not grade.lateness.is_marked_late:
            facts.append("lateness unknown")
        else:
            facts.append(str(grade.lateness))
        lines.append(", ".join(filter(None, facts)))
    if grade.scores.cells:
        lines += ["Points:", *_point_lines(snapshot, grade)]
    for explanation in explain_holds(snapshot, grade):
        lines.append(f"Held ({explanation.reason}): {explanation.text}")
        lines += choice_lines(explanation.choices)
    if choice := better_earlier_attempt(snapshot, grade):
        lines += ["An earlier attempt may be better:", *choice_lines([choice])]
    if events := _events(snapshot, grade, changes):
        zone = snapshot.timeline.policy.zone
        lines.append("History:")
        lines += [f"  {_when(time, zone)}: {what}" for time, what in sorted(events)]
    return lines


def _point_lines(snapshot: Snapshot, grade: FinalGrade) -> list[str]:
    lines = []
    for cell, points in grade.scores.cells.items():
        maximum = snapshot.lesson.maxima[cell]
        text = "not marked" if points is None else f"{two_decimals(points)} of {maximum:g}"
        score = snapshot.entries[grade.submission].scores.get(cell)
        if cell in grade.scores.manual:
            text += ", by hand"
            if score and score.auto is not None:
                text += f" (the autograder gave {two_decimals(score.auto)})"
        if score and score.extra:
            text += f", with {two_decimals(score.extra)} extra credit"
        lines.append(f"  {cell.removesuffix('-check')}: {text}")
    if grade.total is not None:
        lines.append(f"  In place of their sum: {two_decimals(grade.total)}")
    if grade.penalty:
        share = two_decimals(100 * grade.lateness.share_lost)
        lines.append(f"  Late: {share}% off, which is {two_decimals(grade.penalty_as_shown)}")
    return lines


def _events(snapshot: Snapshot, grade: FinalGrade, changes: list[Change]) -> list[Event]:
    """Return a student's attempts, the decisions on them and the other changes, in words."""
    timeline, zone = snapshot.timeline, snapshot.timeline.policy.zone
    events = [
        (attempt.recorded, _describe_attempt(attempt, zone))
        for attempt in timeline.attempts.get(grade.submission, [])
    ]
    for decision in timeline.decisions:
        if grade.student in timeline.subjects_of(decision):
            text = f"{describe_decision(decision, zone)} [{decision.source or 'mlp-course'}]"
            if decision.note:
                text += f" Note: {decision.note}"
            if decision.undone:
                text += f" (undone {_when(decision.undone, zone)})"
            events.append((decision.made, text))
    for change in changes:
        if change.subject in ("", grade.student, grade.submission):
            text = f"{_describe_change(change, zone)} [{change.source}]"
            if note := change.data.get("note"):
                text += f" Note: {note}"
            events.append((change.time, text))
    return events


def _when(time: str, zone: str) -> str:
    return show_time(datetime.fromisoformat(time), zone)


def _describe_attempt(attempt: Attempt, zone: str) -> str:
    if attempt.source == REASSIGNED:
        return "the files proved to be someone else's [import]"
    text = f"attempt {attempt.number} came in"
    if moment := in_utc(attempt.time, attempt.zone):
        text += f", dated {show_time(moment, zone)}"
    elif attempt.time:
        text += f", dated {show_clock(attempt.time)}"
    if attempt.source == FROM_FOLDER:
        return f"{text} [found in submitted/]"
    return f"{text} [import from {lms_named(attempt.source).title}]"


def describe_decision(decision: Decision, zone: str) -> str:
    """Say what a decision was, as in "a total of 12 of 20"."""
    if decision.kind == "time":
        return f"handed in {_when(decision.value, zone)}"
    if decision.kind == "extension":
        return f"extended until {_when(decision.value, zone)}"
    points = f"{two_decimals(decision.points)} of {decision.maximum:g}"
    return {
        "accept": f"accepted ({decision.reason})",
        "total": f"a total of {points}",
        "excuse": "excused",
        "keep": f"kept the LMS's {points}",
        "attempt": f"kept attempt {decision.value}, which earned {points}",
        "move": f"counted the work in submitted/{decision.value}, their new group's",
        "match": f"matched {decision.student} to {decision.value}",
    }[decision.kind]


def _describe_change(change: Change, zone: str) -> str:
    data = change.data
    match change.kind:
        case "autograde" | "mark" | "comment":
            return _describe_grading(change)
        case "timestamp" | "extension" | "deadline" | "slip days":
            return _describe_timing(change, zone)
        case "export":
            return f"{data['cell']} written in the LMS's sheet"
        case "upload":
            return f"{data['cell']} sent to the LMS, and read back"
        case "withdraw":
            return "withdrawn"
        case "readmit":
            return "no longer withdrawn"


def _describe_grading(change: Change) -> str:
    """Describe a change of the kind "autograde", "mark" or "comment"."""
    data = change.data
    if change.kind == "comment":
        return f'comment on {data["cell"]}: "{data["text"]}"'
    if change.kind == "mark":
        mark = "has no manual mark" if data["points"] is None else f"marked {data['points']:g}"
        extra = f", with {data['extra']:g} extra credit" if data["extra"] else ""
        return f"{data['cell'].removesuffix('-check')} {mark}{extra}"
    if data["scores"] is None:
        return "could not be graded"
    scores = [
        f"{cell.removesuffix('-check')} {two_decimals(points)}"
        for cell, points in data["scores"].items()
        if points is not None
    ]
    return f"autograded: {', '.join(scores)}"


def _describe_timing(change: Change, zone: str) -> str:
    """Describe a change of the kind "timestamp", "extension", "slip days" or "deadline"."""
    data = change.data
    if change.kind == "timestamp":
        return f'the time became "{data["text"]}"'
    if change.kind == "extension":
        return f"nbgrader's extension became {timedelta(seconds=data['seconds'] or 0)}"
    if change.kind == "slip days":
        return f"{counted(data['days'], 'slip day')} for the term"
    if not data["due"]:
        return "no longer has a deadline"
    return (
        f"due {_when(data['due'], zone)}, with {data['grace']:g} minutes of grace, at "
        f"{data['per_day']:g}% a day up to {data['cap']:g}%"
    )
