"""A course that is connected to a stand-in LMS, and the commands of its week."""

import io
import json
import sys
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from nbgrader.api import Gradebook
from stand_ins.canvas import Canvas
from stand_ins.moodle import Moodle
from stand_ins.server import TOKEN
from support import CORE, mlp, solved

from mlp_lib.classroom.lms.web import http

DUE = datetime(2026, 6, 1, 21, 59, 59, tzinfo=UTC)
ON_TIME = DUE - timedelta(hours=5)
LATE = DUE + timedelta(hours=25)  # two started days
SITES = {"moodle": Moodle, "canvas": Canvas}
# What each earns, out of 100.
ANSWERS = {100: {}, 95: {"relu": "relu/cap-six"}, 75: {"relu": "relu/step"}}


def notebook(percent=100):
    return {f"{CORE}.ipynb": json.dumps(solved(**ANSWERS[percent]))}


def typing(course, text, *words, status=0):
    """Run a command whose questions get these lines as their answers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.StringIO(text))
        return mlp(course, *words, status=status)


def mark_relu(course, points):
    """Mark by hand, as Formgrader does, in the one submission that there is."""
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        (submission,) = gradebook.assignment_submissions(CORE)
        (grade,) = [one for one in submission.notebooks[0].grades if "relu" in one.name]
        grade.manual_score = points
        gradebook.db.commit()


def import_canvas_zip(week, folder, student, *options, uploader=None):
    """Import a student's latest attempt from a download, as Canvas names it."""
    (file,) = week.site.assignments[1].submissions[student].attempts[-1][1]
    name = f"{uploader or f'sample_{1000 + student}'}_{file}_{CORE}.ipynb"
    with zipfile.ZipFile(folder / "submissions.zip", "w") as archive:
        archive.writestr(name, week.site.files[file][1])
    week.run("import", CORE, folder / "submissions.zip", *options)


class Week:
    """Lesson 02 in one LMS. It is connected at its first import."""

    def __init__(self, course, site, autograde):
        self.course, self.site, self._autograde = course, site, autograde
        self.printed = ""

    def run(self, *words, status=0, typed=""):
        said = typing(self.course, typed, *words, status=status)
        self.printed += said
        return said

    def connect(self, *options, status=0, typed=f"{TOKEN}\n"):
        site = self.site
        return self.run(
            "connect",
            site.name,
            site.url,
            "--course",
            site.course,
            *options,
            status=status,
            typed=typed,
        )

    def begin(self, work, **settings):
        """Make the assignment, with each student's percentage handed in on time, and connect."""
        assignment = self.site.add(CORE, DUE, **settings)
        for student, percent in work.items():
            assignment.hand_in(student, notebook(percent), ON_TIME)
        self.connect()
        return assignment

    def take(self, *options, status=0):
        return self.run("import", CORE, *options, status=status)

    def grade(self):
        said = self.take()
        self._autograde(self.course)
        return said

    def upload(self, status=0):
        return self.run("export", CORE, "--upload", "--yes", status=status)

    def finish(self):
        self.grade()
        return self.upload()

    def score(self, student, *words):
        return self.run("score", CORE, self.site.student_id(student), *words)

    def count(self, when):
        return sum(map(when, self.site.requests))

    def assert_nothing_more_is_sent(self):
        saves = self.count(self.site.is_save)
        assert "Nothing to send" in self.upload()
        assert self.count(self.site.is_save) == saves


def week_in(name, course, autograde, monkeypatch, tmp_path):
    """For a fixture. Afterwards, the token must have gone nowhere but to the site itself."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(http, "BACKOFF_SECONDS", 0.001)
    with SITES[name]() as site:
        week = Week(course, site, autograde)
        yield week
        assert not any(TOKEN in request.target for request in site.requests)
        if name == "canvas":
            assert not any(request.mentions(TOKEN) for request in site.file_store.requests)
    written = b"".join(path.read_bytes() for path in course.rglob("*") if path.is_file())
    for secret in (TOKEN, "a-secret-verifier", "a secret password"):
        assert secret not in week.printed and secret.encode() not in written
