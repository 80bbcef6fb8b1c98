"""From each system's download to submitted/."""

import errno
import io
import json
import shutil
import stat
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lms_files import EARLY, NB, POLICY, WORK, canvas_sheet, download, settle, take
from support import CORE, contents, exported, gradebook, mlp, plain_export, solved, zipped

from mlp_lib.classroom.intake import files as limits
from mlp_lib.classroom.intake import taking
from mlp_lib.classroom.intake.enrolment import safe_id

BRIGHTSPACE = {
    f"11-900 - Sample One - Oct 1, 2026 905 AM - {NB}": "old",
    f"11-900 - Sample One - Oct 1, 2026 1205 PM - {NB}": "new",
    f"12-900 - Sample Twin - Oct 2, 2026 1205 AM/{NB}": "a",
    f"13-900 - Sample Twin - Oct 2, 2026 100 PM - {NB}": "b",
    "index.html": "",
}
BRIGHTSPACE_SHEET = (
    "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator\n"
    "#A01,#s_one,One,Sample,#\n#A02,#twin,Twin,Sample,#\n#A03,#twin2,Twin,Sample,#\n"
)
OTHER = json.dumps(solved("04-backprop"))


def handed_in(course):
    files = contents(course / "submitted").items()
    return {str(path).replace(f"/{CORE}/", "/"): data.decode() for path, data in files}


def states(course, lesson=CORE):
    return {student: state for student, (state, _) in exported(course, lesson).items()}


def inner_zip(files):
    return zipped(io.BytesIO(), files).getvalue()


def test_canvas(course):
    files = {
        f"onesample_1001_70001_{CORE}-1.ipynb": "first",
        f"onesample_1001_70009_{CORE}-2.ipynb": "second",
        "onesample_1001_70010_mine-3-3f2a9c1e-7b4d-4e2a-9c1e-0a1b2c3d4e5f.py": "module",
        f"r2_d_2_LATE_1002_70002_{NB}": "late",
        "样本_1003_70003_12_34_x.ipynb": "digits",
        f"poser_1004_70004_a_LATE_1001_99999_{NB}": "poser",
        f"studenttest_1199_70005_{NB}": "test",
        "notes.txt": "",
    }
    sheet = canvas_sheet({1001: "", 1002: "", 1003: "", 1004: "", 1005: "", 1006: "EX"})
    output = take(course, files, f'{sheet}"Student, Test",1199.0,,abc,A,,,\n')
    assert handed_in(course) == {
        f"1001/{CORE}-1.ipynb": "first",
        f"1001/{CORE}-2.ipynb": "second",
        "1001/mine.py": "module",
        f"1002/{NB}": "late",
        "1003/12_34_x.ipynb": "digits",
        f"1004/a_LATE_1001_99999_{NB}": "poser",
    }
    assert "notes.txt: its name" in output
    rows = plain_export(course)
    assert [row["status"] for row in rows.values()] == [
        *["not autograded"] * 4,
        "absent",
        "excused",
    ]
    assert [s for s, row in rows.items() if row["lateness"].startswith("late")] == ["1002"]
    assert rows["1001"]["last_name"] == "No1001"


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
    take(course, files, f"{header}\n{rows}", "--zone", "Europe/Berlin")
    assert handed_in(course)[f"t8@example.org/{NB}"] == "8"
    assert handed_in(course)["t7@example.org/timestamp.txt"] == "2026-10-01 13:30:00 UTC"


@pytest.mark.parametrize("word", ["attempt", "尝试", "poging"])
def test_blackboard(course, word):
    def attempt(user, time, text):
        stem = f"Lab_2_{user}_{word}_2026-10-{time}"
        return {f"{stem}.txt": f"Name: Sample <b>One ({user})\n", f"{stem}_{NB}": text}

    take(course, attempt("s_one", "02-09-00-00", "new") | attempt("s_one", "01-15-30-10", "old"))
    assert handed_in(course) == {f"s_one/{NB}": "new", "s_one/timestamp.txt": "2026-10-02 09:00:00"}
    assert "later attempt" in take(course, attempt("s_one", "01-15-30-10", "old"))
    assert handed_in(course)[f"s_one/{NB}"] == "new"
    with gradebook(course) as book:
        assert "<" not in book.find_student("s_one").last_name


@pytest.mark.parametrize(
    "pattern",
    [
        "{n}-900 - {org}_Sample {last}_Oct 1, 2026 905 AM_" + NB,
        "{n}-900 - {user} Sample {last} - Oct 1, 2026 905 AM/" + NB,
        "900-{n} - {last}, Sample ({org}) - 1 October 2026 09:05 - " + NB,
        "{n}-900_Sample {last}-{user}_Oct 1, 2026 905 AM_my_work - final.ipynb",
        "Lab 2 - Sample {last} - {org}/" + NB,
    ],
)
def test_any_id_of_the_roster_that_stands_in_a_name(course, pattern):
    people = [(11, "A01", "s_one", "One"), (13, "A03", "twin2", "Twin")]
    files = {
        pattern.format(n=n, org=org, user=user, last=last): user for n, org, user, last in people
    }
    assert "Not matched" not in take(course, files, BRIGHTSPACE_SHEET)
    found = {
        name.split("/")[0]: text for name, text in handed_in(course).items() if ".ipynb" in name
    }
    assert found == {"s_one": "s_one", "twin2": "twin2"}


def test_a_match_is_for_one_lesson_and_can_be_undone(course):
    def times():
        return {s: row["timestamp"][11:16] for s, row in plain_export(course).items()}

    def match(*pairs, status=0):
        options = [word for pair in pairs for word in ("--match", pair)]
        return take(
            course, BRIGHTSPACE, BRIGHTSPACE_SHEET, "--zone", "UTC", *options, status=status
        )

    assert "brightspace-12: Sample Twin could be more than one" in match()
    assert handed_in(course)[f"s_one/{NB}"] == "new"
    other = states(course, "04-backprop")
    match("brightspace-13=twin2")
    assert "cannot be both" in match("brightspace-12=twin2", status=1)
    assert "cannot be both" in match("brightspace-12=s_one", status=1)
    assert "cannot be both" in match("brightspace-12=A03", status=1)
    assert "no one id" in take(course, BRIGHTSPACE, None, "--match", "brightspace-12=twn", status=1)
    assert "no one id" in match("brightspace-12=twin9", status=1)
    match("brightspace-12=#A03", "brightspace-13=twin")
    assert times() == {"s_one": "12:05", "twin": "13:00", "twin2": "00:05"}
    assert states(course, "04-backprop") == other == dict.fromkeys(times(), "absent")
    assert "matched brightspace-12 to A03" in settle(course, "twin2")
    assert settle(course, "--all", "--undo").count("matched") == 2
    assert times() == {"s_one": "12:05", "twin": "", "twin2": "13:00", "brightspace-12": "00:05"}
    settle(course, "brightspace-13", "--undo")
    assert times()["twin2"] == ""


@pytest.mark.parametrize(
    "who, student",
    [
        ("Other Martin", None),
        ("Other Sam Name", None),
        ("Martin Sample", "martin"),
        ("martin", "martin"),
        ("lab2 sam", "sam"),
        ("twin.2 Sample Twin", "twin.2"),
        ("Sample Twin", None),
    ],
)
def test_a_word_of_a_name_is_no_id(course, who, student):
    rows = "martin,Sample,Martin,#\nsam,Third,Sample,#\ntwin,Twin,Sample,#\ntwin.2,Twin,Sample,#\n"
    sheet = f"Username,Last Name,First Name,End-of-Line Indicator\n{rows}"
    take(course, {f"1-9 - {who}- Oct 1, 2026 905 AM - {NB}": ""}, sheet, "--force")
    assert {name.split("/")[0] for name in handed_in(course)} == {student or "brightspace-1"}


def test_a_name_that_proves_not_to_be_unique(course):
    take(
        course,
        {name: data for name, data in BRIGHTSPACE.items() if name[:2] != "13"},
        BRIGHTSPACE_SHEET.rpartition("#A03")[0],
    )
    assert states(course)["twin"] == "not autograded"
    take(course, BRIGHTSPACE, BRIGHTSPACE_SHEET)
    assert (states(course)["twin"], handed_in(course)[f"brightspace-12/{NB}"]) == ("absent", "a")


def test_a_roster_given_later_moves_no_folder(course):
    take(course, BRIGHTSPACE)
    before = handed_in(course)
    assert "3 unchanged" in take(course, BRIGHTSPACE, BRIGHTSPACE_SHEET)
    assert handed_in(course) == before
    assert states(course)["s_one"] == "not autograded"
    assert "brightspace-11" not in states(course)


@pytest.mark.parametrize("wrapper", ["", "class/", "downloads/class/"])
def test_plain(course, wrapper):
    inner = inner_zip({f"work/{NB}": "c", "timestamp.txt": "2000-01-01"})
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


def test_importing_again_keeps_a_mend_and_the_earlier_file(course):
    take(course, {f"a/{NB}": "first"})
    (course / "submitted/a" / CORE / NB).write_text("mended")
    assert "1 unchanged" in take(course, {f"a/{NB}": "first"})
    assert handed_in(course) == {f"a/{NB}": "mended"}
    take(course, {"a/renamed.ipynb": "second"})
    assert handed_in(course) == {"a/renamed.ipynb": "second"}
    assert list(contents(course / "earlier").values()) == [b"mended"]
    assert "attempt 2" in settle(course, "a")


@pytest.mark.parametrize(
    "slip, text, saved",
    [
        ("notes.pdf", "x", None),
        ("04-backprop.ipynb", "x", None),
        (NB, OTHER, None),
        (NB, "old", None),
        (NB, "never seen", EARLY),
    ],
    ids=["no notebook", "named for another", "of another", "seen before", "older"],
)
def test_a_slip_does_not_displace_work_unless_forced(course, slip, text, saved):
    take(course, {f"a/{NB}": "old", "b.ipynb": ""})
    take(course, {f"a/{NB}": "new", "b.ipynb": ""})
    assert "Not taken" in take(course, {f"a/{slip}": text, "b.ipynb": ""}, saved=saved)
    assert handed_in(course)[f"a/{NB}"] == "new"
    take(course, {f"a/{slip}": text, "b.ipynb": ""}, None, "--force", saved=saved)
    assert handed_in(course)[f"a/{slip}"] == text


def test_another_lessons_download_is_refused_and_never_blocks_the_right_one(course):
    wrong = {f"a_{n}_99{n}_work.ipynb": OTHER for n in (1001, 1002)}
    assert "are of 04-backprop" in take(course, wrong, status=1)
    assert (handed_in(course), states(course)) == ({}, {})
    take(course, wrong, None, "--force")
    assert "2 changed" in take(
        course, {f"a_{n}_7{n}_{NB}": WORK[20] for n in (1001, 1002)}, saved=EARLY
    )


def test_a_roster_that_does_not_fit_is_refused(course):
    files = {f"a_{n}_7{n}_{NB}": "" for n in (1001, 1002, 1003)}
    assert "lacks 2 of the 3" in take(course, files, canvas_sheet({1001: "", 2002: ""}), status=1)
    assert "does not fit" in take(course, BRIGHTSPACE, canvas_sheet({11: "", 12: ""}), status=1)
    assert (handed_in(course), states(course)) == ({}, {})


def test_zones(course):
    def time():
        return handed_in(course)["brightspace-11/timestamp.txt"][11:]

    take(course, BRIGHTSPACE)
    assert time() == "12:05:00"
    mlp(course, "late", CORE, *POLICY)
    assert time() == "10:05:00 UTC"
    assert "now read in UTC" in mlp(course, "late", CORE, *POLICY[:2], "--zone", "UTC")
    assert time() == "12:05:00 UTC"
    assert "stay as" in mlp(course, "late", CORE, "--due", "2027-03-02 00:59", "--zone", "CET")
    assert time() == "12:05:00 UTC"
    assert "3 with a new time" in take(course, BRIGHTSPACE, None, "--zone", "Asia/Tokyo")
    assert "3 unchanged" in take(course, BRIGHTSPACE)
    assert time() == "03:05:00 UTC"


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
    output = take(course, {f"a/{NB}": "a", f"b/{NB}": "b"} | unsafe, status=1)
    assert output.count("leaves the folder") == 4
    assert "link" in output
    assert handed_in(course) == {f"a/{NB}": "a", f"b/{NB}": "b"}
    assert not list(course.parent.rglob("out*"))


def test_a_folder_with_a_link(course, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.ipynb").write_text("a")
    (tmp_path / "in/b").symlink_to(course / "solutions" / CORE)
    assert "b: it is a link" in mlp(course, "import", CORE, tmp_path / "in", status=1)
    assert handed_in(course) == {f"a/{NB}": "a"}


def test_each_student_has_limits_of_their_own(course):
    many = [f"lib/{n}.py" for n in range(limits.MAX_FILES + 1)]
    environments = {
        f"{home}/{name}": "" for home in (".venv", "env") for name in [*many, "pyvenv.cfg"]
    }
    take(course, {"b.ipynb": "earlier", "c.ipynb": "earlier"})
    files = {
        "a.zip": inner_zip({NB: "a"} | environments),
        "b.zip": inner_zip({NB: "b"} | dict.fromkeys(many, "")),
        f"c/{NB}": "c",
        "c/mine.py": "damaged here",
        f"d/{NB}": "d",
        "d/x": "a file",
        f"d/x/{'é' * 200}": "and a folder",
    }
    path = download(course / "in.zip", files)
    path.write_bytes(path.read_bytes().replace(b"damaged here", b"damaged HERE"))
    assert "b: It is over 1,000 files" in mlp(course, "import", CORE, path, status=1)
    notebooks = {name[0]: text for name, text in handed_in(course).items() if NB in name}
    assert notebooks == {"a": "a", "b": "earlier", "c": "earlier", "d": "d"}
    assert "and a folder" in handed_in(course).values()
    assert [states(course)[s] for s in "bc"] == ["held", "held"]
    take(course, {"b.ipynb": "b", "c.ipynb": "c"})
    assert "held" not in states(course).values()


@pytest.mark.parametrize("stage", ["writing", "moving"])
def test_a_full_disk(stage, course, monkeypatch):
    def fail_for_b(path, *more, real):
        if "1002" in Path(path).parts and ".importing" in str(path):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *more)

    take(course, {f"a_{n}_7{n}_{NB}": "good" for n in (1001, 1002)})
    newer = {f"a_LATE_{n}_8{n}_{NB}": "newer" for n in (1001, 1002)}
    owner, name = (Path, "write_bytes") if stage == "writing" else (shutil, "move")
    with monkeypatch.context() as patch:
        real = getattr(owner, name)
        patch.setattr(owner, name, lambda *args: fail_for_b(*args, real=real))
        assert "No space left" in take(course, newer, status=1)
    if stage == "writing":
        assert handed_in(course) == {f"1001/{NB}": "newer", f"1002/{NB}": "good"}
        assert states(course) == {"1001": "not autograded", "1002": "held"}
    else:
        assert set(states(course).values()) == {"held"}
    take(course, newer)
    assert list(handed_in(course).values()) == ["newer"] * 2
    assert {(r["status"], r["lateness"][:4]) for r in plain_export(course).values()} == {
        ("not autograded", "late")
    }


def test_oversized_and_damaged_downloads(course, monkeypatch):
    monkeypatch.setattr(taking, "MAX_TOTAL_GB", 1e-6)
    assert "unpacks to over" in take(course, {"a.ipynb": "x" * 9999}, status=1)
    assert "not a zip" in mlp(course, "import", CORE, "gradebook.db", status=1)
    assert handed_in(course) == {}


def test_a_sheet_that_is_not_unicode(course):
    sheet, files = 'Student,ID\n"Dvořák, Sample",1001\n'.encode("cp1250"), {f"a_1001_7001_{NB}": ""}
    assert "windows-1252 was assumed" in take(course, files, sheet)
    assert "assumed" not in take(course, files, sheet, "--encoding", "windows-1250")
    assert plain_export(course)["1001"]["last_name"] == "Dvořák"
    assert "is no encoding" in take(course, files, sheet, "--encoding", "czech", status=1)
    assert "is not in utf-8" in take(course, files, sheet, "--encoding", "utf-8", status=1)


@given(st.text(min_size=1))
def test_ids_are_safe_as_folders_and_in_pages(text):
    assert not set(safe_id(text)) & set("/\\<>\"'*+\0, ")
    assert safe_id(text)[0] not in ".-"
