"""Markers' edits, by what they are about. marking/ decides which of them stand."""

from collections import defaultdict
from collections.abc import Iterable

from .facts import Edit, Mark

REFERENCE = "reference"  # the desk whose edits come from the reference notebook


class Thread(dict[str, Edit]):
    """The edits of one answer or one item, by id, in the order in which they came in."""

    @property
    def standing(self) -> list[Edit]:
        """There are several where markers agreed."""
        return [edit for edit in self.values() if edit.state == "standing"]

    @property
    def rivals(self) -> list[Edit]:
        return [edit for edit in self.values() if edit.state == "rival"]


class Edits:
    def __init__(self, edits: Iterable[Edit]):
        self.answers: dict[str, dict[str, Thread]] = defaultdict(dict)  # by question and work
        self.items: dict[str, dict[str, Thread]] = defaultdict(dict)  # by question and id
        for edit in edits:
            self.put(edit)

    def put(self, edit: Edit) -> None:
        self.thread_of(edit)[edit.id] = edit

    def thread_of(self, edit: Edit) -> Thread:
        threads = (self.items if edit.is_item else self.answers)[edit.question]
        return threads.setdefault(edit.subject, Thread())

    def of_answer(self, question: str, work: str) -> Thread:
        return self.answers[question].get(work) or Thread()

    def of_item(self, question: str, item: str) -> Thread:
        return self.items[question].get(item) or Thread()

    def rubric(self, question: str) -> dict[str, Edit]:
        threads = self.items[question].items()
        return {item: thread.standing[-1] for item, thread in threads if thread}

    def as_in_reference(self, question: str) -> dict[str, Edit]:
        """Each of its items, as it was last read there."""
        edits = (edit for thread in self.items[question].values() for edit in thread.values())
        return {edit.subject: edit for edit in edits if edit.id.startswith(REFERENCE)}

    def points_of(self, question: str, items: Iterable[str]) -> float:
        return sum(self.of_item(question, item).standing[-1].points or 0 for item in items)

    def asked_for(self, question: str) -> list[str]:
        """The items that make up full marks, as against those that were added for some answers."""
        return [
            name
            for name, item in self.rubric(question).items()
            if name.startswith(REFERENCE) and (item.points or 0) > 0 and not item.is_removed
        ]

    def behind(self, mark: Mark | None, question: str, work: str) -> Edit | None:
        """The edit that accounts for a mark. None once someone has changed that in Formgrader."""
        points = mark.points if mark else None
        return next((e for e in self.of_answer(question, work).standing if e.total == points), None)
