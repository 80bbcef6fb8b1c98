"""When the LMS or the network fails, a message says so, and running again finishes the job."""

import time

import pytest
from stand_ins.server import HANG_UP, TOKEN, Response, Server
from support import CORE, exported

from mlp_lib.classroom.export import upload
from mlp_lib.classroom.lms.web import http

pytestmark = pytest.mark.slow

WORK = {1: 100, 2: 95, 3: 75}
ALWAYS = 1000
FAULTS = {
    "throttled": (Response(b"", 429, {"Retry-After": "0"}), "too many requests"),
    "down": (Response(b"Bad gateway", 502), "not working just now"),
    "hung up": (HANG_UP, "broke off"),
    "a login page": (Response(b"<html>Log in</html>"), "did not answer as"),
    "another form": (Response({"unknown": True}), "not known here"),
}


def assert_finished(week, assignment):
    assert {student: assignment.grade(student) for student in WORK} == WORK
    assert all(len(assignment.pages(student)) == 1 for student in WORK)
    assert set(assignment.notified.values()) == {1}
    week.assert_nothing_more_is_sent()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_site_that_keeps_failing(week, fault):
    week.begin(WORK)
    response, message = FAULTS[fault]
    week.site.fail(lambda request: True, response, times=ALWAYS)
    assert message in week.take(status=1)


@pytest.mark.parametrize("fault", ["throttled", "down", "hung up"])
def test_a_reading_is_tried_again(week, fault):
    week.begin(WORK)
    week.site.fail(week.site.is_download, FAULTS[fault][0], skip=1)
    assert "3 new" in week.take()


def test_a_time_out(week, monkeypatch):
    week.begin(WORK)
    monkeypatch.setattr(http, "READ_SECONDS", 0.05)
    week.site.fail(lambda request: True, lambda: time.sleep(1), times=ALWAYS)
    assert "did not answer in time" in week.take(status=1)


def test_an_import_that_is_cut_short_keeps_what_has_come(week):
    assignment = week.begin(WORK)

    def expire(request, answer):
        if week.count(week.site.is_download) == 2:
            week.site.token = "another"
        return (
            answer(request)
            if week.site.token == TOKEN or week.site.name == "moodle"
            else Response(b"", 401, {"WWW-Authenticate": "Bearer"})
        )

    week.site.fault = expire
    said = week.take(status=1)
    assert "1 new" in said and "may have expired" in said
    week.site.token, week.site.fault = TOKEN, lambda request, answer: answer(request)
    assert "1 unchanged, 2 new" in week.grade()
    week.upload()
    assert_finished(week, assignment)


@pytest.mark.parametrize("response", [Response(b"<html>Log in</html>"), Response(b"", 404)])
def test_a_file_that_does_not_come_whole_holds_only_its_owner(week, response):
    week.begin(WORK)
    week.site.fail(week.site.is_download, response, times=2 if week.site.name == "canvas" else 1)
    assert "did not send it whole" in week.take(status=1)
    assert exported(week.course)[week.site.student_id(1)][0] == "held"
    assert "2 unchanged, 1 new" in week.take()


def test_a_file_that_the_server_always_fails_on_does_not_stop_the_rest(week):
    assignment = week.begin(WORK)
    week.site.fail(week.site.is_download, Response(b"", 500), times=http.RETRIES + 1)
    said = week.take(status=1)
    assert "2 new" in said and "Not downloaded" in said
    week.finish()
    assert_finished(week, assignment)


@pytest.mark.parametrize("after_acting", [False, True])
@pytest.mark.parametrize("fault", ["down", "hung up"])
def test_a_save_that_fails_is_never_repeated_blindly(week, fault, after_acting):
    assignment = week.begin(WORK)
    week.grade()
    week.site.fail(week.site.is_save, FAULTS[fault][0], skip=1, after_acting=after_acting)
    said = week.upload(status=1)
    assert "1 grade and 1 page" in said and "Sample No2: it could not be read back" in said
    assert "Held" not in week.upload()
    assert_finished(week, assignment)


def test_a_throttled_save_is_repeated(week):
    assignment = week.begin(WORK)
    week.site.fail(week.site.is_save, FAULTS["throttled"][0], times=2)
    week.finish()
    assert_finished(week, assignment)


def test_a_grade_of_a_killed_run_is_not_taken_for_a_teachers(week, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    assignment = week.begin(WORK)
    week.grade()
    with monkeypatch.context() as patch:
        patch.setattr(upload._Sender, "_read_back", interrupt)
        week.upload(status=1)
    week.score(1, 10)
    week.upload()
    assert [assignment.grade(student) for student in WORK] == [50, 95, 75]


def test_a_save_that_is_dropped_in_silence_is_named(week):
    assignment = week.begin(WORK)
    week.grade()
    week.site.fail(week.site.is_save, Response([] if week.site.name == "moodle" else {}), skip=1)
    assert "Sample No2: 95 was sent, and the LMS shows none" in week.upload(status=1)
    week.upload()
    assert_finished(week, assignment)


def test_a_message_that_repeats_the_token_does_not_show_it(week):
    week.begin(WORK)
    error = {
        "errorcode": "x",
        "exception": "x",
        "message": f"Bad {TOKEN}\x1b[2J",
        "error": f"Bad {TOKEN}\x1b[2J",
    }
    week.site.fail(lambda request: True, Response(error), times=ALWAYS)
    said = week.take(status=1)
    assert "Bad [hidden]" in said and "\x1b" not in said


@pytest.mark.parametrize("status", [302, 307])
def test_the_token_follows_no_redirect(week, status):
    week.begin(WORK)
    with Server() as other:
        redirect = Response(b"", status, {"Location": f"{other.url}/file"})
        week.site.fail(week.site.is_download, redirect, times=ALWAYS)
        week.take(status=1)
        assert other.requests and not any(request.mentions(TOKEN) for request in other.requests)
        other.requests.clear()
        week.site.fail(lambda request: True, redirect, times=ALWAYS)
        assert "a token is never sent on" in week.take(status=1)
        assert not other.requests


def test_the_token_goes_to_no_address_in_a_reply(week):
    week.begin(WORK)
    week.site.students = list(range(1, 61))  # so that Canvas links to a second page
    with Server() as other:
        own, week.site.url = week.site.url, other.url
        week.take(status=1)
        week.site.url = own
        assert not other.requests


def test_the_token_goes_through_no_plain_proxy(week, monkeypatch):
    with Server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        week.begin(WORK)
        assert not proxy.requests


def test_options_that_do_not_go_together(week):
    assert "not connected" in week.take(status=1)
    assert "Name the download" in week.take("--roster", "sheet.csv", status=1)
    assert "add --upload" in week.run("export", CORE, "--dry-run", status=1)
    assert "writes no file" in week.run("export", CORE, "--upload", "--into", "sheet.csv", status=1)
