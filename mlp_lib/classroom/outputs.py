"""What `--out` may replace: only an earlier file of the kind that it writes."""

from collections.abc import Callable
from pathlib import Path

from ..errors import CourseError


def refuse_to_overwrite(out: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    if out.is_file() and out.stat().st_size and not is_ours(out):
        raise CourseError(f"{out} will not be overwritten, since it is not an earlier {kind}.")
