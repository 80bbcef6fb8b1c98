"""A Moodle site: signing in, its courses, and what each assignment's settings allow."""

import base64
import binascii
import html
import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ....plumbing.errors import CourseError
from ..moodle import MoodleWeb
from . import moodle_client
from .api import Assignment, AssignmentApi, SiteApi
from .http import LmsError, LmsRefusal
from .moodle_assignment import MoodleAssignment
from .moodle_client import SERVICE, MoodleClient
from .moodle_records import is_blind, is_enabled, time_of

# Where the site's own part of an address ends.
FIRST_PAGE = re.compile(r"/(course|mod|my|login|user|grade|admin)(/|$)|/index\.php")
RUBRIC = "it is graded by a rubric or a marking guide"


class MoodleSite(SiteApi):
    """A Moodle site, as the owner of a token sees it."""

    lms = MoodleWeb()
    takes_password = True

    def __init__(self, site: str, token: str):
        self._client = MoodleClient(site, token)

    @staticmethod
    def split_address(url: str) -> tuple[str, str]:
        parts = urlsplit(url)
        page = FIRST_PAGE.search(parts.path)
        path = parts.path[: page.start()] if page else parts.path.rstrip("/")
        is_course_page = parts.path.endswith("/course/view.php")
        course = parse_qs(parts.query).get("id", [""])[0] if is_course_page else ""
        return f"{parts.scheme}://{parts.netloc.lower()}{path}", course

    @staticmethod
    def about_tokens(site: str) -> str:
        return (
            "Press Enter to sign in with your Moodle password, which is not stored. With single "
            "sign-on, open this in a signed-in browser, and copy the address of its link:\n"
            f"  {site}/admin/tool/mobile/launch.php?service={SERVICE}&passport=1&confirmed=1"
        )

    @staticmethod
    def token_in(text: str) -> str:
        """Return the token in a pasted sign-in link, or else the text itself.

        A sign-in link holds `signature:::token`, and perhaps more, in Base64.
        """
        if "://token=" not in text:
            return text
        encoded = unquote(text.partition("://token=")[2]).rstrip("/")
        try:
            return base64.b64decode(f"{encoded}==").decode().split(":::")[1]
        except (binascii.Error, ValueError, IndexError):
            raise CourseError("That sign-in link is cut short. Copy its address again.") from None

    @staticmethod
    def sign_in(site: str, username: str, password: str) -> str:
        return moodle_client.sign_in(site, username, password)

    def account(self) -> str:
        with self._client.http.reading():
            return self._client.read("core_webservice_get_site_info")["fullname"]

    def courses(self) -> dict[str, str]:
        read = self._client.read
        with self._client.http.reading():
            user = read("core_webservice_get_site_info")["userid"]
            courses = read("core_enrol_get_users_courses", userid=user, returnusercount=0)
            return {str(course["id"]): html.unescape(course["fullname"]) for course in courses}

    def assignments(self, course: str) -> list[Assignment]:
        with self._client.http.reading():
            return [
                _assignment(settings)
                for settings in self._settings_of_assignments(course)
                if is_enabled(settings, "assignsubmission", "file")
            ]

    def open(self, course: str, assignment: str) -> AssignmentApi | None:
        with self._client.http.reading():
            for settings in self._settings_of_assignments(course):
                if str(settings["id"]) == assignment:
                    found = _assignment(settings)
                    if self._has_rubric(settings):
                        found = replace(found, obstacle=RUBRIC)
                    return MoodleAssignment(self._client, found, settings)
        return None

    def _settings_of_assignments(self, course: str) -> list[dict[str, Any]]:
        courses = self._client.read("mod_assign_get_assignments", courseids=[course])["courses"]
        if not courses:
            raise LmsError(f"Moodle shows you no course {course}. Are you still enrolled in it?")
        return courses[0]["assignments"]

    def _has_rubric(self, settings: dict[str, Any]) -> bool:
        """Whether an assignment is graded by a rubric or a marking guide.

        Only an editing teacher is told. For others this is False, and Moodle's own form refuses
        each grade.
        """
        try:
            module = self._client.read("core_course_get_course_module", cmid=settings["cmid"])
        except LmsRefusal:
            return False
        return any(area["method"] for area in module["cm"].get("advancedgrading", []))


def _assignment(settings: dict[str, Any]) -> Assignment:
    takes_pages = is_enabled(settings, "assignfeedback", "file")
    notes = []
    if not takes_pages:
        notes.append("No page can be sent: turn on Feedback files in the assignment's settings.")
    if is_blind(settings):
        notes.append("Grades reach Moodle's gradebook once you reveal the students' identities.")
    if settings["markingworkflow"]:
        notes.append("Workflow states stay as they are. Students see a grade once you release it.")
    return Assignment(
        str(settings["id"]),
        html.unescape(settings["name"]),
        time_of(settings["duedate"]),
        max(float(settings["grade"]), 0),
        _obstacle(settings),
        takes_pages,
        notes,
    )


def _obstacle(settings: dict[str, Any]) -> str:
    """Return why no grade can safely be uploaded to an assignment, or "" if grades can be."""
    if settings["grade"] < 0:
        return "it is graded on a scale, and not in points"
    if settings["grade"] == 0:
        return "it takes no grade"
    if settings["teamsubmission"] and settings["attemptreopenmethod"] in ("untilpass", "automatic"):
        return "a group's attempt is reopened automatically, so one member's grade would end it"
    return ""
