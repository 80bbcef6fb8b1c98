"""Measure how far the solution's `fit` stays above its thresholds, and how long it takes.

OMP_NUM_THREADS=1 python benchmarks/capstone.py [--seeds 20]
"""

import argparse
import statistics
import time
from pathlib import Path

import nbformat
import numpy as np

from mlp_lib.checking.observe import seed_everything
from mlp_lib.exercises.generalisation import fit

LESSON = fit.EXERCISE.lesson
SOLUTION = Path(__file__).resolve().parents[1] / "solutions" / LESSON / f"{LESSON}.ipynb"


def solution_namespace() -> dict:
    """Run the solution notebook's imports and answer cells, and return what they define."""
    cells = [c for c in nbformat.read(SOLUTION, as_version=4).cells if c.cell_type == "code"]
    answers = [c for c in cells if c.metadata.get("nbgrader", {}).get("solution")]
    namespace: dict = {}
    imports = next(c for c in cells if c.source.startswith("from mlp_lib"))
    for cell in [imports, *answers]:
        exec(cell.source, namespace)
    return namespace


def trial(namespace: dict, seed: int) -> tuple[float, float]:
    """Train once, and return the accuracy on the unseen images and the processor seconds."""
    train, val, unseen = fit.scrambled_split(np.random.default_rng(seed))
    seed_everything(seed)
    start = time.process_time()
    params = [array.asnumpy() for array in namespace["fit"](*train.arrays(), *val.arrays())]
    return fit.Exam(unseen).score(params), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="at least 2")
    seeds, namespace = parser.parse_args().seeds, solution_namespace()
    scores, seconds = zip(*(trial(namespace, seed) for seed in range(seeds)), strict=True)
    mean, spread = statistics.mean(scores), statistics.stdev(scores)
    print(f"Accuracy on {seeds} seeds: min {min(scores):.2%}, mean {mean:.2%}, sd {spread:.2%}")
    for threshold in fit.THRESHOLDS.values():
        print(f"{threshold:.0%} is {(mean - threshold) / spread:.1f} sd below the mean")
    print(f"Processor seconds: median {statistics.median(seconds):.1f}, worst {max(seconds):.1f}")


if __name__ == "__main__":
    main()
