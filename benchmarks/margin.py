"""Measure whether the grader's margin for `fit` covers the noise of training.

python benchmarks/margin.py [--seeds 6]

Each way to train is given one more epoch at a time, as a student would, until `check` first shows
each score. Those borderline answers are then graded under other seeds.
"""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mlp_lib.checking.assess import DEFAULT_SEED
from mlp_lib.checking.limits import Limits
from mlp_lib.checking.verdict import Verdict
from mlp_lib.grading.read.student_copy import StudentCopy
from mlp_lib.grading.read.submission import Submission
from mlp_lib.grading.score.exercise_grader import CHECKS_SEED
from mlp_lib.grading.score.grade import grade
from mlp_lib.notebook.reading import parse_notebook
from mlp_lib.running.sandbox.client import Sandbox

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import released, solved

LESSON = "06-generalisation"
MAX_EPOCHS = 24
FIT = """
def fit(X, y, X_val, y_val):
    params = []
    for a, b in [(784, {wide}), ({wide}, {narrow}), ({narrow}, 10)]:
        params += [nd.random.normal(scale=(2 / a) ** 0.5, shape=(a, b)), nd.zeros(b)]
    for p in params:
        p.attach_grad()
    velocities = [nd.zeros_like(p) for p in params]
    loss_of = gluon.loss.SoftmaxCrossEntropyLoss()
    for epoch in range({epochs}):
        order = nd.random.shuffle(nd.arange(len(X)))
        for start in range(0, len(X) - {batch} + 1, {batch}):
            rows = order[start : start + {batch}]
            with autograd.record():
                H = nd.take(X, rows)
                for W, b in (params[0:2], params[2:4]):
                    H = nd.Dropout(nd.relu(nd.dot(H, W) + b), p={dropout})
                loss = loss_of(nd.dot(H, params[4]) + params[5], nd.take(y, rows)).mean()
            loss.backward()
            for p, v in zip(params, velocities):
                lr = {lr} * {decay} ** epoch
                nd.sgd_mom_update(p, p.grad, v, lr=lr, momentum={momentum}, out=p)
    return params
"""
PLAIN = {"wide": 128, "narrow": 64, "batch": 100, "lr": 0.1, "momentum": 0.9}
PLAIN |= {"decay": 1, "dropout": 0}
# The ways to train: settings to fill FIT in with.
WAYS = {
    "momentum": PLAIN,
    "no momentum": PLAIN | {"momentum": 0, "lr": 0.3, "batch": 50},
    "small steps": PLAIN | {"lr": 0.02, "batch": 50},
    "wide, decaying": PLAIN | {"wide": 256, "narrow": 128, "decay": 0.8},
    "dropout": PLAIN | {"wide": 256, "lr": 0.05, "dropout": 0.3},
    "narrow": PLAIN | {"wide": 64, "narrow": 32, "batch": 64, "lr": 0.05},
}


def verdict(source: str, sandbox: Sandbox, seed: int, with_margin: bool) -> Verdict:
    """Grade the lesson with this source as its `fit`, and return the verdict on that."""
    notebook = parse_notebook(json.dumps(solved(LESSON, fit=source)).encode())
    submission = Submission(StudentCopy(released(LESSON), notebook))
    return grade(submission, sandbox, seed, with_margin=with_margin).verdicts["fit"]


def judgings(way: str, sandbox: Sandbox, seeds: range) -> list[tuple[float, Verdict]]:
    """Return what `check` showed and what the grader gave, for each borderline answer and seed."""
    found, best = [], 0.0
    for epochs in range(1, MAX_EPOCHS + 1):
        source = FIT.format(epochs=epochs, **WAYS[way])
        shown = verdict(source, sandbox, DEFAULT_SEED, with_margin=False).points
        if shown > best:
            best = shown
            given = [verdict(source, sandbox, seed, with_margin=True) for seed in seeds]
            points = [one.points for one in given]
            print(f"{way}, {epochs} epochs: shown {shown:g}, given {points}", flush=True)
            found += [(shown, one) for one in given]
        if best == 5:
            break
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with Sandbox(2, Limits()) as sandbox, ThreadPoolExecutor(2) as pool:
        by_way = pool.map(lambda way: judgings(way, sandbox, seeds), WAYS)
        pairs = [pair for found in by_way for pair in found]
    lower = sum(given.points < shown for shown, given in pairs)
    higher = sum(given.points > shown for shown, given in pairs)
    print(f"{len(pairs)} judgings: {lower} lower than `check` showed, {higher} higher.")
    rescued = sum(given.note == CHECKS_SEED for _, given in pairs)
    print(f"{rescued} fell short of the margin, and were graded under the seed of `check`.")


if __name__ == "__main__":
    main()
