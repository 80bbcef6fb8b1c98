"""A class of different submissions, mixed from the labelled answers."""

import json
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
LESSON = "02-mlp-scratch"
FILE = f"{LESSON}/{LESSON}.ipynb"


def new_course(root: Path) -> Path:
    subprocess.run([BIN / "mlp-course", "init", root], check=True, stdout=subprocess.DEVNULL)
    return root


def notebooks(lesson: Path, count: int) -> Iterator[bytes]:
    """No two have the same text in any answer cell, so nothing can be gained by caching."""
    answers = json.loads((ROOT / "tests/answers/answers.json").read_text())
    answers = [a for a in answers if a["id"] != "relu/boolean-index"]  # it can kill stock's kernel
    choose = random.Random(0).choice
    notebook = nbformat.read(lesson, 4)
    for number in range(count):
        for cell in notebook.cells:
            if sources := [a["source"] for a in answers if a["exercise"] == cell.id]:
                cell.source = f"{choose(sources)}# student {number}"
        yield json.dumps(notebook).encode()


def hand_in(course: Path, lesson: Path, count: int) -> None:
    for number, data in enumerate(notebooks(lesson, count)):
        path = course / "submitted" / f"s{number:04}" / FILE
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
