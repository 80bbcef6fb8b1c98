"""Make tests/classroom/format-1.zip: a course in use, as release 0.1.0 (commit 3550e9b) stores it.

With that release's environment active, and its checkout at OLD:

python scripts/format_1_course.py OLD tests/classroom/format-1
"""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import nbformat
from nbgrader.api import Gradebook

CORE, WRITTEN = "02-mlp-scratch", "03-numerical-stability"
STEP = "def relu(X):\n    return X > 0"
WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission),Last modified (grade)
Participant 1,Sample One,s1@example.org,Submitted for grading,,100,"1 March 2027, 11:30 PM",-
Participant 2,Sample Two,s2@example.org,Submitted for grading,,100,"2 March 2027, 10:00 AM",-
Participant 3,Sample Three,s3@example.org,Submitted for grading,,100,"3 March 2027, 10:00 AM",-
Participant 4,Sample Four,s4@example.org,Submitted for grading,,100,"1 March 2027, 10:00 AM",-
Participant 5,Sample Five,s5@example.org,Submitted for grading,,100,"3 March 2027, 10:00 AM",-
Participant 6,Sample Six,s6@example.org,No submission,,100,-,-
"""  # noqa: E501
# A Brightspace sheet with two students of the same name.
TWINS = "Username,Last Name,First Name,Lab Points Grade,End-of-Line Indicator\n"
TWINS += "#twin1,Twin,Sample,,#\n#twin2,Twin,Sample,,#\n"


def filled_in(old: Path, lesson: str, **sources: str) -> str:
    """Return a lesson as JSON, with the solution's answers except where `sources` gives others."""
    notebook, solution = (
        nbformat.read(old / kind / lesson / f"{lesson}.ipynb", 4)
        for kind in ("lessons", "solutions")
    )
    for cell, answer in zip(notebook.cells, solution.cells, strict=True):
        if (settings := cell.metadata.get("nbgrader", {})).get("solution"):
            cell.source = sources.get(settings["grade_id"], answer.source)
    return json.dumps(notebook)


def question(old: Path) -> str:
    """Return the id of the first written question in the lesson WRITTEN."""
    cells = nbformat.read(old / "lessons" / WRITTEN / f"{WRITTEN}.ipynb", 4).cells
    written = [c for c in cells if c.cell_type == "markdown" and "nbgrader" in c.metadata]
    return written[0].metadata.nbgrader.grade_id


def main(old: Path, target: Path, scratch: Path) -> None:
    """Build the course in `scratch` with the old release's commands, and zip it as `target`."""
    course = scratch / "course"

    def run(*words: object) -> None:
        subprocess.run(list(map(str, words)), cwd=course if course.exists() else scratch)

    def import_and_grade(lesson: str, files: dict[str, str], roster: str, *options: str) -> None:
        (course / f"{lesson}.csv").write_text(roster)
        with zipfile.ZipFile(course / f"{lesson}.zip", "w", zipfile.ZIP_DEFLATED) as download:
            for name, text in files.items():
                download.writestr(zipfile.ZipInfo(name), text)
        run("mlp-course", "import", lesson, f"{lesson}.zip", "--roster", f"{lesson}.csv", *options)
        run("nbgrader", "autograde", lesson)

    def mark(lesson: str, student: str, cell: str, points: float) -> None:
        """Give a manual mark and a comment, as Formgrader would."""
        with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
            grade = book.find_grade(cell, lesson, lesson, student)
            grade.manual_score, grade.needs_manual_grade = points, False
            book.find_comment(
                cell.removesuffix("-check"), lesson, lesson, student
            ).manual_comment = "Seen."
            book.db.commit()

    for lesson in (CORE, WRITTEN):
        shutil.copytree(old / "solutions" / lesson, scratch / "solutions" / lesson)
    run("mlp-course", "init", course, "--solutions", scratch / "solutions")
    run(
        "mlp-course",
        "late",
        CORE,
        "--due",
        "2027-03-01 23:59",
        "--zone",
        "Europe/Oslo",
        "--per-day",
        10,
    )
    run("mlp-course", "extend", CORE, "s3@example.org", "--until", "2027-03-02 12:00")
    right, wrong = filled_in(old, CORE), filled_in(old, CORE, relu=STEP)
    work = {"One_1": right, "Two_2": wrong, "Three_3": right, "Four_4": "", "Five_5": right}
    import_and_grade(
        CORE,
        {f"Sample {n}_assignsubmission_file/{CORE}.ipynb": t for n, t in work.items()},
        WORKSHEET,
    )
    mark(CORE, "s2@example.org", "relu-check", 2)

    def twins(*answers: tuple[int, str]) -> dict[str, str]:
        """Return the files of a Brightspace download, from each twin's day and written answer."""
        return {
            f"1{index}-900 - Sample Twin - Mar {day}, 2027 905 AM - a.ipynb": filled_in(
                old, WRITTEN, **{question(old): text}
            )
            for index, (day, text) in enumerate(answers, 1)
        }

    matches = "--match", "brightspace-11=twin2", "--match", "brightspace-12=twin1"
    import_and_grade(WRITTEN, twins((8, "Mine."), (8, "First.")), TWINS, *matches)
    mark(WRITTEN, "brightspace-11", question(old), 3)
    mark(WRITTEN, "brightspace-12", question(old), 1)
    import_and_grade(WRITTEN, twins((8, "Mine."), (9, "Second.")), TWINS)
    run("nbgrader", "export", "--to", "as-exported.csv")
    shutil.move(course / "submitted/s5@example.org", course / "archived")
    shutil.make_archive(str(target), "zip", course)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(folder))
