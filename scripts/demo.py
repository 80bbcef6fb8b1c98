"""Make a course with a sample class, grade it with nbgrader, and show what was found.

python scripts/demo.py FOLDER
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

from mlp_lib.classroom.course import Course
from mlp_lib.classroom.pages.render import read_graded

ROOT = Path(__file__).resolve().parents[1]
LESSON = "02-mlp-scratch"
BLANK = "blank"
# What each sample student wrote in place of the reference's answers.
CLASS = [
    [],
    ["relu/where", "softmax/log-sum-exp", "cross_entropy/pick", "SGD/copyto"],
    ["softmax/global-max"],
    ["softmax/global-max", "cross_entropy/no-epsilon"],
    ["softmax/axis-zero"],
    ["cross_entropy/no-epsilon", "SGD/rebinds-local"],
    ["relu/asnumpy-roundtrip", "softmax/global-max"],
    ["relu/boolean-index"],
    ["softmax/no-keepdims", "cross_entropy/batch-mean", "SGD/rebinds-local"],
    ["relu/builtin-alias", "softmax/no-shift"],
    [f"cross_entropy/{BLANK}", f"SGD/{BLANK}"],
    [f"{name}/{BLANK}" for name in ("relu", "softmax", "cross_entropy", "SGD")],
]


def hand_in(course: Path) -> None:
    answers = json.loads((ROOT / "tests/answers/answers.json").read_text())
    sources = {answer["id"]: answer["source"] for answer in answers}
    file = f"{LESSON}/{LESSON}.ipynb"
    reference = {c.id: c.source for c in nbformat.read(ROOT / "solutions" / file, 4).cells}
    for number, choices in enumerate(CLASS, 1):
        notebook = nbformat.read(ROOT / "lessons" / file, 4)
        chosen = {choice.split("/")[0]: choice for choice in choices}
        for cell in notebook.cells:
            choice = chosen.get(cell.id)
            cell.source = sources.get(choice, cell.source) if choice else reference[cell.id]
        path = course / "submitted" / f"student{number:02}" / file
        path.parent.mkdir(parents=True)
        nbformat.write(notebook, path)


def show_scores(course: Path) -> None:
    with Course.load(course).gradebook() as gradebook:
        for entry in sorted(gradebook.assignment_submissions(LESSON), key=lambda e: e.student_id):
            print(f"{entry.student_id}  {entry.score:g} / {entry.max_score:g}")
            graded = course / "autograded" / entry.student_id / LESSON / f"{LESSON}.ipynb"
            for verdict in (v for cell in read_graded(graded) for v in cell.verdicts):
                if verdict.state != "right":
                    found = verdict.findings[0].message if verdict.findings else "Not started."
                    print(f"    {verdict.exercise}: {found}")


def main(course: Path) -> None:
    if (course / ".demo").exists():  # only ever delete a folder that this script made
        shutil.rmtree(course)
    course.mkdir(parents=True)
    (course / ".demo").touch()
    subprocess.run(["mlp-course", "init", course, "--solutions", ROOT / "solutions"], check=True)
    hand_in(course)
    subprocess.run(["nbgrader", "autograde", LESSON], cwd=course, check=True)
    show_scores(course)
    subprocess.run(["nbgrader", "generate_feedback", LESSON, "--quiet"], cwd=course, check=True)
    subprocess.run(
        ["mlp-course", "report", LESSON], cwd=course, check=True, stdout=subprocess.DEVNULL
    )
    print(f"\nFeedback pages: {course}/feedback/\nClass report:   {course}/{LESSON}-report.html")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
