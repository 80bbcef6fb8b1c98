"""`nbgrader autograde` in our course, confined, against stock nbgrader. Start-up is included.

Stock gets the same lesson cut down to its imports, answers and checks: no data and no training.

python benchmarks/autograde.py [--sizes 200 2000] [--stock 200] [--messy] [--own-test]
"""

import argparse
import tempfile
from pathlib import Path

import nbformat
from measure import measure
from nbgrader.api import Gradebook
from sample_class import FILE, LESSON, ROOT, hand_in, new_course

AUTOGRADE = ["nbgrader", "autograde", LESSON]


def with_own_test(course: Path) -> None:
    """An instructor's test at the foot of the lesson, below the training."""
    notebook = nbformat.read(course / "source" / FILE, 4)
    settings = {"grade": True, "grade_id": "own", "locked": True, "points": 1, "solution": False}
    test = "assert relu(nd.array([-1, 2])).sum() == 2"
    metadata = {"nbgrader": settings | {"schema_version": 3}}
    notebook.cells.append(nbformat.v4.new_code_cell(test, metadata=metadata))
    nbformat.write(notebook, course / "source" / FILE)
    measure(["nbgrader", "generate_assignment", LESSON, "--force"], course)


def stock_course(root: Path) -> Path:
    notebook = nbformat.read(ROOT / "solutions" / FILE, 4)
    imports = next(cell for cell in notebook.cells if cell.source.startswith("from mlp_lib"))
    imports.source = imports.source.replace(" plots,", "")
    notebook.cells = [imports, *(cell for cell in notebook.cells if "nbgrader" in cell.metadata)]
    (root / "source" / LESSON).mkdir(parents=True)
    nbformat.write(notebook, root / "source" / FILE)
    measure(["nbgrader", "generate_assignment", LESSON], root)
    return root


def totals(course: Path) -> dict[str, float]:
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        return {s.student_id: s.score for s in gradebook.assignment_submissions(LESSON)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--stock", type=int, default=200, help="how many stock nbgrader grades")
    parser.add_argument("--messy", action="store_true", help="give every notebook scratch cells")
    parser.add_argument("--own-test", action="store_true", help="add a test below the training")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        stock = stock_course(Path(folder, "stock"))
        if options.own_test:
            with_own_test(stock)
        hand_in(stock, stock / "release" / FILE, options.stock, options.messy)
        baseline = measure(AUTOGRADE, stock).seconds / options.stock
        print(f"stock, {options.stock}: {baseline:.3f} s each")
        for size in options.sizes:
            course = new_course(Path(folder, str(size)))
            if options.own_test:
                with_own_test(course)
            hand_in(course, course / "lessons" / FILE, size, options.messy)
            usage = measure(AUTOGRADE, course, sample=True)
            same = len(totals(course).items() & totals(stock).items())
            print(
                f"ours, {size}: {usage.seconds / size:.3f} s each, "
                f"{baseline * size / usage.seconds:.1f}x stock, peak {usage.together_mb:.0f} MB "
                f"(largest process {usage.largest_mb:.0f} MB), "
                f"{same} of {min(size, options.stock)} totals as stock's, "
                f"{sum(total < 20 for total in totals(course).values())} under 20"
            )


if __name__ == "__main__":
    main()
