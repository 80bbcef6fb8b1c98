"""Markers' edits, grouped by the answer or the rubric item that they are about.

An edit *stands* if it is one that counts. marking/merging.py decides which do.
"""

from collections.abc import Iterable

from .records import Edit, Mark

# Items and edits that come from the solution notebook have ids that start with this. It is stored.
FROM_SOLUTION = "reference"


class Thread(dict[str, Edit]):
    """The edits of one answer or one item, by id, in the order in which they came in."""

    @property
    def standing(self) -> list[Edit]:
        """The edits that count. There are several where markers agreed."""
        return [edit for edit in self.values() if edit.state == "standing"]

    @property
    def conflicts(self) -> list[Edit]:
        """The edits that wait for the instructor to choose."""
        return [edit for edit in self.values() if edit.state == "conflict"]


class Edits:
    """All the edits of one lesson."""

    def __init__(self, edits: Iterable[Edit]):
        self._answers: dict[str, dict[str, Thread]] = {}  # by question and submission
        self._items: dict[str, dict[str, Thread]] = {}  # by question and item
        for edit in edits:
            self.put(edit)

    def put(self, edit: Edit) -> None:
        """Add an edit, or replace the one with the same id."""
        threads = (self._items if edit.is_item else self._answers).setdefault(edit.question, {})
        threads.setdefault(edit.subject, Thread())[edit.id] = edit

    @property
    def has_rubric(self) -> bool:
        return bool(self._items)

    def answers(self, question: str) -> dict[str, Thread]:
        """Return the thread of each answer to a question, by submission."""
        return self._answers.get(question, {})

    def items(self, question: str) -> dict[str, Thread]:
        """Return the thread of each of a question's rubric items, by the item's id."""
        return self._items.get(question, {})

    def of_answer(self, question: str, submission: str) -> Thread:
        return self.answers(question).get(submission) or Thread()

    def of_item(self, question: str, item: str) -> Thread:
        return self.items(question).get(item) or Thread()

    def rubric(self, question: str) -> dict[str, Edit]:
        """Return the current version of each of a question's rubric items, by the item's id."""
        return {item: thread.standing[-1] for item, thread in self.items(question).items()}

    def rubric_in_solution(self, question: str) -> dict[str, Edit]:
        """Return each item of the solution notebook, as it was last read there."""
        edits = (edit for thread in self.items(question).values() for edit in thread.values())
        return {edit.subject: edit for edit in edits if edit.id.startswith(FROM_SOLUTION)}

    def points_of(self, question: str, items: Iterable[str]) -> float:
        """Return the sum of the current points of the rubric items with these ids."""
        return sum(self.of_item(question, item).standing[-1].points or 0 for item in items)

    def required_items(self, question: str) -> list[str]:
        """Return the items that make up full marks, as against those added for some answers."""
        return [
            name
            for name, item in self.rubric(question).items()
            if name.startswith(FROM_SOLUTION) and (item.points or 0) > 0 and not item.is_removed
        ]

    def total_of(self, edit: Edit, maximum: float) -> float | None:
        """Return the points that an edit gives its answer, or None if it leaves it unmarked."""
        if not edit.ticks and edit.points is None:
            return None
        points = self.points_of(edit.question, edit.ticks) + (edit.points or 0)
        return round(min(max(points, 0.0), maximum), 6)

    def edit_behind_mark(self, mark: Mark | None, question: str, submission: str) -> Edit | None:
        """Return the standing edit that produced a mark, or None if Formgrader has changed it."""
        points = mark.points if mark else None
        standing = self.of_answer(question, submission).standing
        return next((edit for edit in standing if edit.total == points), None)
