"""Set and show due dates, late policies and extensions. The due date is the gradebook's."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...plumbing.errors import CourseError
from ..lms.text import fold
from ..record.books import Books
from ..record.facts import BY_HAND, Decision, now
from ..record.ledger import Ledger
from ..record.stamps import write_stamp
from ..record.store import TERM
from .lateness import Calendar
from .publishing import publish, publish_from


def check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CourseError(
            f"{name} is not a time zone. Write it like Europe/Oslo, or UTC."
        ) from None


def parse_typed(text: str, zone: str) -> datetime:
    """In UTC. An offset in the text wins over the zone."""
    try:
        if not re.match(r"\s*2\d{3}-\d\d-\d\d[ T]\d\d:\d\d", text):
            raise ValueError(text)
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise CourseError(
            f'"{text}" is not a date and time. Write it like "2027-03-01 23:59".'
        ) from None
    if moment.tzinfo is None:
        if not zone:
            raise CourseError(f"Say which zone {text} is in, such as --zone Europe/Oslo.")
        check_zone(zone)
        moment = moment.replace(tzinfo=ZoneInfo(zone))
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise CourseError(
                f"The clocks change at {text} in {zone}. Add an offset, such as +01:00."
            )
    return moment.astimezone(UTC)


def local(moment: datetime, zone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(zone or 'UTC')):%Y-%m-%d %H:%M} {zone or 'UTC'}"


def set_policy(books: Books, lesson: str, due: str | None, **changes: Any) -> list[str]:
    """`changes` are fields of Policy. What is not given stays. Returns remarks."""
    ledger = Ledger(books, lesson)
    earlier, policy = ledger.policy, replace(ledger.policy, **changes)
    if not (due or ledger.due):
        raise CourseError(f"{lesson} has no deadline yet. Add --due and --zone.")
    if not due and earlier.zone not in ("", policy.zone):
        raise CourseError("With a new --zone, give --due again, as a time in that zone.")
    if policy.zone:
        check_zone(policy.zone)
    moment = parse_typed(due, policy.zone) if due else ledger.due
    assert moment
    publish(ledger)  # which records any extension that nbgrader granted on the earlier date
    ledger.notebook.assignment.duedate = moment.replace(tzinfo=None)
    books.gradebook.db.commit()
    books.store.policies.put(TERM, {lesson: policy})
    notes = _follow_zone(ledger, policy.zone, moment)
    publish_from(books, lesson)
    return notes


def _follow_zone(ledger: Ledger, zone: str, due: datetime) -> list[str]:
    """Recorded times stay, unless their zone was unknown, or was this one's and a slip."""
    earlier = ledger.lms.zone
    count = earlier and sum(h.source != BY_HAND for h in ledger.hand_ins.values() if h.time)
    if not zone or zone == earlier or ledger.lms.zone_was_given:
        return []
    was = local(ledger.due, ledger.policy.zone) if ledger.due else ""
    if not count or was[:16] == local(due, zone)[:16]:
        set_lms_zone(ledger, zone, was_given=False, in_place_of=earlier)
        return [f"The LMS's times are now read in {zone}, not {earlier}."] * bool(count)
    return [f"The LMS's times stay as they were read, in {earlier}. `import --zone` changes that."]


def set_lms_zone(ledger: Ledger, zone: str, was_given: bool, in_place_of: str = "") -> None:
    """For later imports, and for the hand-ins that have no zone, or the one that it replaces."""
    changed = {}
    for work, hand_in in ledger.hand_ins.items():
        if hand_in.source != BY_HAND and hand_in.zone in ("", in_place_of):
            hand_in = replace(hand_in, zone=zone)
            changed[work] = write_stamp(hand_in, ledger.folder(work))
    ledger.lms = replace(ledger.lms, zone=zone, zone_was_given=was_given)
    with ledger.store.transaction():
        ledger.add_hand_ins(changed.values())
        ledger.store.lms.put(TERM, {ledger.lesson: ledger.lms})


def set_extension(
    books: Books, lesson: str, name: str, until: str | None, zone: str | None
) -> bool:
    """`until` is None to withdraw one. Returns whether anyone goes by this name yet."""
    ledger = Ledger(books, lesson)
    if ledger.due is None:
        raise CourseError(f"{lesson} has no deadline yet. Set one with `mlp-course late`.")
    students, group, made = ledger.owners.find(name), ledger.owners.group_called(name), now()
    if until is None:
        on = [one for s in students for one in ledger.owners.decisions_on(s)]
        on += [one for one in ledger.all_decisions if fold(one.student) == fold(name)]
        changes = [
            replace(one, undone=made) for one in on if one.kind == "extension" and not one.undone
        ]
        if not changes:
            raise CourseError(f"{name} has no extension from `mlp-course extend`.")
    elif (moment := parse_typed(until, zone or ledger.policy.zone or "UTC")) > ledger.due:
        whom = [group] if group else students or [name]
        until = moment.isoformat()
        changes = [
            Decision(who, "extension", made, until, is_for_group=bool(group)) for who in whom
        ]
    else:
        raise CourseError(f"{until} is no later than the deadline of {lesson}.")
    ledger.remember(books.store.decisions, {one.key: one for one in changes})
    publish_from(books, lesson)
    return bool(students)


def describe(books: Books, lesson: str) -> str:
    ledger = Ledger(books, lesson)
    due, policy, calendar = ledger.due, ledger.policy, Calendar(ledger)
    if due is None:
        return f"{lesson} has no deadline, and no late policy."
    grace = f"{policy.grace_minutes:g} minutes of grace"
    lines = [f"{lesson} is due {local(due, policy.zone)}, with {grace}."]
    cost = (
        f"Each started day costs {policy.per_day:g}% of the points earned, up to {policy.cap:g}%."
    )
    lines.append(cost if policy.per_day else "It has no late policy: --per-day sets one.")
    if policy.per_day and calendar.allowance:
        lines.append(
            f"Slip days are spent first. Each student has {calendar.allowance} for the term."
        )
    deadlines = {student: calendar.deadline(student) for student in ledger.owners.students}
    for one in ledger.all_decisions:
        if one.kind == "extension" and not one.undone and not ledger.owners.find(one.student):
            deadlines[one.student] = datetime.fromisoformat(one.value)
    for who, until in deadlines.items():
        if until != due:
            lines.append(
                f"  {who}: until {local(until, policy.zone)}" if until else f"  {who}: no deadline"
            )
    return "\n".join(lines)
