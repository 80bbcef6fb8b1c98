class CourseError(Exception):
    """Something that the user can mend. The message says what, and is shown with no traceback."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the stack."""
        return [str(self)]
