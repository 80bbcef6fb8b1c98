"""Copy the lessons, never over a student's work, and open JupyterLab on the index."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from ..files import copy_missing
from ..syllabus import LESSONS


def copy_lessons(folder: Path) -> None:
    added = copy_missing(LESSONS, folder)
    print(f"The lessons are in {folder}: {len(added)} files added, none overwritten.", flush=True)


def open_lab(folder: Path, options: list[str]) -> NoReturn:
    os.chdir(folder)
    as_root = ["--allow-root"] if os.geteuid() == 0 else []  # as in most containers
    index = "--LabApp.default_url=/lab/tree/index.ipynb"
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", index, *as_root, *options])
