"""A class of different submissions, mixed from the labelled answers."""

import json
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import nbformat
from scratch_cells import with_scratch_cells

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
LESSON = "02-mlp-scratch"
FILE = f"{LESSON}/{LESSON}.ipynb"
# The files of labelled answers.
BANKS = [*sorted(ROOT.glob("tests/answers/*.json")), ROOT / "benchmarks/answers/realistic.json"]


def new_course(root: Path, *options: str | Path) -> Path:
    """Run `mlp-course init` for this folder, and return the folder."""
    subprocess.run(
        [BIN / "mlp-course", "init", root, *options], check=True, stdout=subprocess.DEVNULL
    )
    return root


def notebooks(
    lesson: Path, count: int, share_wrong: float = 0.25, has_scratch: bool = False, seed: int = 0
) -> Iterator[bytes]:
    """Yield filled-in notebooks. No two have the same text in an answer cell.

    `fit` stays blank, since its time is that of the student's own training.
    """
    sources = defaultdict(list)
    for bank in BANKS:
        for answer in json.loads(bank.read_text()):
            if answer["exercise"] != "fit":
                sources[answer["exercise"], answer["verdict"]].append(answer["source"])
    rng = random.Random(seed)
    notebook = nbformat.read(lesson, 4)
    for number in range(count):
        for cell in notebook.cells:
            if (cell.id, "right") in sources:
                verdict = "wrong" if rng.random() < share_wrong else "right"
                cell.source = f"{rng.choice(sources[cell.id, verdict])}\n# student {number}"
        cells = with_scratch_cells(notebook.cells, rng) if has_scratch else notebook.cells
        yield json.dumps(notebook | {"cells": cells}).encode()


def hand_in(course: Path, lesson: str, files: Iterator[bytes]) -> None:
    """Write each notebook into the course's submitted/, under a student of its own."""
    for number, data in enumerate(files):
        path = course / "submitted" / f"s{number:04}" / lesson / f"{lesson}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
