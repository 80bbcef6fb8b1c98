import pytest
from browser import browser_page
from web_course import SITES, week_in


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


@pytest.fixture(params=SITES)
def week(request, course, autograde, monkeypatch, tmp_path):
    yield from week_in(request.param, course, autograde, monkeypatch, tmp_path)


@pytest.fixture
def moodle(course, autograde, monkeypatch, tmp_path):
    yield from week_in("moodle", course, autograde, monkeypatch, tmp_path)


@pytest.fixture
def canvas(course, autograde, monkeypatch, tmp_path):
    yield from week_in("canvas", course, autograde, monkeypatch, tmp_path)
