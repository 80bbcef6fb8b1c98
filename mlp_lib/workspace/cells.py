"""Cells as plain JSON: a student's notebook may break rules that nbformat keeps."""

import hashlib
import re
from typing import Any

from ..grading.read import stamp
from ..plumbing.syllabus import METADATA_KEY, SETUP_TAG

Json = dict[str, Any]


def with_distinct_ids(cells: list[Json]) -> list[Json]:
    """Of two with one id, the first keeps it."""
    taken: set[str] = set()
    result = []
    for index, cell in enumerate(cells):
        name = id_of(cell)
        while not name or name in taken or not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            name = hashlib.sha256(f"{name}{index}".encode()).hexdigest()[:8]
        taken.add(name)
        result.append(cell | {"id": name})
    return result


def as_own(cell: Json) -> Json:
    locks = ("nbgrader", "deletable", "editable")
    return cell | {"metadata": {k: v for k, v in metadata_of(cell).items() if k not in locks}}


def markdown(text: str) -> Json:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def _field(owner: Json, name: str) -> Json:
    return value if isinstance(value := owner.get(name), dict) else {}


def metadata_of(owner: Json) -> Json:
    return _field(owner, "metadata")


def facts_of(notebook: Json) -> Json:
    return _field(metadata_of(notebook), METADATA_KEY)


def nbgrader_of(cell: Json) -> Json:
    return _field(metadata_of(cell), "nbgrader")


def name_of(cell: Json) -> str:
    return str(nbgrader_of(cell).get("grade_id") or "")


def id_of(cell: Json) -> str:
    return str(cell.get("id") or metadata_of(cell).get("id") or "")


def is_answer(cell: Json) -> bool:
    return bool(nbgrader_of(cell).get("solution"))


def defines(cell: Json) -> str:
    """The first function in a cell of code."""
    found = (
        re.search(r"(?m)^def (\w+)", source_of(cell)) if cell.get("cell_type") == "code" else None
    )
    return found[1] if found else ""


def docstring_of(cell: Json) -> list[str]:
    found = re.search(r'(?s)"""(.*?)"""', source_of(cell))
    return found[1].split() if found else []


def is_setup(cell: Json) -> bool:
    tags = metadata_of(cell).get("tags") or []
    return SETUP_TAG in tags or "\ndef set_up_colab(" in source_of(cell)


def source_of(cell: Json) -> str:
    return "".join(cell["source"]).replace("\r\n", "\n").encode(errors="replace").decode()


def digest_of(cell: Json) -> str:
    return stamp.digest_of(source_of(cell))
