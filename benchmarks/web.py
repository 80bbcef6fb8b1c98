"""Time import and upload by the web API as the class grows, against `nbgrader db student list`.

The LMS is a stand-in on this machine, so the times leave out a real server's own.

PYTHONPATH=tests python benchmarks/web.py [--sizes 50 500]
"""

import argparse
import itertools
import os
import tempfile
from pathlib import Path

from measure import measure
from sample_class import FILE, LESSON, new_course, notebooks
from stand_ins.server import TOKEN
from web_course import DUE, ON_TIME, SITES

BASELINE = ["nbgrader", "db", "student", "list"]
IMPORT = ["mlp-course", "import", LESSON]
UPLOAD = ["mlp-course", "export", LESSON, "--upload", "--yes"]
STEPS = {"import": IMPORT, "import again": IMPORT, "upload": UPLOAD, "upload again": UPLOAD}


def run_week(name: str, size: int, folder: Path) -> None:
    """Import and upload twice each on the named LMS's stand-in, and print requests and times."""
    os.environ.update(XDG_CONFIG_HOME=str(folder / "config"), MLP_COURSE_TOKEN=TOKEN)
    course = new_course(folder / "course")
    baseline = min(measure(BASELINE, course).seconds for _ in range(3))
    with SITES[name](size) as site:
        assignment = site.add(LESSON, DUE)
        for student, data in enumerate(notebooks(course / "lessons" / FILE, size), 1):
            assignment.hand_in(student, {f"{LESSON}.ipynb": data}, ON_TIME)
        measure(["mlp-course", "connect", name, site.url, "--course", str(site.course)], course)
        for step, command in STEPS.items():
            if step == "upload":
                measure(["nbgrader", "autograde", LESSON], course)
            site.requests.clear()
            seconds = measure(command, course).seconds
            print(
                f"{size}, {name}: {step} {len(site.requests)} requests, {seconds:.1f} s, "
                f"{seconds / baseline:.1f}x"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 500])
    for size, name in itertools.product(parser.parse_args().sizes, SITES):
        with tempfile.TemporaryDirectory() as folder:
            run_week(name, size, Path(folder))


if __name__ == "__main__":
    main()
