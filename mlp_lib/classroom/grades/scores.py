"""Work out each cell's points, from the automatic score, any manual mark and extra credit."""

from dataclasses import dataclass, field

from ...grading.hold import Hold
from ..database.snapshot import Snapshot
from ..records import Edit, Mark


@dataclass(frozen=True)
class Scores:
    """A submission's points for each cell, and the holds on them."""

    cells: dict[str, float | None] = field(default_factory=dict)  # None until a person grades it
    manual: dict[str, float] = field(default_factory=dict)  # as the gradebook should show them
    holds: list[Hold] = field(default_factory=list)  # each is about one cell

    @property
    def unmarked(self) -> list[str]:
        """The cells that a person has yet to grade."""
        return [cell for cell, points in self.cells.items() if points is None]

    @property
    def held_cells(self) -> set[str]:
        return {hold.about["cell"] for hold in self.holds}

    def is_mark_in_doubt(self, cell: str) -> bool:
        """Whether a cell's own mark is held, as against the points of a rubric item in it."""
        return any(h.about["cell"] == cell and h.code != "items-differ" for h in self.holds)


def is_full_credit(points: float, maximum: float) -> bool:
    """Whether these points are exactly the maximum, and that is more than 0."""
    return points == maximum > 0


def scores_of(snapshot: Snapshot, submission: str, settled: set[str]) -> Scores:
    """Return a submission's points for each cell. `settled` holds the ids of accepted holds."""
    entry = snapshot.entries.get(submission)
    if entry is None:
        return Scores()
    cells, manual, all_holds = {}, {}, []
    for cell, maximum in snapshot.lesson.maxima.items():
        mark = snapshot.mark_on(submission, cell)
        holds = [hold for hold in _cell_holds(snapshot, submission, cell) if hold.id not in settled]
        all_holds += holds
        points = entry.scores[cell].auto if cell in entry.scores else None
        if mark and mark.points is not None:
            if is_full_credit(mark.points, mark.maximum):
                points = maximum
            elif holds:
                points = mark.points
            else:
                points = min(mark.points, maximum)
            manual[cell] = points
        if mark and mark.extra and points is not None:
            points += mark.extra
        cells[cell] = points
    return Scores(cells, manual, all_holds)


def _cell_holds(snapshot: Snapshot, submission: str, cell: str) -> list[Hold]:
    edits, mark = snapshot.edits, snapshot.mark_on(submission, cell)
    holds = []
    if conflicts := edits.of_answer(cell, submission).conflicts:
        holds.append(_conflict_hold("marks-differ", submission, cell, conflicts))
    if mark:
        holds += _mark_holds(snapshot, submission, cell, mark)
    if conflicts := item_conflicts(snapshot, submission, cell):
        holds.append(_conflict_hold("items-differ", submission, cell, conflicts))
    return holds


def item_conflicts(snapshot: Snapshot, submission: str, cell: str) -> list[Edit]:
    """Return the waiting edits that would give other points to an item ticked in this answer."""
    edits = snapshot.edits
    edit = edits.edit_behind_mark(snapshot.mark_on(submission, cell), cell, submission)
    if edit is None:
        return []
    return [
        conflict
        for item in edit.ticks
        for conflict in edits.of_item(cell, item).conflicts
        if conflict.points != edits.points_of(cell, [item])
    ]


def _conflict_hold(code: str, submission: str, cell: str, conflicts: list[Edit]) -> Hold:
    about = {"submission": submission, "cell": cell, "edits": [edit.id for edit in conflicts]}
    return Hold(code, about, {"markers": " and ".join(sorted({edit.by for edit in conflicts}))})


def _mark_holds(snapshot: Snapshot, submission: str, cell: str, mark: Mark) -> list[Hold]:
    """Return the holds on a mark that was given to another answer, or does not fit the maximum."""
    result, maximum = snapshot.result_of(submission), snapshot.lesson.maxima[cell]
    about = {"submission": submission, "cell": cell, "points": mark.points}
    holds = []
    if not mark.is_for(result, cell):
        code = "extra-on-older-answer" if mark.points is None else "mark-on-older-answer"
        answers = {"marked": mark.answer, "answer": result.answers.get(cell) or result.digest}
        holds.append(Hold(code, about | answers))
    if mark.points is not None and not is_full_credit(mark.points, mark.maximum):
        if mark.maximum != maximum:
            maxima = {"out_of": mark.maximum, "maximum": maximum}
            holds.append(Hold("mark-of-other-maximum", about | maxima))
        elif mark.points > maximum:
            holds.append(Hold("mark-above-maximum", about | {"maximum": maximum}))
    return holds


@dataclass(frozen=True)
class EarlierAttempt:
    """What an attempt that has been replaced would earn."""

    points: float  # of the cells that have a score
    unmarked: list[str]
    shared: list[str]  # the cells whose answer is the same in the latest attempt


def earlier_attempts(
    snapshot: Snapshot, submission: str, latest: Scores
) -> dict[int, EarlierAttempt]:
    """Return a submission's earlier attempts by number, if the lesson's points are still the same.

    An answer that has not changed counts as it does now, since it may have been marked since.
    """
    timeline, answers = snapshot.timeline, snapshot.result_of(submission).answers
    attempts = {}
    for earlier in snapshot.earlier_scores.get(submission, []):
        if earlier.maxima != snapshot.lesson.maxima:
            continue
        same = [cell for cell, digest in earlier.answers.items() if answers.get(cell) == digest]
        shared = [cell for cell in same if cell in latest.cells]
        cells = earlier.cells | {cell: latest.cells[cell] for cell in shared}
        unmarked = [cell for cell, points in cells.items() if points is None]
        attempts[earlier.attempt] = EarlierAttempt(
            sum(filter(None, cells.values())), unmarked, shared
        )
    for attempt in timeline.earlier_attempts_of(submission):
        has_same_files = attempt.digest == timeline.latest_attempts[submission].digest
        if has_same_files and latest.cells and timeline.was_handed_in(attempt):
            points = sum(filter(None, latest.cells.values()))
            attempts[attempt.number] = EarlierAttempt(points, latest.unmarked, list(latest.cells))
    return attempts
