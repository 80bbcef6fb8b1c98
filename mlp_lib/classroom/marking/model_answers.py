"""What the reference notebook has for each written question: a model answer, notes and a rubric."""

import difflib
import re
from dataclasses import dataclass, field, replace

import nbformat

from ...plumbing.errors import CourseError
from ..record.edits import REFERENCE, Edits, Thread
from ..record.facts import Edit
from ..record.graded import Passage, passage_of
from ..record.ledger import Ledger

# `- 1 point: the text`, which may go on in indented lines. In a code cell, it is a comment.
ITEM = re.compile(
    r"^ *(?:# *)?[-*+] +\**([-+−–]?\d{0,3}[.,]?\d{1,3}) *(?:points?|pts?)\** *:\** *"
    r"(\S.*(?:\n +(?![-*+] )\S.*)*)\n?",
    re.MULTILINE | re.IGNORECASE,
)
MARKUP = re.compile(r"^(?:[#* ]*Rubric[.:* ]*|.*### (?:BEGIN|END) SOLUTION.*)$\n?", re.MULTILINE)
UNANSWERED = re.compile(r"YOUR (ANSWER|CODE) HERE")


@dataclass(frozen=True)
class ModelAnswer:
    worth: float
    passage: Passage | None = None  # with the marking notes
    items: dict[str, float] = field(default_factory=dict)  # their points, by their text


def read_model_answers(ledger: Ledger) -> dict[str, ModelAnswer]:
    folder = ledger.books.course.folder("source", ".", ledger.lesson)
    path = folder / f"{ledger.notebook.name}.ipynb"
    try:
        cells = nbformat.read(path, as_version=4).cells if path.exists() else []
    except (ValueError, nbformat.ValidationError):
        raise CourseError(f"The course's own {path} is damaged.") from None
    settings = [cell.metadata.get("nbgrader", {}) for cell in cells]
    return {
        setting["grade_id"]: _model_answer(passage_of(cell), setting.get("points", 0))
        for cell, setting in zip(cells, settings, strict=True)
        if setting.get("solution") and setting.get("grade")
    }


def _model_answer(passage: Passage, worth: float) -> ModelAnswer:
    items = {
        " ".join(text.split()): float(re.sub("[−–]", "-", points).replace(",", "."))
        for points, text in ITEM.findall(passage.text)
    }
    text = MARKUP.sub("", ITEM.sub("", passage.text)).strip()
    return ModelAnswer(
        worth, None if UNANSWERED.search(text) else replace(passage, text=text), items
    )


def changes_in_reference(models: dict[str, ModelAnswer], edits: Edits) -> list[Edit]:
    """What has changed there since it was last read. That outranks a marker's change."""
    changes = []
    for question, model in models.items():
        as_read = edits.as_in_reference(question)
        ids = _ids_by_text(list(model.items), as_read)
        now = {item: replace(edit, is_removed=True) for item, edit in as_read.items()} | {
            ids[text]: Edit("", question, ids[text], REFERENCE, True, text=text, points=points)
            for text, points in model.items.items()
        }
        for item, edit in now.items():
            if item not in as_read or _terms(edit) != _terms(as_read[item]):
                changes += _edits_for(edit, as_read.get(item), edits.of_item(question, item))
    return changes


def _edits_for(now: Edit, as_read: Edit | None, thread: Thread) -> list[Edit]:
    """Where the reference has left the points alone, those that a marker gave the item stay."""
    name = f"{now.question}-{now.subject}:{len(thread)}"
    new = replace(now, id=f"{REFERENCE}-{name}", seen=list(thread))
    if not as_read or as_read.points != now.points or thread.standing[-1].points == now.points:
        return [new]
    kept = thread.standing[-1]
    return [new, replace(new, id=f"kept-{name}", by=kept.by, points=kept.points, seen=[new.id])]


def _terms(item: Edit) -> tuple[object, ...]:
    return () if item.is_removed else (item.text, item.points)


def _ids_by_text(texts: list[str], known: dict[str, Edit]) -> dict[str, str]:
    """An item keeps its id, and so its ticks, if it moves or its wording is touched up."""
    ids = {edit.text: item for item, edit in known.items()}
    spare = {text: item for text, item in ids.items() if text not in texts}
    unused = (f"{REFERENCE}-{number}" for number in range(len(known), len(known) + len(texts)))
    for text in (text for text in texts if text not in ids):
        alike = difflib.get_close_matches(text, spare, n=1, cutoff=0.8)
        ids[text] = spare.pop(alike[0]) if alike else next(unused)
    return ids
