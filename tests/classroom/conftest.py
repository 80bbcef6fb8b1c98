import contextlib
import logging

import pytest
from browser import browser_page
from nbgrader.converters.base import NbGraderException
from nbgrader.utils import capture_log
from support import CORE

from mlp_lib.classroom.course import Course
from mlp_lib.classroom.patches import autograde as plugin


@pytest.fixture(scope="module")
def page():
    """It fails a test in which a script breaks, or anything asks for another address."""
    with browser_page() as opened:
        opened.set_default_timeout(10_000)
        opened.faults = []
        opened.on("pageerror", lambda error: opened.faults.append(error))
        opened.on("request", lambda r: r.url.startswith("file:") or opened.faults.append(r.url))
        yield opened
        assert not opened.faults


@pytest.fixture(scope="module")
def autograde(sandbox):
    """`nbgrader autograde` in this process, with a sandbox that is already up. Returns its log."""

    def run(course, lesson=CORE):
        directory = Course.load(course).directory
        directory.assignment_id = lesson
        converter = plugin.CourseAutograde(coursedir=directory, config=directory.config)
        converter.log = logging.Logger("autograde", logging.INFO)
        result = capture_log(converter)
        assert "error" not in result or NbGraderException.__name__ in result["error"], result[
            "error"
        ]
        return result["log"]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plugin, "Sandbox", lambda *_: contextlib.nullcontext(sandbox))
        yield run
