"""A notice at the top of a student's index, which is there before any cell has been run."""

import json
from pathlib import Path

from ..checking import show
from ..notebook.reading import UnreadableNotebook, read_notebook
from ..plumbing.files import write_atomically
from .handouts import NOTICE_ID

COLOUR = "#E69F00"


def notice_html(sentences: list[str]) -> str:
    """Return a coloured box with a paragraph for each sentence, or "" if there are none."""
    paragraphs = "".join(f"<p>{show.prose(' '.join(one.splitlines()))}</p>" for one in sentences)
    return show.box(paragraphs, COLOUR) if sentences else ""


def set_notice(index: Path, sentences: list[str]) -> None:
    """Add, change or remove the notice. The file is left alone if it says this already."""
    try:
        notebook = read_notebook(index)
    except (UnreadableNotebook, OSError):
        return
    html = notice_html(sentences)
    if "".join(cell.source for cell in notebook.cells if cell.id == NOTICE_ID) == html:
        return
    cells = [cell.fields for cell in notebook.cells if cell.id != NOTICE_ID]
    if html:
        locked = {"editable": False}
        cells.insert(
            0, {"cell_type": "markdown", "id": NOTICE_ID, "metadata": locked, "source": html}
        )
    write_atomically(index, json.dumps(notebook.fields | {"cells": cells}, indent=1).encode())
