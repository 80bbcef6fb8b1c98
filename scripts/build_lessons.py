"""Run the solution notebooks to refresh their outputs, and generate lessons/ from them.

python scripts/build_lessons.py [LESSON...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell
from nbgrader.coursedir import CourseDirectory

from mlp_lib.classroom.new_course import generate_lesson
from mlp_lib.plots.widgets import VIEW
from mlp_lib.plumbing.syllabus import METADATA_KEY, SETUP_TAG

ROOT = Path(__file__).resolve().parents[1]
CELLS = ROOT / "scripts/cells"


def renew_shared_cells(notebook: nbformat.NotebookNode) -> None:
    """Put in the current cells that all lessons share: resuming, Colab's set-up, handing in."""
    folded = {"cellView": "form", "jupyter": {"source_hidden": True}, "tags": [SETUP_TAG]}
    setup = new_code_cell(_text_of("colab-setup.py"), id="colab-setup", metadata=folded)
    back, hand_in = (
        new_markdown_cell(_text_of(f"{n}.md"), id=n) for n in ("coming-back", "hand-in")
    )
    title, *rest = [
        cell for cell in notebook.cells if cell.id not in (back.id, setup.id, hand_in.id)
    ]
    notebook.cells = [title, back, nbformat.from_dict(setup), *rest, hand_in]


def _text_of(name: str) -> str:
    return (CELLS / name).read_text(encoding="utf-8").strip()


def run_solution(path: Path) -> None:
    """Run a solution notebook, and save it with its new outputs."""
    notebook = nbformat.read(path, as_version=4)
    renew_shared_cells(notebook)
    settings = {"record_timing": False, "coalesce_streams": True, "store_widget_state": False}
    with tempfile.TemporaryDirectory() as folder:  # for the files that it writes
        NotebookClient(notebook, timeout=600, **settings).execute(cwd=folder)
    notebook.metadata.language_info = {"name": "python"}  # no version, which would vary
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    for output in outputs:
        output.get("metadata", {}).pop(METADATA_KEY, None)  # the checker's digest would vary too
        output.get("data", {}).pop(VIEW, None)  # a widget is of no use without its kernel
    nbformat.write(notebook, path)


def main(names: list[str]) -> None:
    directory = CourseDirectory(root=str(ROOT), source_directory="solutions")
    for name in names or sorted(path.name for path in ROOT.glob("solutions/[!.]*/")):
        run_solution(ROOT / "solutions" / name / f"{name}.ipynb")
        with tempfile.TemporaryDirectory() as staging:
            generate_lesson(directory, name, Path(staging), register=False)
            shutil.copytree(Path(staging, name), ROOT / "lessons" / name, dirs_exist_ok=True)
        print(f"Built {name}")


if __name__ == "__main__":
    main(sys.argv[1:])
