"""Time import, export and a decision as the class grows, against `nbgrader db student list`.

That baseline does nothing but start up and open the same gradebook.

python benchmarks/classroom.py [--sizes 200 2000]
"""

import argparse
import itertools
import tempfile
import zipfile
from pathlib import Path

from measure import measure
from sample_class import FILE, LESSON, new_course, notebooks

BASELINE = ["nbgrader", "db", "student", "list"]
EXPORT = ["mlp-course", "export", LESSON, "--into", "sheet.csv", "--out", "out.csv"]


def write_canvas_files(course: Path, size: int) -> None:
    """Write Canvas's download and grade sheet for a class of this size."""
    with zipfile.ZipFile(course / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for number, data in enumerate(notebooks(course / "lessons" / FILE, size), 10000):
            download.writestr(f"sample_{number}_9{number}_{LESSON}.ipynb", data)
    rows = [f'"Sample, {number}",{number},\n' for number in range(10000, 10000 + size)]
    (course / "sheet.csv").write_text("".join(["Student,ID,Lab (1)\nPoints Possible,,10\n", *rows]))


def write_moodle_files(course: Path, size: int) -> None:
    """Write Moodle's download and worksheet, and set a late policy with slip days.

    Every second student is late.
    """
    rows = [
        "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission)"
    ]
    with zipfile.ZipFile(course / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for n, data in enumerate(notebooks(course / "lessons" / FILE, size)):
            download.writestr(f"Sample No{n}_{n}_assignsubmission_file/{LESSON}.ipynb", data)
            who, time = f"Participant {n},Sample No{n},s{n}@example.org", f"{1 + n % 2} March 2027"
            rows.append(f'{who},Submitted for grading,,10,"{time}, 2:00 PM"')
    (course / "sheet.csv").write_text("\n".join(rows))
    policy = "--due", "2027-03-01 23:59", "--zone", "Europe/Oslo", "--per-day", "10"
    measure(["mlp-course", "late", LESSON, *policy], course)
    measure(["mlp-course", "slip-days", "3"], course)


def time_commands(course: Path) -> dict[str, float]:
    """Import and grade the class, and return the seconds that each timed command took."""
    importing = ["mlp-course", "import", LESSON, "download.zip", "--roster", "sheet.csv"]
    seconds = {"import": measure(importing, course).seconds}
    measure(["nbgrader", "autograde", LESSON], course)
    seconds["export"] = measure(EXPORT, course).seconds
    student = min(folder.name for folder in (course / "submitted").iterdir())
    seconds["score"] = measure(["mlp-course", "score", LESSON, student, "7"], course).seconds
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    systems = {"Canvas": write_canvas_files, "Moodle": write_moodle_files}
    for size, system in itertools.product(parser.parse_args().sizes, systems):
        with tempfile.TemporaryDirectory() as folder:
            course = new_course(Path(folder))
            baseline = min(measure(BASELINE, course).seconds for _ in range(3))
            systems[system](course, size)
            for name, seconds in time_commands(course).items():
                print(f"{size}, {system}: {name} {seconds:.1f} s, {seconds / baseline:.1f}x")


if __name__ == "__main__":
    main()
