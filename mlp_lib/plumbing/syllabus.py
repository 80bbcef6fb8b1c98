"""The lessons that ship with the package, blanks and all."""

import hashlib
from pathlib import Path

SETUP_TAG = "colab-setup"  # of the cell that sets a lesson up on Colab
INDEX = "index.ipynb"
# Lesson 08 writes this file, and an ungraded notebook in a folder beside the lessons reads it.
LAST_LESSON = "08-to-a-framework"
EXPORTED_NETWORK = "my-network.npz"
PYTORCH_NOTEBOOK = "pytorch/train-on.ipynb"
METADATA_KEY = "mlp_course"  # under which a notebook, a cell or an output keeps what is ours

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries lessons/ inside the package; an editable install leaves it beside.
LESSONS = PACKAGE / "lessons" if (PACKAGE / "lessons").is_dir() else PACKAGE.parent / "lessons"


def lesson_paths(folder: Path = LESSONS) -> dict[str, Path]:
    """Return the path of each NAME/NAME.ipynb in a folder, by name and in order."""
    return {
        path.stem: path
        for path in sorted(folder.glob("*/*.ipynb"))
        if path.stem == path.parent.name
    }


def source_digest(*layers: str) -> str:
    """Return a digest of the package's code in these folders, whatever its line endings."""
    paths = [path for layer in layers for path in (PACKAGE / layer).rglob("*.py")]
    code = b"".join(path.read_bytes() for path in sorted(paths, key=Path.as_posix))
    return hashlib.sha256(code.replace(b"\r\n", b"\n")).hexdigest()
