"""The list of handouts that this user has started, so that each can point to work in the others."""

import contextlib
import json
from pathlib import Path

import platformdirs

from ..plumbing.files import write_atomically


def started_folders() -> list[Path]:
    """Return the folders on the list. There are none if it is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return [Path(folder) for folder in json.loads(_list_file().read_bytes())]
    return []


def note_start(folder: Path) -> None:
    """Add a folder to the list. A handout starts even if that cannot be written."""
    with contextlib.suppress(OSError):
        folders = sorted({str(one) for one in (*started_folders(), folder.resolve())})
        _list_file().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_list_file(), json.dumps(folders, indent=1).encode())


def _list_file() -> Path:
    return platformdirs.user_state_path("mlp-course", appauthor=False) / "handouts.json"
