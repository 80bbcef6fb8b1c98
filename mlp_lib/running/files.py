"""The files that a notebook finds around it when it runs."""

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Files:
    """The contents of the files to put in a scratch folder, before a notebook runs there."""

    contents: Mapping[str, bytes] = field(default_factory=dict)  # by path, with slashes
    home: str = "."  # the notebook's folder among them
    left_out: list[str] = field(default_factory=list)  # paths that were too large to include

    def beside(self, name: str) -> str:
        """Return the path among these files of `name`, which is relative to the notebook."""
        return posixpath.normpath(posixpath.join(self.home, name))

    def adding(self, more: Mapping[str, bytes]) -> "Files":
        """Return these files, with more beside the notebook."""
        added = {self.beside(name): data for name, data in more.items()}
        return replace(self, contents={**self.contents, **added})

    def lay_out(self) -> None:
        """Write the files into the working folder, and then change to the notebook's folder."""
        for name, data in self.contents.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)
        Path(self.home).mkdir(parents=True, exist_ok=True)
        os.chdir(self.home)
