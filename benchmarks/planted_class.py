"""A class whose students worked alone, with copies planted among them.

classes/ holds what models wrote for each student, from the blank lesson and nothing else.
"""

import builtins
import json
import keyword
import random
import re
from collections.abc import Callable
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parents[1]
# One student's submission, as classes/ stores it.
SampleSubmission = dict  # {"answers": {cell: source}, "added": [{"after", "type", "source"}]}
# What stands for the solution notebook in a pair of similar submissions.
SOLUTION = "the solution notebook"
# The names that a copier does not change.
KEPT = {*keyword.kwlist, *vars(builtins), "nd", "np", "mx", "autograd", "math", "ctx"}
# Matches a name. Comments, strings and attributes match whole, so that they are left alone.
NAME = re.compile(r"""#.*|\"\"\"[\s\S]*?\"\"\"|"[^"\n]*"|'[^'\n]*'|\.\w+|\b[A-Za-z_]\w*""")


def independent(lesson: str) -> list[SampleSubmission]:
    """Return the submissions of the students who worked alone on this lesson."""
    return json.loads((ROOT / "benchmarks/classes" / f"{lesson}.json").read_text(encoding="utf-8"))


def read(folder: str, lesson: str) -> nbformat.NotebookNode:
    """Read a lesson's notebook from "lessons" or "solutions"."""
    return nbformat.read(ROOT / folder / lesson / f"{lesson}.ipynb", 4)


def notebook_of(submission: SampleSubmission, blank: nbformat.NotebookNode) -> dict:
    """Return the blank lesson with this submission's answers and added cells."""
    cells = []
    for cell in blank.cells:
        cells.append(cell | {"source": submission["answers"].get(cell.id, cell.source)})
        for added in (one for one in submission["added"] if one["after"] == cell.id):
            make = getattr(nbformat.v4, f"new_{added['type']}_cell")
            cells.append(make(added["source"]))
    return blank | {"cells": cells}


def hand_in(course: Path, lesson: str, submissions: list[SampleSubmission]) -> None:
    """Write each submission into the course's submitted/, for the students s000, s001 and so on."""
    blank = read("lessons", lesson)
    for number, submission in enumerate(submissions):
        path = course / "submitted" / f"s{number:03}" / lesson / f"{lesson}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(notebook_of(submission, blank)))


def renamed(source: str) -> str:
    """Return the code with a new name for every variable and parameter that it makes itself."""
    assigned = re.findall(r"^\s*(?:for )?([\w, ]+?)(?: in | = )", source, re.MULTILINE)
    parameters = re.findall(r"def \w+\(([\w, ]*)", source)
    own = sorted(set(re.findall(r"\w+", " ".join(assigned + parameters))) - KEPT)
    new = {
        name: f"my_{chr(97 + number % 26)}{number // 26 or ''}" for number, name in enumerate(own)
    }
    return NAME.sub(lambda match: new.get(match[0], match[0]), source)


def without_comments(source: str) -> str:
    return re.sub(r" *#.*", "", source)


def is_written(cell: str) -> bool:
    """Whether this cell id is a written question's. Those have a hyphen, and exercises' do not."""
    return "-" in cell


def whole(own: SampleSubmission, source: SampleSubmission) -> SampleSubmission:
    """Return a copy of all of `source`, with its variables renamed.

    Like the next two functions, this is a disguise: it makes a copier's submission from their `own`
    and the `source` that they copy.
    """
    answers = {c: text if is_written(c) else renamed(text) for c, text in source["answers"].items()}
    added = [
        a | {"source": renamed(a["source"])} if a["type"] == "code" else a for a in source["added"]
    ]
    return source | {"answers": answers, "added": added}


def code_alone(own: SampleSubmission, source: SampleSubmission) -> SampleSubmission:
    """Copy only the code answers, renamed and without comments. The rest is the copier's own."""
    code = {
        c: renamed(without_comments(t)) for c, t in source["answers"].items() if not is_written(c)
    }
    written = {cell: text for cell, text in own["answers"].items() if is_written(cell)}
    return source | {"answers": written | code, "added": own["added"]}


def text_alone(own: SampleSubmission, source: SampleSubmission) -> SampleSubmission:
    """Copy only the written answers, with every twelfth word changed."""
    written = {
        cell: " ".join("really" if n % 12 == 11 else word for n, word in enumerate(text.split(" ")))
        for cell, text in source["answers"].items()
        if is_written(cell)
    }
    return own | {"answers": own["answers"] | written}


def with_copies(
    alone: list[SampleSubmission],
    disguise: Callable[[SampleSubmission, SampleSubmission], SampleSubmission],
    count: int,
    seed: int,
) -> tuple[list[SampleSubmission], set[frozenset[int]]]:
    """Return the class with `count` copies planted at random, and the pairs of their indices."""
    submissions = list(alone)
    chosen = random.Random(seed).sample(range(len(submissions)), 2 * count)
    pairs = list(zip(chosen[:count], chosen[count:], strict=True))
    for copier, source in pairs:
        submissions[copier] = disguise(submissions[copier], submissions[source])
    return submissions, set(map(frozenset, pairs))


def from_solution(lesson: str) -> SampleSubmission:
    """Return the submission of a student who pasted the solution notebook's answers."""
    cells = read("solutions", lesson).cells
    answers = {c.id: c.source for c in cells if c.metadata.get("nbgrader", {}).get("solution")}
    tidied = {
        cell: re.sub(r" *### (BEGIN|END) SOLUTION\n?|\*\*Marking notes[\s\S]*", "", source)
        for cell, source in answers.items()
    }
    return {"answers": tidied, "added": []}
