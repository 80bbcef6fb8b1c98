"""The `mlp-course` command. Each sub-command imports what it needs, so `--help` is quick."""

import io
import os
import sys
import sysconfig

from ..plumbing.errors import CourseError, database_errors

NO_CLICK = (
    "mlp-course: this release needs the package click. Start the course with its start file, "
    "which installs it, or run: python -m pip install click"
)


def main(arguments: list[str] | None = None) -> None:
    """Run a command line, and exit. A user's mistake is one message, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows has no ✓ in a pipe's or file's encoding
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # As if the environment were active: nbgrader runs `alembic`, and students run `mlp-course`.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    try:
        from .commands import mlp_course
    except ModuleNotFoundError as error:  # `update` installs the checker, and no other package
        if error.name != "click":
            raise
        sys.exit(NO_CLICK)
    try:
        with database_errors():
            mlp_course.main(arguments, prog_name="mlp-course", windows_expand_args=False)
    except OSError as error:
        sys.exit(f"mlp-course: {error.filename or 'a file'}: {error.strerror or error}")
    except CourseError as error:
        from ..checking.show import printable

        sys.exit(f"mlp-course: {printable(str(error))}")
