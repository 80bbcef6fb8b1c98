"""Grades in words: the note beside each, and the lists of who needs a decision."""

from collections import Counter, defaultdict
from datetime import datetime

from ..database.snapshot import Snapshot
from ..text import counted
from ..times import show_time
from .choices import TIME, Choice, Explanation, better_earlier_attempt, command, explain_holds
from .deciding import can_accept, has_total_on_older_work, lms_points
from .final import FinalGrade
from .reasons import ABOUT_THE_LMS_GRADE, HEADINGS, by_reason, describe_hold

REMARKS_ON_TOTALS = {
    "total": "A total by hand.",
    "keep": "The LMS's grade was kept.",
    "attempt": "An earlier attempt counts.",
}


def remark_on(grade: FinalGrade) -> str:
    """Say where a grade comes from, or what it waits for besides its holds."""
    if grade.total_kind:
        return REMARKS_ON_TOTALS[grade.total_kind]
    if grade.needs_its_folder:
        return "It needs grading, but is not in submitted/. Put its folder back, or give a total."
    if grade.state == "not autograded":
        return "It is new, or it or the lesson has changed. Run nbgrader autograde."
    if grade.state == "absent":
        return " ".join(map(describe_hold, grade.holds))
    if grade.has_points and grade.scores.unmarked:
        return f"Grade {', '.join(grade.scores.unmarked)} with `mlp-course mark`, or in Formgrader."
    return ""


def note_on(snapshot: Snapshot, grade: FinalGrade) -> str:
    """Return all there is to say about a grade on one line, with the ways to settle its holds."""
    return " || ".join(filter(None, [remark_on(grade), *map(str, explain_holds(snapshot, grade))]))


def decisions_needed(snapshot: Snapshot, grades: list[FinalGrade]) -> list[str]:
    """List who is held, and whose new work may call for a decision, with the commands for each."""
    return [
        *held_lines(snapshot, grades),
        *replaced_attempt_lines(snapshot, grades),
        *excused_with_work_lines(snapshot, grades),
    ]


def held_lines(snapshot: Snapshot, grades: list[FinalGrade]) -> list[str]:
    """List the held students under each reason."""
    held: dict[str, list[tuple[FinalGrade, Explanation]]] = defaultdict(list)
    for grade in grades:
        for explanation in explain_holds(snapshot, grade):
            held[explanation.reason].append((grade, explanation))
    lines = []
    for reason, heading in HEADINGS.items():
        if reason not in held:
            continue
        lines.append(f"Held ({reason}): {heading}.")
        for grade, explanation in held[reason]:
            lines.append(f"  {grade.label}: {explanation.text}")
            lines += choice_lines(explanation.choices)
        lines += _commands_for_all(snapshot, reason, [grade for grade, _ in held[reason]])
    return lines


def choice_lines(choices: list[Choice]) -> list[str]:
    """Return two indented lines for each choice: what it does, and its command."""
    lines = []
    for choice in choices:
        lines += [f"    {choice.action}: {choice.outcome}", f"      {choice.command}"]
    return lines


def _commands_for_all(snapshot: Snapshot, reason: str, grades: list[FinalGrade]) -> list[str]:
    """Return the commands that would settle a reason for more than one student."""
    counts = {}
    if reason in ABOUT_THE_LMS_GRADE:
        counts["--keep"] = sum(lms_points(snapshot, g.student) is not None for g in grades)
    if reason != "status":
        counts["--accept"] = sum(
            can_accept(grade, reason) and not has_total_on_older_work(grade) for grade in grades
        )
    lines = []
    for option, count in counts.items():
        if count > 1:
            who = f"All {count}" if count == len(grades) else f"For {count} of them"
            words = "score", snapshot.lesson.name, "--all", option, "--reason", reason
            lines.append(f"  {who}: {command(*words)}")
    return lines


def replaced_attempt_lines(snapshot: Snapshot, grades: list[FinalGrade]) -> list[str]:
    """List the students whose late attempt earns less than the one that it replaced."""
    lines = []
    for grade in grades:
        if choice := better_earlier_attempt(snapshot, grade):
            lines.append(f"  {grade.label}: now {grade}.")
            lines += choice_lines([choice])
    if lines:
        lines.insert(
            0,
            "A late attempt replaced one that may be better. It counts, unless you choose:",
        )
    return lines


def excused_with_work_lines(snapshot: Snapshot, grades: list[FinalGrade]) -> list[str]:
    """List the students who have handed in since they were excused."""
    lines = []
    for grade in grades:
        attempt = snapshot.timeline.attempt_of(grade.student) if grade.state == "excused" else None
        excuses = [d for d in snapshot.timeline.decisions_on(grade.student) if d.kind == "excuse"]
        if attempt and excuses and excuses[-1].attempt != attempt.number:
            lines.append(
                f"  {grade.label}: {command('score', grade.lesson, grade.student, '--undo')}"
            )
    if lines:
        heading = "Excused before their work came in, or was known to be theirs. To grade it:"
        lines.insert(0, heading)
    return lines


def unknown_lateness_lines(grades: list[FinalGrade]) -> list[str]:
    """List the final grades that have no late penalty only because the work has no time."""
    lines = []
    for grade in grades:
        if grade.lateness.days is None and grade.score is not None:
            give_time = command("score", grade.lesson, grade.student, "--handed-in", TIME)
            lines.append(f"  {grade.label}: {give_time}")
    if lines:
        lines.insert(0, "No penalty, since their lateness is not known. To give a time:")
    return lines


def held_summary(lesson: str, grades: list[FinalGrade]) -> str:
    """Say in one line how many are still held."""
    held = [grade for grade in grades if grade.open_holds]
    if not held:
        return "Nobody is held."
    reasons = Counter(reason for grade in held for reason in by_reason(grade.open_holds))
    counts = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
    students = counted(len(held), "student")
    return f"Still held: {students} ({counts}). To list them: {command('score', lesson)}"


def unmatched_extension_lines(snapshot: Snapshot) -> list[str]:
    """Warn of each extension that applies to nobody."""
    placeholders, statuses = snapshot.roster.placeholders, snapshot.timeline.lms_statuses
    is_blind = bool(statuses) and all(
        student in placeholders and status.participant for student, status in statuses.items()
    )
    lines = []
    for name in dict.fromkeys(one.student for one in snapshot.timeline.unmatched_extensions):
        fits = "several students" if snapshot.roster.could_be(name) else "no student"
        if fits == "no student" and is_blind:
            lines.append(f'The extension for "{name}" can count only once names are shown.')
            continue
        cancel = command("extend", snapshot.lesson.name, name, "--cancel")
        lines.append(
            f'The extension for "{name}" fits {fits}. Give it again by id, and run: {cancel}'
        )
    return lines


def open_deadline_lines(snapshot: Snapshot, grades: list[FinalGrade], today: datetime) -> list[str]:
    """Warn if a page would show the rubric, and so the answer, while others can still hand in."""
    lesson, zone = snapshot.lesson, snapshot.timeline.policy.zone
    if not lesson.due or not any(map(snapshot.edits.required_items, lesson.written_questions)):
        return []
    lines = []
    if lesson.due > today:
        lines.append(f"  the whole class: until {show_time(lesson.due, zone)}")
    for grade in grades:
        deadline = grade.lateness.deadline
        if deadline and deadline > max(today, lesson.due) and grade.state != "excused":
            lines.append(f"  {grade.label}: until {show_time(deadline, zone)}")
    if lines:
        lines.insert(
            0,
            "Warning: this shows the rubric, which states the answer. These can still hand in, by "
            "their deadline or extension, so consider waiting:",
        )
    return lines
