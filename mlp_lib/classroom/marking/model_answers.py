"""Read each written question's model answer, notes and rubric from the solution notebook."""

import difflib
import re
from dataclasses import dataclass, field, replace

from ...grading.in_nbgrader.graded_cells import Passage, passage_of
from ...grading.in_nbgrader.layout import cell_name
from ...grading.read.pictures import linked_files
from ...grading.read.support import files_in
from ...notebook.reading import UnreadableNotebook, read_notebook
from ...plumbing.errors import CourseError
from ..course import Course
from ..database.gradebook import LessonInfo
from ..edits import FROM_SOLUTION, Edits, Thread
from ..records import Edit

# A rubric item: `- 1 point: the text`, which may go on in indented lines.
# In a code cell, it is a comment.
ITEM = re.compile(
    r"^ *(?:# *)?[-*+] +\**([-+−–]?\d{0,3}[.,]?\d{1,3}) *(?:points?|pts?)\** *:\** *"
    r"(\S.*(?:\n +(?![-*+] )\S.*)*)\n?",
    re.MULTILINE | re.IGNORECASE,
)
MARKUP = re.compile(r"^(?:[#* ]*Rubric[.:* ]*|.*### (?:BEGIN|END) SOLUTION.*)$\n?", re.MULTILINE)
AUTHOR = "the solution notebook"  # of the edits that come from there
UNANSWERED = re.compile(r"YOUR (ANSWER|CODE) HERE")


@dataclass(frozen=True)
class ModelAnswer:
    """What the solution notebook has for one written question."""

    worth: float
    passage: Passage | None = None  # with the marking notes
    items: dict[str, float] = field(default_factory=dict)  # rubric items' points, by their text


def read_model_answers(course: Course, lesson: LessonInfo) -> dict[str, ModelAnswer]:
    """Return each written question's model answer, from the course's source folder."""
    models = {}
    for path in course.notebooks("source", lesson.name, lesson.notebooks):
        try:
            cells = read_notebook(path).cells
        except UnreadableNotebook:
            raise CourseError(f"The course's own {path} is damaged.") from None
        beside = files_in(path.parent)
        for cell in cells:
            if cell.is_answer and cell.is_graded:
                files = {n: beside[n].read_bytes() for n in linked_files(cell) if n in beside}
                name = cell_name(path.stem, cell.grade_id, lesson.notebooks)
                models[name] = _model_answer(passage_of(cell, files), cell.points)
    return models


def _model_answer(passage: Passage, worth: float) -> ModelAnswer:
    items = {
        " ".join(text.split()): float(re.sub("[−–]", "-", points).replace(",", "."))
        for points, text in ITEM.findall(passage.text)
    }
    text = MARKUP.sub("", ITEM.sub("", passage.text)).strip()
    return ModelAnswer(
        worth, None if UNANSWERED.search(text) else replace(passage, text=text), items
    )


def changes_in_solution(models: dict[str, ModelAnswer], edits: Edits) -> list[Edit]:
    """Return edits for the items that differ from when the solution notebook was last read.

    Such a change outranks a marker's.
    """
    changes = []
    for question, model in models.items():
        as_read = edits.rubric_in_solution(question)
        ids = _ids_by_text(list(model.items), as_read)
        items = {item: replace(edit, is_removed=True) for item, edit in as_read.items()}
        for text, points in model.items.items():
            items[ids[text]] = Edit("", question, ids[text], AUTHOR, True, text=text, points=points)
        for item, edit in items.items():
            if item not in as_read or _content_of(edit) != _content_of(as_read[item]):
                changes += _edits_for(edit, as_read.get(item), edits.of_item(question, item))
    return changes


def _edits_for(item: Edit, as_read: Edit | None, thread: Thread) -> list[Edit]:
    """Return the edits that bring one rubric item into line with the solution notebook.

    If the solution notebook leaves an item's points alone, those that a marker gave stay.
    """
    name = f"{item.question}-{item.subject}:{len(thread)}"
    new = replace(item, id=f"{FROM_SOLUTION}-{name}", seen=list(thread))
    if not as_read or as_read.points != item.points or thread.standing[-1].points == item.points:
        return [new]
    kept = thread.standing[-1]
    return [new, replace(new, id=f"kept-{name}", by=kept.by, points=kept.points, seen=[new.id])]


def _content_of(item: Edit) -> tuple[object, ...]:
    return () if item.is_removed else (item.text, item.points)


def _ids_by_text(texts: list[str], known: dict[str, Edit]) -> dict[str, str]:
    """Return an id for each rubric item's text, reusing those of the `known` items.

    An item keeps its id, and so its ticks, if it moves or its wording is touched up.
    """
    ids = {edit.text: item for item, edit in known.items()}
    spare = {text: item for text, item in ids.items() if text not in texts}
    unused = (f"{FROM_SOLUTION}-{number}" for number in range(len(known), len(known) + len(texts)))
    for text in (text for text in texts if text not in ids):
        alike = difflib.get_close_matches(text, spare, n=1, cutoff=0.8)
        ids[text] = spare.pop(alike[0]) if alike else next(unused)
    return ids
