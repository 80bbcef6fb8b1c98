"""Make a wheel of the installed package, with a course's lessons and exercises in it."""

import base64
import hashlib
import importlib.metadata
import re
from collections.abc import Collection, Mapping

from ... import __version__
from ...plumbing.editions import LESSONS_IN_WHEEL
from ..bundling import package_files, zipped

BRIDGE = "mlp_course.pth"
FOR_JUPYTER = {
    "ipython_kernel_config.json": "etc/ipython/ipython_kernel_config.json",
    "autosave.json": "share/jupyter/labextensions/mlp-course-autosave/package.json",
    "autosave.js": "share/jupyter/labextensions/mlp-course-autosave/static/autosave.js",
}
WHEEL = b"Wheel-Version: 1.0\nGenerator: mlp-course\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel(
    edition: int, lessons: Mapping[str, bytes], exercises: Collection[str]
) -> tuple[str, bytes]:
    """Return the name and the bytes of a wheel with these lessons' files and exercises.

    Each edition has its own version, or pip would skip it.
    """
    version = f"{__version__}.post{edition}"
    stem, package = f"mlp_course-{version}", package_files(exercises)
    files = package | {LESSONS_IN_WHEEL + name: data for name, data in lessons.items()}
    # These go where pyproject.toml puts them. BRIDGE is installed beside the package, not in it.
    installed = importlib.metadata.distribution("mlp-course")
    files[BRIDGE] = installed.locate_file(BRIDGE).read_bytes()
    for name, place in FOR_JUPYTER.items():
        files[f"{stem}.data/data/{place}"] = package[f"mlp_lib/startup/{name}"]
    files |= {
        f"{stem}.dist-info/{name}": data for name, data in _dist_info(installed, version).items()
    }
    record = f"{stem}.dist-info/RECORD"
    lines = [*(_record_line(name, data) for name, data in files.items()), f"{record},,"]
    return f"{stem}-py3-none-any.whl", zipped(files | {record: "\n".join(lines).encode()})


def _dist_info(installed: importlib.metadata.Distribution, version: str) -> dict[str, bytes]:
    """Return the files of the wheel's .dist-info folder, except RECORD."""
    licences = [f"licenses/{name}" for name in installed.metadata.get_all("License-File", [])]
    texts = {
        name: installed.read_text(name) or ""
        for name in ("METADATA", "entry_points.txt", *licences)
    }
    texts["METADATA"] = re.sub(
        r"(?m)^Version: .*", f"Version: {version}", texts["METADATA"], count=1
    )
    return {name: text.encode() for name, text in texts.items()} | {"WHEEL": WHEEL}


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    quoted = name.replace('"', '""')
    return f'"{quoted}",sha256={digest},{len(data)}'
