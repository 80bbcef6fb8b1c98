"""The error that ends the grading of one submission."""

from ..plumbing.errors import CourseError


class Ungradable(CourseError):
    """The submission is flagged with this reason, and gets no score."""
