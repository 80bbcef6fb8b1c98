"""Build what students are given, as a folder and a zip.

python scripts/handout.py PARENT_FOLDER [--wheel-url ADDRESS]
"""

import argparse
import filecmp
import gzip
import hashlib
import importlib.metadata
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from nbgrader.coursedir import CourseDirectory
from requests.utils import requote_uri

from mlp_lib.classroom.new_course import generate_lesson
from mlp_lib.files import copy_missing
from mlp_lib.syllabus import SETUP_TAG

ROOT = Path(__file__).resolve().parents[1]
NAME = "mlp-course-handout"
# The installer travels in the handout: a bare Windows has nothing sure to download one with.
INSTALLERS = {
    "uv.exe": "x86_64-pc-windows-msvc",
    "uv-linux.gz": "x86_64-manylinux_2_17",
    "uv-macos.gz": "x86_64-apple-darwin",
}
UNSTAMPED = 'set_up_colab(address="", sha256="")'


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


def build(folder: Path, wheel_url: str) -> Path:
    """Returns the wheel."""
    uv("build", "--wheel", "--no-create-gitignore", "-o", folder, ROOT)
    wheel = next(folder.glob("*.whl"))
    copy_missing(ROOT / "lessons", folder / "lessons")
    for lesson in folder.glob("lessons/*/*.ipynb"):
        stamp_colab_cell(lesson, wheel_url, hashlib.sha256(wheel.read_bytes()).hexdigest())
    shutil.copyfile(ROOT / "requirements.txt", folder / "constraints.txt")
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "handout", folder, ignore=ignore, dirs_exist_ok=True)
    for path in (
        folder / "README.md",
        folder / "environment.yml",
        folder / ".devcontainer/Dockerfile",
    ):
        path.write_bytes(path.read_bytes().replace(b"$wheel", wheel.name.encode()))
    for name, platform in INSTALLERS.items():
        add_installer(folder / "setup" / name, platform)
    return wheel


def uv(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments]).returncode:
        sys.exit("The handout was not built, for the reason above.")


def stamp_colab_cell(path: Path, address: str, sha256: str) -> None:
    notebook = nbformat.read(path, as_version=4)
    call = f"set_up_colab(\n    address={json.dumps(address)},\n    sha256={json.dumps(sha256)},\n)"
    for cell in notebook.cells:
        if SETUP_TAG in cell.metadata.get("tags", []):
            cell.source = cell.source.replace(UNSTAMPED, call)
    nbformat.write(notebook, path)


def add_installer(target: Path, platform: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pinned = f"uv=={importlib.metadata.version('uv')}"
        uv("pip", "install", "--target", scratch, "--python-platform", platform, pinned)
        program = next(p for p in Path(scratch).glob("*/uv*") if p.name in ("uv", "uv.exe"))
        data = program.read_bytes()
        target.write_bytes(gzip.compress(data, 6, mtime=0) if target.suffix == ".gz" else data)
        shutil.copyfile(
            next(Path(scratch).rglob("LICENSE-MIT")), target.with_name("uv-licence.txt")
        )


def web_address(text: str) -> str:
    parts = urlsplit(text)
    if text and not (parts.scheme in ("http", "https") and parts.netloc):
        raise argparse.ArgumentTypeError(f"{text} does not start with https://")
    return requote_uri(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parent", type=Path)
    parser.add_argument("--wheel-url", type=web_address, default="")
    options = parser.parse_args()
    folder = options.parent / NAME
    require_blank_lessons()
    require_unused(folder)
    with tempfile.TemporaryDirectory() as staging:  # a failed build leaves the last one whole
        wheel = build(Path(staging, NAME), options.wheel_url).name
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(Path(staging, NAME), folder)
    print(f"Built {folder} and {shutil.make_archive(str(folder), 'zip', options.parent, NAME)}")
    if options.wheel_url:
        print(f"For Colab, put {folder / wheel} at {options.wheel_url}")


if __name__ == "__main__":
    main()
