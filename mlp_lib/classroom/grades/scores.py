"""What each cell of a work counts for, once manual marks are weighed."""

from dataclasses import dataclass, field

from ..record.edits import Edits
from ..record.facts import Edit, Mark, Status
from ..record.ledger import Ledger
from ..record.marks import is_for
from .holds import Hold


@dataclass
class Scores:
    cells: dict[str, float | None] = field(default_factory=dict)  # None until a person grades it
    manual: dict[str, float] = field(default_factory=dict)  # as the gradebook should show them
    holds: list[Hold] = field(default_factory=list)
    held_cells: set[str] = field(default_factory=set)
    doubted: set[str] = field(default_factory=set)  # those where it is the mark itself

    @property
    def waiting(self) -> list[str]:
        return [cell for cell, points in self.cells.items() if points is None]


def scores_of(ledger: Ledger, work: str, status: Status, settled: set[str]) -> Scores:
    scores, marks = Scores(), ledger.marks
    for cell, worth in ledger.worth.items():
        score, mark = ledger.entries[work].scores.get(cell), marks.get(f"{work}/{cell}")
        points = score.auto if score else None
        own = _disputed(work, f"{cell} has a mark", ledger.edits.of_answer(cell, work).rivals)
        own += _holds(mark, status, work, cell, worth) if mark else []
        on_items = _item_rivals(ledger.edits, work, cell, mark)
        found = own + _disputed(work, f"{cell} has a rubric item with other points", on_items)
        holds = [hold for hold in found if hold.key not in settled]
        scores.holds += holds
        scores.held_cells.update(cell for _ in holds)
        scores.doubted.update(cell for hold in holds if hold in own)
        if mark and mark.points is not None:
            kept = mark.points if holds else min(mark.points, worth)
            points = scores.manual[cell] = worth if is_full(mark.points, mark.maximum) else kept
        extra = (mark.extra or 0) if mark else 0
        scores.cells[cell] = None if points is None else points + extra
    return scores


def is_full(points: float, maximum: float) -> bool:
    return points == maximum > 0


def _item_rivals(edits: Edits, work: str, cell: str, mark: Mark | None) -> list[Edit]:
    behind = edits.behind(mark, cell, work)
    return [
        rival
        for item in (behind.ticks if behind else [])
        for rival in edits.of_item(cell, item).rivals
        if rival.points != edits.points_of(cell, [item])
    ]


def _disputed(work: str, what: str, rivals: list[Edit]) -> list[Hold]:
    markers = " and ".join(sorted({rival.by for rival in rivals}))
    text, about = f"{what} from {markers}, which waits for a decision.", (r.id for r in rivals)
    return [Hold("markers", text, (work, *about))] if rivals else []


def _holds(mark: Mark, status: Status, work: str, cell: str, worth: float) -> list[Hold]:
    holds, about = [], (work, cell, mark.points)
    given = f"{cell} has {mark.points:g}" if mark.points is not None else f"{cell} has extra credit"
    if not is_for(mark, status, cell):
        answer = status.answers.get(cell) or status.digest
        text = f"{given} by hand, given to an earlier answer."
        holds.append(Hold("mark", text, (*about, mark.answer, answer)))
    if mark.points is not None and not is_full(mark.points, mark.maximum):
        if mark.maximum != worth:
            text = f"{given} of {mark.maximum:g} by hand, and is now worth {worth:g}."
            holds.append(Hold("points", text, (*about, mark.maximum, worth)))
        elif mark.points > worth:
            holds.append(
                Hold("points", f"{given} by hand, but is worth {worth:g}.", (*about, worth))
            )
    return holds
