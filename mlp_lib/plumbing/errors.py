"""The error that users are shown as a plain message, with no traceback."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


class CourseError(Exception):
    """Something that the user can fix. The message says what, and is shown with no traceback."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the stack."""
        return [str(self)]


@contextlib.contextmanager
def database_errors() -> Iterator[None]:
    """Turn a database's OperationalError into a CourseError.

    SQLite and SQLAlchemy both give that name to a full disk, or a lock that is never freed.
    """
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "OperationalError":
            raise
        raise CourseError(
            f"The course's records cannot be written ({getattr(error, 'orig', error)}). If the "
            "disk is full, make room. Then run this again."
        ) from None
