"""The lessons that ship with the package, blanks and all."""

from pathlib import Path

SETUP_TAG = "colab-setup"  # of the cell that sets a lesson up on Colab
METADATA_KEY = "mlp_course"  # under which a notebook, a cell or an output keeps what is ours

_PACKAGE = Path(__file__).parent
# A wheel carries lessons/ inside the package; an editable install leaves it beside.
LESSONS = _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "lessons"


def lesson_paths() -> dict[str, Path]:
    return {
        path.stem: path
        for path in sorted(LESSONS.glob("*/*.ipynb"))
        if path.stem == path.parent.name
    }
