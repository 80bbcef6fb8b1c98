"""A Canvas site: its courses, and what each assignment's settings allow."""

import re
from typing import Any
from urllib.parse import urlsplit

from ..canvas import CanvasWeb
from .api import Assignment, AssignmentApi, SiteApi
from .canvas_assignment import CanvasAssignment
from .canvas_client import CanvasClient
from .canvas_records import is_anonymous, time_of
from .http import LmsRefusal

OWN_DATES = {"override_assignment_dates": "false"}  # not the dates of the teacher's section
OTHER_GRADING = {
    "pass_fail": "it is graded as complete or incomplete (pass/fail), and not in points",
    "letter_grade": "it is graded on a scale of letters, and not in points",
    "gpa_scale": "it is graded on a GPA scale, and not in points",
}


class CanvasSite(SiteApi):
    """A Canvas site, as the owner of a token sees it."""

    lms = CanvasWeb()

    def __init__(self, site: str, token: str):
        self._client = CanvasClient(site, token)

    @staticmethod
    def split_address(url: str) -> tuple[str, str]:
        parts = urlsplit(url)
        course = re.search(r"/courses/(\d+)", parts.path)
        return f"{parts.scheme}://{parts.netloc.lower()}", course[1] if course else ""

    @staticmethod
    def about_tokens(site: str) -> str:
        return f"Make a token for your own use, with New Access Token at {site}/profile/settings"

    def account(self) -> str:
        with self._client.http.reading():
            return self._client.get("users/self")["name"]

    def courses(self) -> dict[str, str]:
        with self._client.http.reading():
            courses = self._client.get_all("courses")
            return {str(one["id"]): one["name"] for one in courses if "name" in one}

    def assignments(self, course: str) -> list[Assignment]:
        with self._client.http.reading():
            return [
                _assignment(settings)
                for settings in self._client.get_all(f"courses/{course}/assignments", OWN_DATES)
                if "online_upload" in settings.get("submission_types", ["online_upload"])
            ]

    def open(self, course: str, assignment: str) -> AssignmentApi | None:
        with self._client.http.reading():
            try:
                settings = self._client.get(f"courses/{course}/assignments/{assignment}", OWN_DATES)
            except LmsRefusal as refusal:
                if refusal.code != "404":
                    raise
                return None
            return CanvasAssignment(self._client, course, _assignment(settings), settings)


def _assignment(settings: dict[str, Any]) -> Assignment:
    if settings.get("post_manually") or is_anonymous(settings):
        note = "Grades and pages stay hidden until you post them. Those already posted do not."
    else:
        note = "Canvas posts grades automatically, so students see them at once."
    return Assignment(
        str(settings["id"]),
        settings["name"],
        time_of(settings.get("due_at")),
        float(settings.get("points_possible") or 0),
        _obstacle(settings),
        notes=[note],
    )


def _obstacle(settings: dict[str, Any]) -> str:
    """Return why no grade can safely be uploaded to an assignment, or "" if grades can be."""
    grading = settings["grading_type"]
    if grading not in ("points", "percent"):
        return OTHER_GRADING.get(grading, "it is not graded")
    if not settings.get("points_possible"):
        return "it is worth no points"
    if settings.get("moderated_grading") and not settings.get("grades_published"):
        return "it uses moderated grading"
    if settings.get("in_closed_grading_period"):
        return "it is in a closed grading period"
    if settings.get("published") is False:
        return "it is not published"
    return ""
