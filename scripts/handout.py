"""Build what students are given, as a folder and a zip.

python scripts/handout.py PARENT_FOLDER
"""

import filecmp
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

from nbgrader.coursedir import CourseDirectory

from mlp_lib.classroom.new_course import generate_lesson
from mlp_lib.files import copy_missing

ROOT = Path(__file__).resolve().parents[1]
NAME = "mlp-course-handout"


def require_blank_lessons() -> None:
    """A notebook in lessons/ that someone has worked in would hand out their answers."""
    directory = CourseDirectory(root=str(ROOT), source_directory="solutions")
    with tempfile.TemporaryDirectory() as fresh:
        generate_lesson(directory, "*", Path(fresh), register=False)
        for path in ROOT.glob("lessons/[!.]*/[!.]*"):
            made = Path(fresh, path.relative_to(ROOT / "lessons"))
            if path.is_file() and not (made.exists() and filecmp.cmp(path, made, shallow=False)):
                sys.exit(f"{path} does not come from solutions/. Move it, and run `make lessons`.")


def require_unused(folder: Path) -> None:
    """The last build is deleted, so nobody may have worked in it."""
    archive = folder.with_suffix(".zip")
    for path in folder.rglob("*.ipynb"):
        if not archive.exists() or path.stat().st_mtime > archive.stat().st_mtime:
            sys.exit(f"{path} has changed since it was built. Move {folder} away first.")


def build(folder: Path) -> None:
    subprocess.run(
        ["uv", "build", "-q", "--wheel", "--no-create-gitignore", "-o", folder, ROOT], check=True
    )
    wheel = next(folder.glob("*.whl")).name
    copy_missing(ROOT / "lessons", folder / "lessons")
    shutil.copyfile(ROOT / "requirements.txt", folder / "constraints.txt")
    for template in filter(Path.is_file, (ROOT / "handout").rglob("*")):
        target = folder / template.relative_to(ROOT / "handout")
        target.parent.mkdir(exist_ok=True)
        target.write_text(Template(template.read_text()).substitute(wheel=wheel))


def main(parent: Path) -> None:
    require_blank_lessons()
    require_unused(parent / NAME)
    shutil.rmtree(parent / NAME, ignore_errors=True)
    build(parent / NAME)
    print(
        f"Built {parent / NAME} and {shutil.make_archive(str(parent / NAME), 'zip', parent, NAME)}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
