"""Build the handout of this repository's own lessons, as a folder and a zip.

python scripts/handout.py PARENT_FOLDER [--wheel-url ADDRESS]
"""

import argparse
import sys
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from mlp_lib import own_exercises
from mlp_lib.classroom.handout.build import build_handout
from mlp_lib.plumbing.errors import CourseError

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parent", type=Path)
    parser.add_argument("--wheel-url", default="")
    options = parser.parse_args()
    own_exercises.use(ROOT)
    course = CourseDirectory(
        root=str(ROOT), source_directory="solutions", release_directory="lessons"
    )
    try:
        built = build_handout(
            course, options.parent / "mlp-course-handout", None, options.wheel_url
        )
    except CourseError as error:
        sys.exit(str(error))
    print(*built.lines(), sep="\n")


if __name__ == "__main__":
    main()
