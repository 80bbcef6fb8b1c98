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
Work = dict  # {"answers": {cell: source}, "added": [{"after", "type", "source"}]}
REFERENCE = "the reference"
KEPT = {*keyword.kwlist, *vars(builtins), "nd", "np", "mx", "autograd", "math", "ctx"}
NAME = re.compile(r"""#.*|\"\"\"[\s\S]*?\"\"\"|"[^"\n]*"|'[^'\n]*'|\.\w+|\b[A-Za-z_]\w*""")


def independent(lesson: str) -> list[Work]:
    return json.loads((ROOT / "benchmarks/classes" / f"{lesson}.json").read_text(encoding="utf-8"))


def read(folder: str, lesson: str) -> nbformat.NotebookNode:
    return nbformat.read(ROOT / folder / lesson / f"{lesson}.ipynb", 4)


def notebook_of(work: Work, blank: nbformat.NotebookNode) -> dict:
    cells = []
    for cell in blank.cells:
        cells.append(cell | {"source": work["answers"].get(cell.id, cell.source)})
        for added in (one for one in work["added"] if one["after"] == cell.id):
            make = getattr(nbformat.v4, f"new_{added['type']}_cell")
            cells.append(make(added["source"]))
    return blank | {"cells": cells}


def hand_in(course: Path, lesson: str, works: list[Work]) -> None:
    blank = read("lessons", lesson)
    for number, work in enumerate(works):
        path = course / "submitted" / f"s{number:03}" / lesson / f"{lesson}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(notebook_of(work, blank)))


def renamed(source: str) -> str:
    """Every variable and parameter that the cell itself makes."""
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
    return "-" in cell


def whole(own: Work, source: Work) -> Work:
    answers = {c: text if is_written(c) else renamed(text) for c, text in source["answers"].items()}
    added = [
        a | {"source": renamed(a["source"])} if a["type"] == "code" else a for a in source["added"]
    ]
    return source | {"answers": answers, "added": added}


def code_alone(own: Work, source: Work) -> Work:
    """With their own written answer and added cells, and no comment."""
    code = {
        c: renamed(without_comments(t)) for c, t in source["answers"].items() if not is_written(c)
    }
    written = {cell: text for cell, text in own["answers"].items() if is_written(cell)}
    return source | {"answers": written | code, "added": own["added"]}


def text_alone(own: Work, source: Work) -> Work:
    """With every twelfth word changed."""
    written = {
        cell: " ".join("really" if n % 12 == 11 else word for n, word in enumerate(text.split(" ")))
        for cell, text in source["answers"].items()
        if is_written(cell)
    }
    return own | {"answers": own["answers"] | written}


def with_copies(
    alone: list[Work], disguise: Callable[[Work, Work], Work], count: int, seed: int
) -> tuple[list[Work], set[frozenset[int]]]:
    """The class, and the pairs in it of whom one copied. Both are drawn at random."""
    works = list(alone)
    chosen = random.Random(seed).sample(range(len(works)), 2 * count)
    pairs = list(zip(chosen[:count], chosen[count:], strict=True))
    for copier, source in pairs:
        works[copier] = disguise(works[copier], works[source])
    return works, set(map(frozenset, pairs))


def from_reference(lesson: str) -> Work:
    cells = read("solutions", lesson).cells
    answers = {c.id: c.source for c in cells if c.metadata.get("nbgrader", {}).get("solution")}
    tidied = {
        cell: re.sub(r" *### (BEGIN|END) SOLUTION\n?|\*\*Marking notes[\s\S]*", "", source)
        for cell, source in answers.items()
    }
    return {"answers": tidied, "added": []}
