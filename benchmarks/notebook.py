"""Time lesson 02's solution notebook against a baseline one, with a fresh kernel's start-up.

python benchmarks/notebook.py PATH/TO/mlp-scratch.ipynb [--runs 3]
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from measure import Usage, measure

from mlp_lib.data import MNIST_FOLDER

SOLUTION = Path(__file__).resolve().parents[1] / "solutions/02-mlp-scratch/02-mlp-scratch.ipynb"


def run_notebook(path: Path) -> Usage:
    """Run a notebook in a temporary folder that holds MNIST, and return its usage."""
    with tempfile.TemporaryDirectory() as folder:
        # MXNet's get_mnist downloads nothing if it finds the files.
        shutil.copytree(MNIST_FOLDER, folder, dirs_exist_ok=True)
        shutil.copyfile(path, Path(folder, "run.ipynb"))
        return measure(["jupyter", "execute", "--kernel_name=python3", "run.ipynb"], Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    pairs = [(run_notebook(options.baseline), run_notebook(SOLUTION)) for _ in range(options.runs)]
    for name, runs in zip(("baseline", "solution"), zip(*pairs, strict=True), strict=True):
        seconds = statistics.median(run.seconds for run in runs)
        print(f"{name}: {seconds:.1f} s, peak {max(run.largest_mb for run in runs):.0f} MB")
    print(f"speed ratio: {statistics.median(old.seconds / new.seconds for old, new in pairs):.2f}")


if __name__ == "__main__":
    main()
