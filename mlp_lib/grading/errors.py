"""The error that ends the grading of one submission."""

from ..plumbing.errors import CourseError


class Ungradable(CourseError):
    """A submission cannot be graded. It is flagged with this reason, and gets no score."""

    def __init__(self, reason: str, is_about_files: bool = False):
        super().__init__(reason)
        self.is_about_files = is_about_files  # if so, the student is told, and can put it right
