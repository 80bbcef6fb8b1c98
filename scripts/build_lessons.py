"""Run the reference notebooks to refresh their outputs, and generate lessons/ from them.

python scripts/build_lessons.py [LESSON...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbgrader.coursedir import CourseDirectory

from mlp_lib.classroom.new_course import generate_lesson

ROOT = Path(__file__).resolve().parents[1]


def run_reference(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, record_timing=False, coalesce_streams=True).execute()
    notebook.metadata.language_info = {"name": "python"}  # no patch version to churn
    nbformat.write(notebook, path)


def main(names: list[str]) -> None:
    directory = CourseDirectory(root=str(ROOT), source_directory="solutions")
    for name in names or sorted(path.name for path in ROOT.glob("solutions/[!.]*/")):
        run_reference(ROOT / "solutions" / name / f"{name}.ipynb")
        with tempfile.TemporaryDirectory() as staging:
            generate_lesson(directory, name, Path(staging), register=False)
            shutil.copytree(Path(staging, name), ROOT / "lessons" / name, dirs_exist_ok=True)
        print(f"Built {name}")


if __name__ == "__main__":
    main(sys.argv[1:])
