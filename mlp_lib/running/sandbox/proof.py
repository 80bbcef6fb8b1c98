"""The first task in a sandbox: try the reads that must work, and those that must not."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...plumbing.idx import MNIST_FOLDER
from ..child import Channel


@dataclass(frozen=True)
class Proof:
    readable: list[Path]
    secrets: list[Path]

    def __call__(self, channel: Channel) -> None:
        Path("trial").write_bytes(b"x")
        for path in [*self.readable, MNIST_FOLDER, Path(os.__file__), Path("trial").absolute()]:
            if not _can_read(path):
                channel.send({"problem": f"It cannot read {path}, which it needs"})
        for path in filter(_can_read, self.secrets):
            channel.send({"problem": f"It can read {path}, which it must not"})


def _can_read(path: Path) -> bool:
    """Of a folder, its list of names and then one of its files."""
    try:
        files = [path]
        if path.is_dir():
            files = [
                entry for entry in path.iterdir() if not entry.is_symlink() and entry.is_file()
            ]
        for file in [file for file in files if file.stat().st_mode & 0o004 or file == path][:1]:
            with file.open("rb") as opened:
                opened.read(1)
    except OSError:
        return False
    return True
