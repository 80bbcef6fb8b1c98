"""Import, export, report and feedback as the class grows, against `nbgrader db student list`.

That baseline does nothing but start up and open the same gradebook.

python benchmarks/classroom.py [--sizes 200 2000]
"""

import argparse
import tempfile
import zipfile
from pathlib import Path

from measure import measure
from sample_class import FILE, LESSON, new_course, notebooks

COMMANDS = {
    "export": ["mlp-course", "export", LESSON, "--into", "sheet.csv", "--out", "out.csv"],
    "report": ["mlp-course", "report", LESSON],
    "feedback": ["nbgrader", "generate_feedback", LESSON],
}


def write_canvas_files(course: Path, size: int) -> None:
    with zipfile.ZipFile(course / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for number, data in enumerate(notebooks(course / "lessons" / FILE, size), 10000):
            download.writestr(f"sample_{number}_9{number}_{LESSON}.ipynb", data)
    rows = [f'"Sample, {number}",{number},\n' for number in range(10000, 10000 + size)]
    (course / "sheet.csv").write_text("".join(["Student,ID,Lab (1)\nPoints Possible,,10\n", *rows]))


def time_commands(course: Path) -> dict[str, float]:
    importing = ["mlp-course", "import", LESSON, "download.zip", "--roster", "sheet.csv"]
    seconds = {"import": measure(importing, course).seconds}
    measure(["nbgrader", "autograde", LESSON], course)
    return seconds | {name: measure(command, course).seconds for name, command in COMMANDS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            course = new_course(Path(folder))
            baseline = measure(["nbgrader", "db", "student", "list"], course).seconds
            write_canvas_files(course, size)
            for name, seconds in time_commands(course).items():
                print(f"{size}: {name} {seconds:.1f} s, {seconds / baseline:.1f}x the baseline")


if __name__ == "__main__":
    main()
