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
# Tried out below an answer's own cell or its check.
TRY_OUTS = {
    "relu": ["relu(nd.array([-1, 0, 2]))", "X = nd.random.normal(shape=(2, 3))\nprint(relu(X))"],
    "softmax": ["softmax(logits)", "p = softmax(nd.array([[1, 2, 3]]))\np.sum(axis=1)"],
    "cross_entropy": ["y = nd.one_hot(nd.array([0, 2]), 3)\ncross_entropy(softmax(logits), y)"],
    "SGD": ["w = nd.ones(3)\nw.attach_grad()\nSGD([w], 0.1)\nw", "hint(SGD)"],
}
# Anywhere.
SCRATCH = [
    "W1.shape",
    "train_images[:5].labels",
    "batch = next(iter(train_data))\nbatch.data[0].shape",
    "print(net(some_images).shape)",
    "A = nd.arange(6).reshape((2, 3))\nA.max(axis=1, keepdims=True)",
    "nd.maximum?",
    "import math\nmath.exp(100)",
    "import matplotlib.pyplot as plt\nplt.plot([1, 2, 3])",
    "# ask about this in class",
    "print(yhat.shape",
]


def new_course(root: Path, *options: str | Path) -> Path:
    subprocess.run(
        [BIN / "mlp-course", "init", root, *options], check=True, stdout=subprocess.DEVNULL
    )
    return root


def notebooks(lesson: Path, count: int, messy: bool = False) -> Iterator[bytes]:
    """No two have the same text in any answer cell, so nothing can be gained by caching."""
    answers = json.loads((ROOT / "tests/answers/answers.json").read_text())
    answers = [a for a in answers if a["id"] != "relu/boolean-index"]  # it can kill stock's kernel
    choose = random.Random(0).choice
    notebook = nbformat.read(lesson, 4)
    for number in range(count):
        for cell in notebook.cells:
            if sources := [a["source"] for a in answers if a["exercise"] == cell.id]:
                cell.source = f"{choose(sources)}# student {number}"
        cells = _with_scratch(notebook.cells, random.Random(number)) if messy else notebook.cells
        yield json.dumps(notebook | {"cells": cells}).encode()


def _with_scratch(cells: list, rng: random.Random) -> list:
    """Two try-outs of an answer, and three other cells."""
    cells = list(cells)
    for name in rng.sample(sorted(TRY_OUTS), 2):
        index = [cell.id for cell in cells].index(rng.choice([name, f"{name}-check"]))
        cells.insert(index + 1, nbformat.v4.new_code_cell(rng.choice(TRY_OUTS[name])))
    for source in rng.sample(SCRATCH, 3):
        cells.insert(rng.randint(4, len(cells)), nbformat.v4.new_code_cell(source))
    return cells


def hand_in(course: Path, lesson: Path, count: int, messy: bool = False) -> None:
    for number, data in enumerate(notebooks(lesson, count, messy)):
        path = course / "submitted" / f"s{number:04}" / FILE
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
