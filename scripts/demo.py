"""Two weeks of a sample class, from Moodle's download to marks, feedback and the reports.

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
EXTENDED, DRAFT, FLAGGED, ABSENT, EXCUSED, COPIER, SOURCE, PASTER = 5, 6, 7, 8, 9, 10, 22, 12
HIDDEN_TEST = """\
### BEGIN HIDDEN TESTS
assert softmax(nd.array([[500.0, 0.0]])).asnumpy().max() == 1, "a logit of 500 overflowed"
### END HIDDEN TESTS"""
# The sample markers tick an item wherever they see these.
KEYWORDS = r"\b18", r"(?i)nothing|not learn|no learn|ignor|stop", r"(?i)cap|underflow|ceiling|limit"


def run(course: Path, command: str, may_fail: bool = False) -> None:
    print(f"\n$ {command}", flush=True)
    done = subprocess.run(shlex.split(command), cwd=course, capture_output=True, text=True)
    lines = (done.stdout + done.stderr).splitlines()
    print("\n".join(line for line in lines if not re.search(r"\[\d+/\d+\]|\| INFO\] [CWU]", line)))
    if done.returncode and not (may_fail and "Needing attention" in done.stderr):
        sys.exit(f"That failed, with status {done.returncode}.")


def add_hidden_test(course: Path) -> None:
    path = course / "solutions" / CORE / f"{CORE}.ipynb"
    notebook = nbformat.read(path, 4)
    kind = {"grade": True, "locked": True, "solution": False, "task": False, "schema_version": 3}
    settings = {"nbgrader": kind | {"grade_id": "large-logits", "points": 1}}
    place = [cell.id for cell in notebook.cells].index("softmax-check") + 1
    notebook.cells.insert(place, nbformat.v4.new_code_cell(HIDDEN_TEST, metadata=settings))
    nbformat.write(notebook, path)
    run(course, f"nbgrader generate_assignment {CORE} --force --quiet")


def write_moodle_files(course: Path, lesson: str) -> None:
    works = dict(enumerate(planted.independent(lesson)[:SIZE], 1))
    if lesson == WRITTEN:
        works[COPIER] = planted.whole(works[COPIER], works[SOURCE])
        works[PASTER] = planted.from_reference(lesson)
        del works[EXCUSED]
    del works[ABSENT]
    blank = nbformat.read(course / "lessons" / lesson / f"{lesson}.ipynb", 4)
    with zipfile.ZipFile(course / f"{lesson}.zip", "w") as download:
        for number, work in works.items():
            text = json.dumps(planted.notebook_of(work, blank))
            is_cut_short = (number, lesson) == (FLAGGED, WRITTEN)
            name = f"Demo S{number:02}_{number}_assignsubmission_file/{lesson}.ipynb"
            download.writestr(name, text[:5000] if is_cut_short else text)
    header = "Identifier,Full name,Username,Status,Grade,Maximum Grade,Last modified (submission)"
    with (course / f"{lesson}.csv").open("w", newline="") as sheet:
        rows = (row_of(number, lesson, number in works) for number in range(1, SIZE + 1))
        csv.writer(sheet).writerows([header.split(","), *rows])


def row_of(number: int, lesson: str, has_work: bool) -> list[str]:
    time = DEADLINES[lesson] + timedelta(days=DAYS_LATE.get(number, 0), hours=-3)
    is_draft = (number, lesson) == (DRAFT, WRITTEN)
    status = "Draft (not submitted)" if is_draft else "Submitted for grading"
    if number in DAYS_LATE and not is_draft:
        late = time - DEADLINES[lesson]
        status += f" - {f'{late.days} days ' if late.days else ''}{late.seconds // 3600} hours late"
    status, when = (status, f"{time:%d %B %Y, %H:%M}") if has_work else ("No submission", "-")
    return [f"Participant {number}", f"Demo S{number:02}", f"s{number:02}", status, "", "100", when]


def grade(course: Path, lesson: str) -> None:
    write_moodle_files(course, lesson)
    due = f"--due '{DEADLINES[lesson]:%Y-%m-%d %H:%M}' --zone Europe/Oslo --per-day 10"
    run(course, f"mlp-course late {lesson} {due}")
    run(course, f"mlp-course import {lesson} {lesson}.zip --roster {lesson}.csv")
    run(course, f"nbgrader autograde {lesson}", may_fail=True)


def mark_as(course: Path, marker: str, answers: slice, is_stern: bool = False) -> None:
    """Write the file that Save marks would."""
    page = (course / "marking" / f"{WRITTEN}-{marker}.html").read_text(encoding="utf-8")
    pile = json.loads(re.search(r'<script id="pile"[^>]*>(.*?)</script>', page)[1])
    question, edits = pile["questions"][0], []
    for number, answer in enumerate(question["answers"][answers]):
        items = zip(question["items"], KEYWORDS, strict=True)
        ticks = [item["subject"] for item, word in items if re.search(word, answer["typed"])]
        comment = "Say why, for each figure." if is_stern else "Well put." * (len(ticks) == 3)
        edits.append(
            {"id": f"{marker}:{number}", "by": marker, "seen": [], "question": question["name"]}
            | {"subject": answer["subject"], "answer": answer["digest"], "is_item": False}
            | {"ticks": ticks[is_stern:], "points": 0, "maximum": question["worth"]}
            | {"text": comment, "is_removed": False}
        )
    saved = {key: pile[key] for key in ("format", "course", "lesson")} | {"edits": edits}
    (course / "marking" / f"{WRITTEN}-marks-{marker}.json").write_text(json.dumps(saved))


def mark(course: Path) -> None:
    """Three answers are left to mark, and the instructor has marked one that ta1 has too."""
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
