"""Fetch uv for each platform, to go in the handout.

It is included because a bare Windows has no reliable way to download an installer.
"""

import gzip
import importlib.metadata
import subprocess
import sys
import tempfile
from pathlib import Path

from ...plumbing.errors import CourseError

PLATFORMS = {
    "setup/uv.exe": "x86_64-pc-windows-msvc",
    "setup/uv-linux.gz": "x86_64-manylinux_2_17",
    "setup/uv-linux-arm.gz": "aarch64-manylinux_2_28",
    "setup/uv-macos.gz": "x86_64-apple-darwin",
}
LICENCE, VERSION = "setup/uv-licence.txt", "setup/uv-version.txt"


def installers(last_build: Path) -> dict[str, bytes]:
    """Return uv's programs, licence and version, by their paths in the handout.

    Those of the last build are used again, so only the first build needs the internet.
    """
    pinned = f"uv=={importlib.metadata.version('uv')}"
    paths = {name: last_build / name for name in (*PLATFORMS, LICENCE, VERSION)}
    if all(map(Path.is_file, paths.values())) and paths[VERSION].read_text() == pinned:
        return {name: path.read_bytes() for name, path in paths.items()}
    files = {VERSION: pinned.encode()}
    for name, platform in PLATFORMS.items():
        program, files[LICENCE] = _fetch(pinned, platform)
        files[name] = gzip.compress(program, 4, mtime=0) if name.endswith(".gz") else program
    return files


def _fetch(pinned: str, platform: str) -> tuple[bytes, bytes]:
    """Download uv for one platform, and return the program and its licence."""
    with tempfile.TemporaryDirectory() as scratch:
        install = ["pip", "install", "--quiet", "--python", sys.executable, "--target", scratch]
        command = [sys.executable, "-m", "uv", *install, "--python-platform", platform, pinned]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise CourseError(
                "The students' installers could not be downloaded, so the handout was not built. "
                f"Check your connection. uv said:\n{done.stderr.strip()}"
            )
        program = next(p for p in Path(scratch).glob("*/uv*") if p.name in ("uv", "uv.exe"))
        return program.read_bytes(), next(Path(scratch).rglob("LICENSE-MIT")).read_bytes()
