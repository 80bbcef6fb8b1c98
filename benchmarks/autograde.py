"""Time `nbgrader autograde`, with sandbox and start-up, against stock nbgrader without start-up.

python benchmarks/autograde.py [--size 200] [--classes right 02 07] [--seed 0]

The class `right` is of lesson 02, with every answer right. A number stands for that lesson, with a
quarter of the answers wrong, and five scratch cells in each notebook.
"""

import argparse
import tempfile
from pathlib import Path

import stock_course
from measure import measure
from nbgrader.api import Gradebook
from sample_class import LESSON, ROOT, hand_in, new_course, notebooks

LESSONS = {path.name[:2]: path.name for path in sorted(ROOT.glob("solutions/[0-9]*"))}


def time_class(course: Path, kind: str, size: int, seed: int, baseline: float) -> None:
    """Grade a new class of this kind, and print its time against stock's, the `baseline`."""
    lesson = LESSONS.get(kind, LESSON)
    released = new_course(course) / "lessons" / lesson / f"{lesson}.ipynb"
    if kind == "right":
        hand_in(course, lesson, notebooks(released, size, share_wrong=0, seed=seed))
    else:
        hand_in(course, lesson, notebooks(released, size, has_scratch=True, seed=seed))
    # It exits with 1 if anyone is held.
    usage = measure(["nbgrader", "autograde", lesson], course, sample=True, statuses=(0, 1))
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        rows = gradebook.submission_dicts(lesson)
    if len(rows) != size:
        raise SystemExit(f"Only {len(rows)} of {size} submissions were graded.")
    print(
        f"{kind}: {usage.seconds / size:.3f} s each, {baseline * size / usage.seconds:.1f}x stock, "
        f"peak {usage.together_mb:.0f} MB, mean score {sum(r['score'] for r in rows) / size:.3f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--classes", nargs="+", choices=["right", *LESSONS])
    parser.add_argument("--seed", type=int, default=0, help="draws the class")
    parser.add_argument("--stock", type=int, nargs=2, default=[4, 20], help="its two class sizes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        baseline = stock_course.seconds_for_each(Path(folder), *options.stock)
        print(f"stock: {baseline:.3f} s each", flush=True)
        for kind in options.classes or ["right", *LESSONS]:
            time_class(Path(folder, kind), kind, options.size, options.seed, baseline)


if __name__ == "__main__":
    main()
