"""Run two weeks of a sample class, from Moodle's download to marks, feedback and the reports.

PYTHONPATH=benchmarks python scripts/demo.py FOLDER
"""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import nbformat
import planted_class as planted

CORE, WRITTEN = "02-mlp-scratch", "03-numerical-stability"
SIZE = 40
DUE = datetime.now().replace(hour=23, minute=59) - timedelta(days=14)
DEADLINES = {CORE: DUE, WRITTEN: DUE + timedelta(days=7)}
# What happens to whom, by the student's number.
DAYS_LATE = {3: 1, 4: 3, 5: 2}
EXTENDED = 5  # gets an extension
DRAFT = 6  # leaves the second submission as a draft
FLAGGED = 7  # uploads a second notebook that is cut short
ABSENT = 8  # hands nothing in
EXCUSED = 9  # is excused from the second lesson
COPIER, SOURCE = 10, 22  # the one copies the second lesson from the other
PASTER = 12  # pastes the second lesson's solution notebook
PROGRESS = r"\[\d+/\d+\]|\| INFO\] [CWU]"  # counters, and nbgrader's line for each file
HIDDEN_TEST = """\
### BEGIN HIDDEN TESTS
assert softmax(nd.array([[500.0, 0.0]])).asnumpy().max() == 1, "a logit of 500 overflowed"
### END HIDDEN TESTS"""
# For each item of the rubric, the words for which the sample markers tick it.
KEYWORDS = r"\b18", r"(?i)nothing|not learn|no learn|ignor|stop", r"(?i)cap|underflow|ceiling|limit"


def run(course: Path, command: str, may_fail: bool = False) -> None:
    """Show a command, run it in the course, and show its output. Exit if it fails.

    With `may_fail`, go on if it only reports students who need attention.
    """
    print(f"\n$ {command}", flush=True)
    done = subprocess.run(shlex.split(command), cwd=course, capture_output=True, text=True)
    lines = (done.stdout + done.stderr).splitlines()
    print("\n".join(line for line in lines if not re.search(PROGRESS, line)))
    if done.returncode and not (may_fail and "Needing attention" in done.stderr):
        sys.exit(f"That failed, with status {done.returncode}.")


def add_hidden_test(course: Path) -> None:
    """Add an instructor's hidden test to the first lesson, and release that again."""
    path = course / "solutions" / CORE / f"{CORE}.ipynb"
    notebook = nbformat.read(path, 4)
    kind = {"grade": True, "locked": True, "solution": False, "task": False, "schema_version": 3}
    settings = {"nbgrader": kind | {"grade_id": "large-logits", "points": 1}}
    place = [cell.id for cell in notebook.cells].index("softmax-check") + 1
    notebook.cells.insert(place, nbformat.v4.new_code_cell(HIDDEN_TEST, metadata=settings))
    nbformat.write(notebook, path)
    run(course, f"nbgrader generate_assignment {CORE} --force --quiet")


def write_moodle_files(course: Path, lesson: str) -> None:
    """Write the zip of submissions and the grading worksheet, as Moodle would give them."""
    submissions = dict(enumerate(planted.independent(lesson)[:SIZE], 1))
    if lesson == WRITTEN:
        submissions[COPIER] = planted.whole(submissions[COPIER], submissions[SOURCE])
        submissions[PASTER] = planted.from_solution(lesson)
        del submissions[EXCUSED]
    del submissions[ABSENT]
    blank = nbformat.read(course / "lessons" / lesson / f"{lesson}.ipynb", 4)
    with zipfile.ZipFile(course / f"{lesson}.zip", "w") as download:
        for number, submission in submissions.items():
            text = json.dumps(planted.notebook_of(submission, blank))
            is_cut_short = (number, lesson) == (FLAGGED, WRITTEN)
            name = f"Demo S{number:02}_{number}_assignsubmission_file/{lesson}.ipynb"
            download.writestr(name, text[:5000] if is_cut_short else text)
    header = "Identifier,Full name,Username,Status,Grade,Maximum Grade,Last modified (submission)"
    with (course / f"{lesson}.csv").open("w", newline="") as sheet:
        rows = (row_of(number, lesson, number in submissions) for number in range(1, SIZE + 1))
        csv.writer(sheet).writerows([header.split(","), *rows])


def row_of(number: int, lesson: str, has_submitted: bool) -> list[str]:
    """Return a student's row of Moodle's grading worksheet."""
    time = DEADLINES[lesson] + timedelta(days=DAYS_LATE.get(number, 0), hours=-3)
    is_draft = (number, lesson) == (DRAFT, WRITTEN)
    status = "Draft (not submitted)" if is_draft else "Submitted for grading"
    if number in DAYS_LATE and not is_draft:
        late = time - DEADLINES[lesson]
        days = f"{late.days} days " if late.days else ""
        status += f" - {days}{late.seconds // 3600} hours late"
    when = f"{time:%d %B %Y, %H:%M}"
    if not has_submitted:
        status, when = "No submission", "-"
    return [f"Participant {number}", f"Demo S{number:02}", f"s{number:02}", status, "", "100", when]


def grade(course: Path, lesson: str) -> None:
    """Set a lesson's deadline, import its submissions, and autograde them."""
    write_moodle_files(course, lesson)
    due = f"--due '{DEADLINES[lesson]:%Y-%m-%d %H:%M}' --zone Europe/Oslo --per-day 10"
    run(course, f"mlp-course late {lesson} {due}")
    run(course, f"mlp-course import {lesson} {lesson}.zip --roster {lesson}.csv")
    run(course, f"nbgrader autograde {lesson}", may_fail=True)


def mark_as(course: Path, marker: str, answers: slice, is_stern: bool = False) -> None:
    """Mark a slice of this marker's answers, and write the file that "Save marks" would.

    A stern marker gives one tick fewer, and asks for reasons.
    """
    page = (course / "marking" / f"{WRITTEN}-{marker}.html").read_text(encoding="utf-8")
    queue = json.loads(re.search(r'<script id="queue"[^>]*>(.*?)</script>', page)[1])
    question, edits = queue["questions"][0], []
    for number, answer in enumerate(question["answers"][answers]):
        items = zip(question["items"], KEYWORDS, strict=True)
        ticks = [item["subject"] for item, word in items if re.search(word, answer["typed"])]
        comment = ""
        if is_stern:
            ticks, comment = ticks[1:], "Say why, for each figure."
        elif len(ticks) == 3:
            comment = "Well put."
        edits.append(
            {"id": f"{marker}:{number}", "by": marker, "seen": [], "question": question["name"]}
            | {"subject": answer["subject"], "answer": answer["digest"], "is_item": False}
            | {"ticks": ticks, "points": 0, "maximum": question["worth"]}
            | {"text": comment, "is_removed": False}
        )
    saved = {key: queue[key] for key in ("format", "course", "lesson")} | {"edits": edits}
    (course / "marking" / f"{WRITTEN}-marks-{marker}.json").write_text(json.dumps(saved))


def mark(course: Path) -> None:
    """Split the written answers between two markers, and collect their marks.

    Three answers stay unmarked, and the instructor marks one of ta1's too, which makes a conflict.
    """
    run(course, f"mlp-course mark {WRITTEN} --split ta1,ta2")
    mark_as(course, "ta1", slice(None))
    mark_as(course, "ta2", slice(-3))
    mark_as(course, "instructor", slice(1), is_stern=True)
    run(course, f"mlp-course mark {WRITTEN} --collect marking")


def main(course: Path) -> None:
    if (course / ".demo").exists():  # only ever delete a folder that this script made
        shutil.rmtree(course)
    course.mkdir(parents=True)
    (course / ".demo").touch()
    subprocess.run(["mlp-course", "init", course, "--solutions", "solutions"], check=True)
    add_hidden_test(course)
    run(course, "mlp-course slip-days 2")
    for lesson in DEADLINES:
        grade(course, lesson)
    until = DEADLINES[WRITTEN] + timedelta(days=2)
    run(course, f"mlp-course extend {WRITTEN} s{EXTENDED:02} --until '{until:%Y-%m-%d %H:%M}'")
    run(course, f"mlp-course score {WRITTEN} s{EXCUSED:02} --excuse")
    mark(course)
    run(course, f"mlp-course export {WRITTEN} --into {WRITTEN}.csv --feedback feedback.zip")
    run(course, "nbgrader generate_feedback '*'")
    for lesson in (*DEADLINES, ""):
        run(course, f"mlp-course report {lesson}")
    print(f"""
Open these in a browser:
  Marking:        {course}/marking/{WRITTEN}-instructor.html
  Feedback:       {course}/feedback/s04/{CORE}/{CORE}.html, and the others beside it
  For the class:  {course}/{CORE}-report.html
  For you alone:  {course}/term-report.html""")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
