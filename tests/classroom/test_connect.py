"""`mlp-course connect`: the token, the address, and which assignment each lesson is."""

import base64
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins.moodle import PASSWORD
from stand_ins.server import TOKEN
from support import CORE, LESSONS, configure, mlp, run, solved, submit
from web_course import ON_TIME, notebook

from mlp_lib.classroom import tokens
from mlp_lib.classroom.actions.connecting import match_title
from mlp_lib.classroom.lms.web.http import Http, checked_address
from mlp_lib.classroom.lms.web.sites import SITES
from mlp_lib.plumbing.errors import CourseError

pytestmark = pytest.mark.slow


def test_the_token_is_kept_where_only_its_owner_can_read_it(week):
    assert "as Sample Teacher" in week.connect(typed=f'  "{TOKEN}" \r\n')
    path = tokens.token_file()
    assert tokens.stored_for(week.site.url, "Sample Teacher") == TOKEN
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent)] == [0o600, 0o700]
    assert "removed" in mlp(week.course.parent, "connect", "--forget")
    assert not list(path.parent.iterdir())
    assert "No token for" in week.take(status=1)


def test_a_token_is_never_kept_in_the_course(week, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(week.course / ".config"))
    assert "inside the course" in week.connect(status=1)


@pytest.mark.parametrize("typed", ["", "wrong\n", "two words\n", "naïve\n"])
def test_a_token_that_does_not_work_is_not_kept(week, typed):
    week.connect(typed=typed, status=1)
    assert not tokens.stored()
    assert "not connected" in week.take(status=1)


def test_the_variable_and_a_new_token(week, monkeypatch):
    week.site.add(CORE).hand_in(1, notebook(), ON_TIME)
    monkeypatch.setenv(tokens.VARIABLE, TOKEN)
    week.connect(typed="")
    monkeypatch.delenv(tokens.VARIABLE)
    week.take()
    week.site.token = "renewed"
    assert "may have expired" in week.take(status=1)
    assert CORE in week.run("connect", typed="renewed\n")
    assert "1 unchanged" in week.take()


def test_the_course_is_asked_for(week):
    words = "connect", week.site.name, week.site.url
    assert "--course ID" in week.run(*words, typed=f"{TOKEN}\n", status=1)
    assert "Another course" in week.run(*words, "--course", 77, typed=f"{TOKEN}\n", status=1)
    assert '"Sample course"' in week.run(*words, typed=f"{TOKEN}\n77\n{week.site.course}\n")


def test_moodles_password_and_sign_in_link(moodle):
    assert "single sign-on" in moodle.connect(typed="\nteacher\nwrong\n", status=1)
    link = base64.b64encode(f"0123:::{TOKEN}:::private".encode()).decode()
    assert "cut short" in moodle.connect(typed=f"moodlemobile://token={link[:4]}\n", status=1)
    for options, typed in [
        ([], f"\nteacher\n{PASSWORD}\n"),
        (["--username", "teacher"], f"{PASSWORD}\n"),
        ([], f"moodlemobile://token={link}\n"),
    ]:
        tokens.forget()
        moodle.connect(*options, typed=typed)
        assert (
            tokens.token_file().read_text() == f'{{"{moodle.site.url} Sample Teacher": "{TOKEN}"}}'
        )


def test_pairing_asks_where_it_is_unclear(week):
    site = week.site
    first, resit = site.add("Lab 2: MLP from scratch"), site.add("Lab 2: MLP from scratch (resit)")
    site.add("Lab 4: Backprop")
    first.hand_in(1, notebook(75), ON_TIME)
    resit.hand_in(2, notebook(95), ON_TIME)
    said = week.connect()
    assert '04-backprop: "Lab 4: Backprop"' in said and f"Which assignment is {CORE}?" in said
    assert f"--pair {CORE}=ID" in week.take(status=1)
    week.run("import", CORE, typed=f"{first.id}\n")
    week.finish()
    assert first.grade(1) == 75

    assert "no assignment 99" in week.run("connect", "--pair", f"{CORE}=99", status=1)
    week.run("connect", "--pair", f"{CORE}={resit.id}")
    assert "import" in week.upload(status=1)
    week.finish()
    assert [resit.grade(1), resit.grade(2)] == [None, 95]
    del site.assignments[resit.id]
    assert "no longer shows you" in week.take(status=1)


def test_a_new_term_is_not_connected(week, tmp_path):
    week.begin({})
    mlp(tmp_path, "init", "next", "--from", week.course)
    assert "not connected" in mlp(tmp_path / "next", "import", CORE, status=1)


@pytest.mark.parametrize(
    ("titles", "clear"),
    [
        ([CORE, f"{CORE} resit"], "0"),
        (["Essay", "02 MLP (scratch)"], "1"),
        (["Lab 2"], ""),
        (["Lab 3: MLP from scratch"], ""),
        ([f"{CORE} and 04-backprop"], ""),
    ],
)
def test_which_title_is_clearly_a_lessons(titles, clear):
    assert match_title(CORE, {str(i): title for i, title in enumerate(titles)}, LESSONS)[0] == clear


@pytest.mark.parametrize(
    ("lms", "typed", "site", "course"),
    [
        (
            "canvas",
            "Canvas.example.edu/courses/12/assignments/3",
            "https://canvas.example.edu",
            "12",
        ),
        (
            "moodle",
            "https://example.edu/vle/course/view.php?id=4#top",
            "https://example.edu/vle",
            "4",
        ),
        ("moodle", "https://example.edu/mod/assign/view.php?id=4", "https://example.edu", ""),
        ("moodle", "http://[::1]:8000/moodle/", "http://[::1]:8000/moodle", ""),
    ],
)
def test_an_address_from_the_browser(lms, typed, site, course):
    assert SITES[lms].split_address(checked_address(typed)) == (site, course)


@pytest.mark.parametrize(
    "typed",
    [
        "http://example.edu",
        "http://localhost.example.edu",
        "http://localhost@example.edu",
        "https://a:b@example.edu",
        "ftp://localhost",
        "https://",
        "https://[x",
    ],
)
def test_only_https_is_accepted(typed):
    with pytest.raises(CourseError):
        checked_address(typed)


@given(
    st.lists(
        st.sampled_from(
            [
                "lms.example.edu",
                "other.example",
                "@",
                "\\",
                "/",
                ":",
                "443",
                "8",
                ".",
                "#",
                "?",
                " ",
            ]
        ),
        max_size=7,
    )
)
def test_an_address_is_the_sites_own_only_if_requests_would_go_there(parts):
    from urllib3.util import parse_url

    url = "https://" + "".join(parts)
    if Http("https://lms.example.edu", "", []).is_own(url):
        assert (parse_url(url).host, parse_url(url).port or 443) == ("lms.example.edu", 443)


@pytest.mark.parametrize(
    "setting", ["c.Grader.confine = False", f"c.Grader.leave_to_nbgrader = ['{CORE}']"]
)
def test_unconfined_grading_refuses_while_there_is_a_token(canvas, autograde, monkeypatch, setting):
    canvas.begin({1: 100})
    configure(canvas.course, setting)
    canvas.take()
    assert "connect --forget" in autograde(canvas.course)
    canvas.run("connect", "--forget")
    monkeypatch.setenv(tokens.VARIABLE, TOKEN)
    assert f"Unset {tokens.VARIABLE}" in autograde(canvas.course)
    assert not (canvas.course / "autograded").exists()


def test_confined_code_cannot_read_the_token(canvas):
    canvas.begin({})
    ways = [f"open({str(tokens.token_file())!r}).read()", "dict(__import__('os').environ)"]
    for number, way in enumerate(ways):
        submit(
            canvas.course, f"s{number}", solved(relu=f"def relu(X):\n    raise ValueError({way})")
        )
    canvas.printed += run(
        "nbgrader", "autograde", CORE, cwd=canvas.course, env={tokens.VARIABLE: TOKEN}, status=None
    )
    assert "s1:" in canvas.printed  # the fixture looks for the token in all that was written


def test_another_account_on_the_same_site_does_not_replace_the_token(week):
    week.begin({1: 100})
    tokens.store(week.site.url, "Sample Assistant", "another-token", week.course)
    assert "1 new" in week.take()
