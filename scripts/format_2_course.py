"""Make tests/classroom/format-2.tar.xz: a course as release 0.2.0 (commit 0e12735) stores it.

It has an accepted hold of every reason, each other kind of decision, an edited rubric and feedback
pages. as-exported.csv in it has the grades that the release gave. With that release's environment
active, and its checkout at OLD:

PYTHONPATH=OLD/tests python scripts/format_2_course.py tests/classroom/format-2
"""

import json
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from lms_files import (
    DUE,
    POLICY,
    WORK,
    canvas_sheet,
    fill,
    mark,
    moodle_files,
    row,
    settle,
    take,
    worksheet,
)
from marks import ITEMS, QUESTION, WRITTEN, collect, pile_of
from support import CORE, ROOT, cell, gradebook, mlp, reference, republish, run, solved, submit

GROUPS = "01-arrays-and-gradients"
LATE = DUE + timedelta(hours=50)


def autograde(course: Path, lesson: str) -> None:
    run("nbgrader", "autograde", lesson, cwd=course, status=None)


def student(number: int) -> str:
    return f"s{number}@example.org"


def individual_work_from_moodle(course: Path) -> None:
    """Import a Moodle class twice, with changes between that cause holds, and settle those."""
    rows = {number: row(number) for number in range(1, 21)}
    rows[2] = row(2, status="Draft (not submitted)")
    rows[3] = row(3, "01/03/2027 23:10")
    rows[9] = row(9, None)
    for number in (10, 11, 12):
        rows[number] = row(number, LATE)
    rows[20] = row(20, status="Bozza (non consegnato)")
    files = moodle_files({number: 20 for number in rows if number != 9} | {13: "{", 14: 15})
    files[f"Sample No15_15_assignsubmission_file/{CORE}.ipynb"] = "{"
    files["Sample No15_15_assignsubmission_file/other.ipynb"] = WORK[15]
    take(course, files, worksheet(*rows.values()))
    autograde(course, CORE)
    fill(course, worksheet(*rows.values()))

    mark(course, student(14), "relu-check", 2)
    mark(course, student(16), "SGD-check", 4)
    settle(course, student(17), "12")
    mlp(course, "extend", CORE, student(10), "--until", f"{LATE:%Y-%m-%d %H:%M}")
    with gradebook(course) as book:
        book.grant_extension(CORE, student(11), days=1)

    rows[4] = row(4, LATE, status="Reopened")
    rows[5] = row(5, None)
    rows[6] = row(6, DUE)
    rows[7] = row(7, grade="55.00", graded=LATE)
    rows[8] = row(8, open="No")
    rows[14] = row(14, DUE)
    rows[17] = row(17, DUE)
    rows[18] = row(18, grade="65.00", graded=LATE)
    files = moodle_files({14: json.dumps(solved(relu="relu/cap-six")), 17: 10})
    files |= {f"Sample No19_19_assignsubmission_file/{n}.py": "" for n in range(1001)}
    files[f"Sample No19_19_assignsubmission_file/{CORE}.ipynb"] = WORK[10]
    take(course, files, worksheet(*rows.values()), status=1)
    source = reference()
    cell(source, "SGD-check").metadata.nbgrader.points = 10
    republish(course, source)
    autograde(course, CORE)

    settle(course, student(18), "--keep")
    settle(course, student(13), "7")
    settle(course, student(9), "--excuse")
    settle(course, student(1), "3")
    settle(course, student(1), "--undo")
    for number in (2, 3, 4, 5, 6, 7, 8, 14, 15, 16, 17, 19):
        settle(course, student(number), "--accept")


def written_answers_from_canvas(course: Path) -> None:
    """Import a Canvas class, and mark it by an edited rubric, with conflicts and late work."""

    def files(texts: dict[int, str], upload: int) -> dict[str, str]:
        return {
            f"a_{'LATE_' if number > 103 else ''}{number}_{upload}{number}_a.ipynb": json.dumps(
                solved(WRITTEN, **{QUESTION: text})
            )
            for number, text in texts.items()
        }

    texts = {101: "alpha", 102: "beta", 103: "gamma", 104: "delta", 105: "zeta", 106: "kappa"}
    take(course, files(texts, 7), canvas_sheet(dict.fromkeys(texts, ""), WRITTEN), lesson=WRITTEN)
    autograde(course, WRITTEN)
    queue = pile_of(course)
    collect(
        course,
        queue,
        {"is_item": True, "subject": ITEMS[0], "text": "The loss", "points": 0.5},
        {"is_item": True, "subject": "added", "text": "A bonus", "points": 0.5},
        {"on": "alpha", "ticks": [ITEMS[0], "added"], "text": "Seen."},
        *({"on": text, "ticks": ITEMS[1:]} for text in ("beta", "gamma", "delta", "zeta")),
    )
    collect(course, queue, {"on": "beta", "points": 1}, {"on": "gamma", "points": 1}, desk="other")
    settle(course, "102", "--accept", lesson=WRITTEN)
    settle(course, "104", "--accept", lesson=WRITTEN)
    settle(course, "105", "--handed-in", f"{LATE:%Y-%m-%d %H:%M}", lesson=WRITTEN)
    settle(course, "106", "16", lesson=WRITTEN)


def group_work_from_moodle(course: Path) -> None:
    """Import Moodle groups and a folder made by hand, and then move a student to another group."""

    def sheet(groups: str) -> str:
        rows = [row(n, group=f"Team {group}") for n, group in enumerate(groups, 1)]
        return worksheet(*rows)

    work = json.dumps(solved(GROUPS))
    files = moodle_files({"Team A_1": work, "Team B_2": work}, GROUPS)
    files[f"Stranger_77_assignsubmission_file/{GROUPS}.ipynb"] = work
    take(course, files, sheet("AABB"), lesson=GROUPS)
    late_folder = submit(course, "by-hand", solved(GROUPS), lesson=GROUPS).parent
    (late_folder / "timestamp.txt").write_text("last night")
    autograde(course, GROUPS)
    settle(course, "Team B", "21", lesson=GROUPS)
    fill(course, sheet("ABBB"), lesson=GROUPS)
    settle(course, student(2), "--accept", lesson=GROUPS)
    settle(course, "by-hand", "--accept", lesson=GROUPS)


def main(target: Path, scratch: Path) -> None:
    """Build the course in `scratch` with the old release's commands, and pack it as `target`."""
    course = scratch / "course"
    for lesson in (GROUPS, CORE, WRITTEN):
        shutil.copytree(ROOT / "solutions" / lesson, scratch / "solutions" / lesson)
    run("mlp-course", "init", course, "--solutions", scratch / "solutions")
    for lesson in (GROUPS, CORE, WRITTEN):
        mlp(course, "late", lesson, *POLICY)
    mlp(course, "slip-days", "1")
    mlp(course, "weights", "03=2")
    individual_work_from_moodle(course)
    written_answers_from_canvas(course)
    group_work_from_moodle(course)
    run("nbgrader", "generate_feedback", WRITTEN, cwd=course)
    run("nbgrader", "export", "--to", "as-exported.csv", cwd=course)
    (course / "download.zip").unlink()
    shutil.make_archive(str(target), "xztar", course, owner="root", group="root")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
