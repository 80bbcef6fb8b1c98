"""What the course adds to nbgrader's way of making a lesson from its solution notebook."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode
from nbgrader.converters import GenerateAssignment
from traitlets import Unicode

from ..grading.read.support import Mentions, files_in, why_withheld
from ..notebook.document import Notebook
from ..notebook.reading import UnreadableNotebook, read_notebook
from ..notebook.stamp import digest_of
from ..plumbing.errors import CourseError
from ..plumbing.syllabus import METADATA_KEY

HAND_IN = "hand-in"  # the id of a lesson's last cell, and the name of a course's own text for it
HAND_IN_STEP = "3. **Hand in"


def hand_in_text(root: Path) -> str:
    """Return the course's own instructions for handing in, from hand-in.md, or "" if none."""
    path = root / f"{HAND_IN}.md"
    try:
        return path.read_text(encoding="utf-8-sig").strip() if path.is_file() else ""
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not in UTF-8. Save it again in that encoding.") from None


def _hand_in_cell_text(usual: str, own: str) -> str:
    """Return the text of a lesson's last cell, given the usual text and the course's own.

    An own text that starts with a heading is the whole cell. Any other replaces only the step that
    says where to hand in.
    """
    first_steps, found, _ = usual.partition(HAND_IN_STEP)
    if own.startswith("#") or not found:
        return own
    return f"{first_steps}{HAND_IN_STEP} this one `.ipynb` file.**\n\n{own}"


class FinishLesson(Preprocessor):
    """The last preprocessor in making a lesson.

    It adds the course's own instructions for handing in, removes what could give the solution away,
    and notes a digest of each cell.
    """

    hand_in = Unicode()

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        if self.hand_in:
            usual = "".join(cell.source for cell in nb.cells if cell.get("id") == HAND_IN)
            nb.cells = [cell for cell in nb.cells if cell.get("id") != HAND_IN]
            nb.cells.append(
                nbformat.v4.new_markdown_cell(_hand_in_cell_text(usual, self.hand_in), id=HAND_IN)
            )
            if nb.nbformat_minor < 5:  # before format 4.5, cells have no ids
                del nb.cells[-1]["id"]
        for cell in (cell for cell in nb.cells if "attachments" in cell):
            # A picture in a model answer would outlive the text that shows it.
            text = unquote(cell.source)
            attached = cell.attachments.items()
            cell.attachments = {
                name: data for name, data in attached if f"attachment:{name}" in text
            }
        nb.metadata.pop("widgets", None)  # their saved state can show what the solution printed
        nb.metadata[METADATA_KEY] = {"cells": [digest_of(cell.source) for cell in nb.cells]}
        return nb, resources


def refuse_brackets(root: Path) -> None:
    """Raise CourseError if the course's path has square brackets in it.

    nbgrader looks for files with the course's path as a pattern, in Formgrader too.
    """
    if re.search(r"\[.+\]", str(root.resolve())):
        raise CourseError(
            f"nbgrader finds nothing in a path with [ and ]. Rename {root.resolve()}."
        )


class GenerateLesson(GenerateAssignment):
    """nbgrader's GenerateAssignment, with `FinishLesson`, and without files that leak answers."""

    def start(self) -> None:
        self._hand_in = hand_in_text(Path(self.coursedir.root))
        self.withheld: dict[str, dict[str, bytes]] = {}  # by assignment and path
        super().start()

    def set_permissions(self, assignment_id: str, student_id: str) -> None:
        """Remove the files that students must not get, and then set the permissions.

        This is nbgrader's last step. By now it has copied every file from the source folder, even a
        backup of the solutions.
        """
        folder = Path(self._format_dest(assignment_id, student_id))
        generated = [folder / Path(source).name for source in self.notebooks]
        released = [c for path in generated if path.is_file() for c in read_notebook(path).cells]
        sources = [c.source for source in self.notebooks for c in read_notebook(Path(source)).cells]
        mentions = Mentions.of(released, sources).with_hidden_modules(files_in(folder))
        if released:
            self._withhold_files(assignment_id, folder, generated, mentions)
        super().set_permissions(assignment_id, student_id)

    def _withhold_files(
        self, assignment_id: str, folder: Path, generated: list[Path], mentions: Mentions
    ) -> None:
        """Delete each file that students must not get, and note it in `withheld`."""
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path not in generated:
                name, data = path.relative_to(folder).as_posix(), path.read_bytes()
                if why := why_withheld(name, data, mentions):
                    self.log.warning("%s is left out: %s.", name, why)
                    self.withheld.setdefault(assignment_id, {})[name] = data
                    path.unlink()
                else:
                    self.log.info("%s goes to students.", name)

    def convert_notebooks(self) -> None:
        self.exporter.register_preprocessor(FinishLesson(hand_in=self._hand_in), enabled=True)
        super().convert_notebooks()


def with_earlier_cells_noted(released: bytes, replaced: Path) -> bytes:
    """Return a new release of a notebook, with a note of the cells that earlier ones had.

    `replaced` is the previous release. Students may still be working in a copy of that.
    """
    try:
        old = read_notebook(replaced)
    except (OSError, UnreadableNotebook):
        return released
    node = nbformat.reads(released.decode(), as_version=4)
    new = Notebook.of(node)
    gone = {
        "earlier_cells": sorted(
            old.earlier_cells.union(_given_cell_digests(old)) - _given_cell_digests(new)
        ),
        "dropped_answers": sorted(
            old.dropped_answers.union(_answer_names(old)) - _answer_names(new)
        ),
    }
    if not any(gone.values()):
        return released
    node.metadata.setdefault(METADATA_KEY, {}).update(gone)
    return nbformat.writes(node).encode()


def _given_cell_digests(notebook: Notebook) -> set[str]:
    """Return the cells' digests, but not those of answer cells, which may hold someone's work."""
    return {cell.digest for cell in notebook.cells if not cell.is_answer}


def _answer_names(notebook: Notebook) -> set[str]:
    return {cell.grade_id for cell in notebook.cells if cell.is_answer}
