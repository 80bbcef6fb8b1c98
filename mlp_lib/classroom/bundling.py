"""Collect the installed package's files, for a handout's wheel or for Gradescope."""

import io
import zipfile
from collections.abc import Collection

from .. import own_exercises
from ..plumbing.syllabus import PACKAGE


def package_files(exercises: Collection[str]) -> dict[str, bytes]:
    """Return the package's files by path, as "mlp_lib/data.py".

    The lessons are left out. Of the course's own exercises, only the named ones are included.
    """
    paths = [path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*")) if path.is_file()]
    left_out = ("lessons", "own_exercises")
    files = {
        path.as_posix(): (PACKAGE / path).read_bytes()
        for path in paths
        if path.parts[0] not in left_out and "__pycache__" not in path.parts
    }
    own = {"__init__.py": (own_exercises.BUNDLED / "__init__.py").read_bytes()}
    own |= own_exercises.files_for(exercises)
    files |= {f"own_exercises/{name}": data for name, data in own.items()}
    return {f"{PACKAGE.name}/{name}": data for name, data in files.items()}


def zipped(files: dict[str, bytes]) -> bytes:
    """Return a zip of these files, in which scripts (those that start with #!) are executable."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            mode = 0o100755 if content.startswith(b"#!") else 0o100644
            info.external_attr = mode << 16  # where a zip keeps a Unix file mode
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()
