"""From each system's download to submitted/."""

import io
import stat
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORE, contents, gradebook, run, zipped

from mlp_lib.classroom.course import Course
from mlp_lib.classroom.identity import safe_id
from mlp_lib.classroom.importing import Options, import_download
from mlp_lib.classroom.intake import KEPT
from mlp_lib.classroom.lms import archive
from mlp_lib.classroom.lms.text import parse_time
from mlp_lib.errors import CourseError
from mlp_lib.grading.in_nbgrader.store import Store

NB = f"{CORE}.ipynb"
BRIGHTSPACE = {
    f"11-900 - Sample One - Oct 1, 2026 905 AM - {NB}": "old",
    f"11-900 - Sample One - Oct 1, 2026 1205 PM - {NB}": "new",
    f"12-900 - Sample Twin - Oct 2, 2026 1205 AM/{NB}": "a",
    f"13-900 - Sample Twin - Oct 2, 2026 100 PM - {NB}": "b",
    "index.html": "",
}
BRIGHTSPACE_SHEET = (
    "Username,Last Name,First Name,End-of-Line Indicator\n"
    "#one,One,Sample,#\n#twin1,Twin,Sample,#\n#twin2,Twin,Sample,#\n"
)


def take(course, files, roster=None, **options):
    if roster:
        options["roster"] = course / "roster.csv"
        options["roster"].write_text(roster)
    download = zipped(course.parent / "download.zip", files)
    return import_download(Course.load(course), CORE, download, Options(**options))


def handed_in(course):
    files = contents(course / "submitted").items()
    return {str(path).replace(f"/{CORE}/", "/"): data.decode() for path, data in files}


def test_canvas(course):
    files = {
        f"onesample_1001_70001_{NB}": "first",
        f"onesample_1001_70009_{CORE}-1.ipynb": "second",
        f"r2_d_2_LATE_1002_70002_{NB}": "late",
        "样本_1003_70003_12_34_x.ipynb": "digits",
        f"poser_1004_70004_a_LATE_1001_99999_{NB}": "poser",
        f"LATE_anon_a1B2c_70005_{NB}": "anonymous",
        "notes.txt": "",
    }
    outcome = take(course, files, 'Student,ID,Section\n  Points Possible,,\n"One, Sample",1001,A\n')
    assert handed_in(course) == {
        f"1001/{NB}": "second",
        f"1002/{NB}": "late",
        "1003/12_34_x.ipynb": "digits",
        f"1004/a_LATE_1001_99999_{NB}": "poser",
        f"anon_a1B2c/{NB}": "anonymous",
    }
    assert list(outcome.notes["Not placed"]) == ["notes.txt"]
    with Store(course) as store, gradebook(course) as book:
        assert {s for s, a in store.arrivals(CORE).items() if a.late} == {"1002", "anon_a1B2c"}
        assert book.find_student("1001").last_name == "One"


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
@pytest.mark.parametrize(
    "header, who, time",
    [
        (
            "Identifier,Full name,Email address,Grade,Maximum grade,Last modified (submission)",
            "Participant ",
            "Thursday, 1 October 2026, 3:30 PM",
        ),
        (
            "ID,Vollständiger Name,E-Mail-Adresse,Bewertung,Bestwertung,Zuletzt geändert (Abgabe)",
            "Teilnehmer/in",
            "Donnerstag, 1. Oktober 2026, 15:30",
        ),
    ],
    ids=["English", "German"],
)
def test_moodle(course, joint, header, who, time):
    files = {f"Sample Twin_{n}_assignsubmission_file{joint}{NB}": str(n) for n in (7, 8)}
    rows = "".join(f'{who}{n},Sample Twin,t{n}@example.org,,20.00,"{time}"\n' for n in (7, 8))
    take(course, files, f"{header}\n{rows}", zone=ZoneInfo("Europe/Berlin"))
    assert handed_in(course)[f"t8@example.org/{NB}"] == "8"
    assert handed_in(course)["t7@example.org/timestamp.txt"] == "2026-10-01 13:30:00 UTC"


def test_blackboard(course):
    def attempt(user, time, text):
        stem = f"Lab_2_{user}_attempt_2026-10-{time}"
        return {f"{stem}.txt": f"Name: Sample <b>One ({user})\n", f"{stem}_{NB}": text}

    take(course, attempt("s_one", "02-09-00-00", "new") | attempt("s_one", "01-15-30-10", "old"))
    assert handed_in(course) == {f"s_one/{NB}": "new", "s_one/timestamp.txt": "2026-10-02 09:00:00"}
    outcome = take(course, attempt("s_one", "01-15-30-10", "old"))
    assert "later attempt" in str(outcome.notes)
    assert handed_in(course)[f"s_one/{NB}"] == "new"
    with gradebook(course) as book:
        assert "<" not in book.find_student("s_one").last_name


def test_brightspace_matches_only_unique_names(course):
    outcome = take(course, BRIGHTSPACE, BRIGHTSPACE_SHEET)
    found = handed_in(course)
    assert (found[f"one/{NB}"], found["one/timestamp.txt"]) == ("new", "2026-10-01 12:05:00")
    assert found["brightspace-12/timestamp.txt"] == "2026-10-02 00:05:00"
    assert set(outcome.notes["Not matched"]) == {"brightspace-12", "brightspace-13"}
    take(course, BRIGHTSPACE, BRIGHTSPACE_SHEET, matches={"brightspace-13": "twin2"})
    with pytest.raises(CourseError, match="cannot be both"):
        take(course, BRIGHTSPACE, matches={"brightspace-12": "twin2"})
    take(course, BRIGHTSPACE, matches={"brightspace-12": "twin2", "brightspace-13": "twin1"})
    with Store(course) as store:
        assert store.aliases(CORE)["twin2"] == "brightspace-12"


def test_a_roster_given_later_makes_no_second_student(course):
    take(course, BRIGHTSPACE)
    before = handed_in(course)
    assert take(course, BRIGHTSPACE, BRIGHTSPACE_SHEET).counts["unchanged"] == 3
    assert handed_in(course) == before


@pytest.mark.parametrize("wrapper", ["", "class/", "downloads/class/"])
def test_plain(course, wrapper):
    inner = zipped(io.BytesIO(), {f"work/{NB}": "c", "timestamp.txt": "2000-01-01"}).getvalue()
    files = {f"a/{NB}": "a", "b.ipynb": "b", "c.zip": inner, f"d/{CORE}/{NB}": "d"}
    take(course, {wrapper + name: data for name, data in files.items()} | {"__MACOSX/._a": ""})
    assert handed_in(course) == {
        f"a/{NB}": "a",
        f"b/{NB}": "b",
        f"c/work/{NB}": "c",
        f"d/{NB}": "d",
    }


@pytest.mark.parametrize("path", ["a", "class/a", f"class/a/{CORE}", "a/work"])
def test_a_class_of_one(course, path):
    with gradebook(course) as book:
        book.add_student("a" if path == "a/work" else "b")
    take(course, {f"{path}/{NB}": "mine"})
    assert [name.split("/")[0] for name in handed_in(course)] == ["a"]


def test_importing_again_keeps_the_earlier_file(course):
    take(course, {f"a/{NB}": "first"})
    assert take(course, {f"a/{NB}": "first"}).counts["unchanged"] == 1
    take(course, {"a/renamed.ipynb": "second"})
    assert handed_in(course) == {"a/renamed.ipynb": "second"}
    assert list(contents(course / "earlier").values()) == [b"first"]


@pytest.mark.parametrize("slip", ["notes.pdf", "04-backprop.ipynb", NB])
def test_a_slip_does_not_displace_work_unless_forced(course, slip):
    take(course, {f"a/{NB}": "old", "b.ipynb": ""})
    take(course, {f"a/{NB}": "new", "b.ipynb": ""})
    assert take(course, {f"a/{slip}": "old", "b.ipynb": ""}).notes[KEPT]
    assert handed_in(course)[f"a/{NB}"] == "new"
    take(course, {f"a/{slip}": "old", "b.ipynb": ""}, force=True)
    assert handed_in(course)[f"a/{slip}"] == "old"


def test_a_zone_once_given_is_kept(course):
    take(course, BRIGHTSPACE)
    assert take(course, BRIGHTSPACE, zone=ZoneInfo("Asia/Tokyo")).counts["with a new time"] == 3
    assert take(course, BRIGHTSPACE).counts["unchanged"] == 3
    assert handed_in(course)["brightspace-11/timestamp.txt"] == "2026-10-01 03:05:00 UTC"


def test_unsafe_entries_are_refused(course):
    link = zipfile.ZipInfo(f"c/{NB}")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    unsafe = {
        "../out.ipynb": "",
        "a/../../out.ipynb": "",
        "..\\out": "",
        f"{course}/out": "",
        link: "x",
    }
    download = zipped(course / "in.zip", {f"a/{NB}": "a", f"b/{NB}": "b"} | unsafe)
    output = run("mlp-course", "import", CORE, download, cwd=course, status=1)
    assert output.count("leaves the folder") == 4
    assert "link" in output
    assert handed_in(course) == {f"a/{NB}": "a", f"b/{NB}": "b"}
    assert not list(course.parent.rglob("out*"))


def test_a_folder_with_a_link(course, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.ipynb").write_text("a")
    (tmp_path / "in/b").symlink_to(course / "solutions" / CORE)
    outcome = import_download(Course.load(course), CORE, tmp_path / "in", Options())
    assert (list(outcome.notes["Refused"]), handed_in(course)) == (["b"], {f"a/{NB}": "a"})


def test_oversized_and_damaged_downloads(course, monkeypatch):
    monkeypatch.setattr(archive, "MAX_TOTAL_GB", 1e-6)
    with pytest.raises(CourseError, match="unpacks to over"):
        take(course, {"a.ipynb": "x" * 9999})
    with pytest.raises(CourseError, match="not a zip"):
        import_download(Course.load(course), CORE, course / "gradebook.db", Options())
    assert handed_in(course) == {}


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(
        ["%b %-d, %Y %-I%M %p", "%A, %-d %B %Y, %-I:%M %p", "%Y-%m-%d %H:%M", "%d %B %Y, %H:%M"]
    ),
)
def test_times(time, form):
    assert parse_time(time.strftime(form)) == time.replace(second=0, microsecond=0)
    assert parse_time(time.strftime("%d/%m/%Y %H:%M")) is None


@given(st.text(min_size=1))
def test_ids_are_safe_as_folders_and_in_pages(text):
    assert not set(safe_id(text)) & set("/\\<>\"'*+\0, ")
    assert safe_id(text)[0] not in ".-"
