"""Find the pictures in a cell, and return each as a `data:` URL."""

import base64
import contextlib
import mimetypes
import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from ...notebook.cell import Cell
from ...running.files import Files

PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
INLINE_PICTURE = re.compile(r"data:(image/[\w+]{1,9});base64,\s*([\w+/=]+)")
LINKED_FILE = re.compile(
    r"""\]\(<?([^()<>]{1,200}?)>?(?: "[^"]{0,200}")?\)|src=["']([^"']{1,200})"""
)


def pictures_in(cell: Cell, files: Files) -> Iterator[str]:
    """Yield the pictures that a cell has pasted, plotted, in its HTML, or links to in `files`."""
    encoded = [(kind, _text(data)) for bundle in cell.media for kind, data in bundle.items()]
    for html in [cell.source, *(text for kind, text in encoded if kind == "text/html")]:
        encoded += INLINE_PICTURE.findall(html)
    for kind, text in encoded:
        with contextlib.suppress(ValueError):
            is_markup = text.lstrip().startswith("<")  # as an output holds its SVG
            yield from _data_url(kind, text.encode() if is_markup else _decoded(text))
    for name in linked_files(cell):
        yield from picture_file(files.beside(name), files)


def linked_files(cell: Cell) -> list[str]:
    """Return the paths, from the notebook, that a cell's Markdown or HTML links to."""
    links = ("".join(groups) for groups in LINKED_FILE.findall(cell.source))
    return list(dict.fromkeys(posixpath.normpath(unquote(link)) for link in links))


def picture_file(name: str, files: Files) -> Iterator[str]:
    """Yield the `data:` URL of one of the files, if it is a picture."""
    return _data_url(mimetypes.guess_type(name)[0], files.contents.get(name, b""))


def _text(data: object) -> str:
    return "".join(map(str, data)) if isinstance(data, list) else str(data)


def _decoded(text: str) -> bytes:
    return base64.b64decode("".join(text.split()), validate=True)


def _data_url(kind: str | None, data: bytes) -> Iterator[str]:
    """Yield a `data:` URL, if the data is of a known kind of picture.

    It is encoded afresh, so that nothing of the student's own text stands in a page.
    """
    if kind in PICTURE_TYPES and data:
        yield f"data:{kind};base64,{base64.b64encode(data).decode()}"
