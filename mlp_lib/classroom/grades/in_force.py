"""Work out which of a student's decisions are in force, when they are taken together."""

from ..database.snapshot import Timeline
from ..lms.sheet import EXCUSED
from ..records import SETS_THE_TOTAL, Decision
from ..text import fold


def latest_total(decisions: list[Decision]) -> Decision | None:
    """Return the last decision that set a total, kept the LMS's grade or chose an attempt."""
    return next((one for one in reversed(decisions) if one.kind in SETS_THE_TOTAL), None)


def chosen_attempt(decisions: list[Decision], latest: int) -> int:
    """Return the number of the attempt whose time counts, given that of the latest one.

    A total by hand keeps the time of the attempt that counted when it was given.
    """
    total = latest_total(decisions)
    number = total.attempt if total and total.kind == "total" and total.attempt else latest
    for decision in reversed(decisions):
        if decision.kind == "attempt":
            still_applies = decision is total or decision.attempt == number
            return int(decision.value) if still_applies else number
    return number


def settled_ids(decisions: list[Decision], total: Decision | None) -> set[str]:
    """Return the ids of the settled holds. A total settles its own only while it counts."""
    settled = {hold for one in decisions if one.kind == "accept" for hold in one.settles}
    return settled.union(total.settles) if total else settled


def is_excused(timeline: Timeline, student: str, decisions: list[Decision]) -> bool:
    """Whether a student is excused, in the LMS or here. A later total ends an excuse here."""
    cell = fold(timeline.status_of(student).grade)
    if cell in EXCUSED and cell not in map(fold, timeline.sent_to(student)):
        return True
    kinds = [one.kind for one in decisions if one.kind in ("excuse", *SETS_THE_TOTAL)]
    return kinds[-1:] == ["excuse"]
