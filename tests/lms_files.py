"""Downloads and sheets in each system's form, and the way to and from them."""

import csv
import io
import itertools
import json
import zipfile
from datetime import datetime, timedelta

from support import CORE, blank, gradebook, mlp, solved

NB = f"{CORE}.ipynb"
DUE = datetime(2027, 3, 1, 23, 59)
EARLY = DUE - timedelta(days=1)
POLICY = "--due", f"{DUE:%Y-%m-%d %H:%M}", "--zone", "Europe/Oslo", "--per-day", "10"
# By the points that they earn, of 20.
WORK = {
    20: json.dumps(solved()),
    15: json.dumps(solved(relu="relu/step")),
    10: json.dumps(solved(relu="relu/step", SGD="SGD/builtin-alias")),
    0: json.dumps(blank()),
}
MOODLE = {
    "who": "Identifier",
    "name": "Full name",
    "email": "Email address",
    "status": "Status",
    "opens": "Allow submissions from",
    "due": "Due date",
    "closes": "Cut-off date",
    "group": "Group",
    "grade": "Grade",
    "maximum": "Maximum Grade",
    "open": "Grade can be changed",
    "time": "Last modified (submission)",
    "graded": "Last modified (grade)",
    "comment": "Feedback comments",
}
SUBMITTED = "Submitted for grading"
_minutes = itertools.count()


def moodle_time(time):
    return f"{time:%A, %-d %B %Y, %-I:%M %p}"


def row(number, time=EARLY, **cells):
    """A participant whose name and address follow from their number."""
    return {
        "who": f"Participant {number}",
        "name": f"Sample No{number}",
        "email": f"s{number}@example.org",
        "status": SUBMITTED if time else "No submission",
        "maximum": "100.00",
        "open": "Yes",
        "time": time or "-",
        "graded": "-",
    } | cells


def worksheet(*rows, without=(), headers=None):
    used = {key for each in rows for key in each}
    optional = {"opens": "due", "due": "due", "closes": "due", "group": "group"}
    keys = [k for k in MOODLE if k not in without and (k not in optional or optional[k] in used)]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([headers(key) if headers else MOODLE[key] for key in keys])
    for each in rows:
        cells = [each.get(key, "") for key in keys]
        writer.writerow(moodle_time(c) if isinstance(c, datetime) else c for c in cells)
    return text.getvalue()


def moodle_files(works, lesson=CORE):
    """`works` is by the participant's number, or by the start of a folder's name."""
    return {
        f"{f'Sample No{who}_{who}' if isinstance(who, int) else who}_assignsubmission_file/{lesson}.ipynb": WORK.get(
            work, work
        )
        for who, work in works.items()
    }


def canvas_sheet(cells, title=CORE):
    """`cells` is by Canvas's id."""
    rows = [f'"No{n}, Sample",{n},sis{n},s{n},A,7,{cell},70\n' for n, cell in cells.items()]
    header = (
        f"Student,ID,SIS User ID,SIS Login ID,Section,Essay (500),{title} (501),Current Score\n"
    )
    return "".join([header, "    Points Possible,,,,,10.00,100.00,(read only)\n", *rows])


def download(path, files, saved=None):
    """Each is newer than the one before, unless it says otherwise."""
    saved = saved or datetime(2027, 4, 1) + timedelta(minutes=next(_minutes))
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            info = (
                name
                if isinstance(name, zipfile.ZipInfo)
                else zipfile.ZipInfo(name, saved.timetuple()[:6])
            )
            archive.writestr(info, data)
    return path


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def take(course, files, roster=None, *options, lesson=CORE, status=0, saved=None):
    options += ("--roster", write(course / "roster.csv", roster)) if roster else ()
    zipped = download(course / "download.zip", files, saved)
    return mlp(course, "import", lesson, zipped, *options, status=status)


def fill(course, sheet, *options, lesson=CORE, status=0):
    """What it printed. The result is in out.csv."""
    into = write(course / "sheet.csv", sheet)
    return mlp(
        course, "export", lesson, "--into", into, "--out", "out.csv", *options, status=status
    )


def filled(course, sheet, *options, lesson=CORE):
    """The grades in the sheet's rows, for Moodle or Canvas."""
    fill(course, sheet, *options, lesson=lesson)
    header, *rows = filter(None, csv.reader(io.StringIO((course / "out.csv").read_text())))
    if header[0] == "Student":
        return [cells[-1] for cells in rows[1:]]
    return [cells[next(i for i, h in enumerate(header) if h.endswith("Grade"))] for cells in rows]


def mark(course, student, cell, points, lesson=CORE):
    """As Formgrader writes one."""
    with gradebook(course) as book:
        grade = book.find_grade(cell, lesson, lesson, student)
        grade.manual_score = points
        grade.needs_manual_grade = points is None and grade.auto_score is None
        book.db.commit()


def settle(course, *words, lesson=CORE, status=0):
    return mlp(course, "score", lesson, *words, status=status)
