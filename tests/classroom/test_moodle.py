"""Moodle's downloads and worksheets, in the forms that Moodle 4.3 gives them."""

import csv
import json
import shutil
import zipfile
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from lms_files import (
    DUE,
    EARLY,
    MOODLE,
    POLICY,
    SUBMITTED,
    WORK,
    fill,
    filled,
    mark,
    moodle_files,
    moodle_time,
    row,
    settle,
    take,
    worksheet,
)
from support import CORE, exported, feedback_pages, gradebook, mlp, plain_export, solved

LATE = DUE + timedelta(hours=26)
EXTENDED = f"{SUBMITTED} - Extension granted until: {moodle_time(LATE + timedelta(hours=1))}"
CLASS = {
    1: (20, row(1, DUE, status=f"{SUBMITTED} - 40 secs late"), "100"),
    2: (20, row(2, LATE, status=f"{SUBMITTED} - 1 day 2 hours late"), "80"),
    3: (20, row(3, LATE, status=EXTENDED), "100"),
    4: (15, row(4, LATE, due=LATE), "75"),
    5: (20, row(5, due=EARLY - timedelta(hours=1)), "90"),
    6: (15, row(6, status="Draft (not submitted)"), ""),
    7: (20, row(7, open="No"), ""),
    8: (0, row(8, comment="<b>Kept</b>"), "0"),
    9: (None, row(9, None), ""),
}
ROWS = [{"due": DUE} | each for _, each, _ in CLASS.values()]
GRADES = [grade for *_, grade in CLASS.values()]
FILES = moodle_files({n: work for n, (work, *_) in CLASS.items() if work is not None})


@pytest.fixture(scope="module")
def graded(module_course, autograde):
    mlp(module_course, "late", CORE, *POLICY)
    take(module_course, FILES, worksheet(*ROWS))
    autograde(module_course)
    return module_course


@pytest.fixture
def copy(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "course")


@pytest.fixture
def course(course):
    mlp(course, "late", CORE, *POLICY)
    return course


def changed(**by_number):
    return worksheet(*(each | by_number.get(f"n{n}", {}) for n, each in enumerate(ROWS, 1)))


def test_extensions_overrides_drafts_and_locks(copy):
    assert filled(copy, worksheet(*ROWS)) == GRADES
    assert MOODLE["comment"] not in (copy / "out.csv").read_text()
    assert "Kept" not in (copy / "out.csv").read_text()
    assert exported(copy)["s9@example.org"] == ("absent", "")
    assert "s3@example.org: until 2027-03-03 02:59" in mlp(copy, "late", CORE)
    listed = settle(copy)
    assert f"mlp-course score {CORE} s6@example.org --accept" in listed
    settle(copy, "Participant 6", "--accept")
    assert filled(copy, changed(n7={"open": "Yes"}))[5:7] == ["75", "100"]


@pytest.mark.parametrize("blind", [False, True])
def test_headers_and_statuses_in_an_unknown_language(blind, course, autograde):
    def translated(each):
        status = each["status"].replace(SUBMITTED, "Lähetetty").replace("Draft", "Luonnos")
        return each | {
            "status": status.replace("No submission", "Ei"),
            "open": {"Yes": "Kyllä", "No": "Ei"}[each["open"]],
        }

    without = ("name", "email") * blind
    sheet = worksheet(
        *map(translated, ROWS), without=without, headers=lambda key: f"x{MOODLE[key]}"
    )
    sheet += ",,,Summa,,,,9\n"
    take(course, FILES, sheet)
    assert "mlp-course wording 'Luonnos (not submitted)' draft" in autograde(course)
    settle(course, "--all", "--accept")
    assert set(filled(course, sheet)[:-1]) == {""}
    mlp(course, "wording", "lähetetty - 1 day late", "submitted")
    mlp(course, "wording", "Luonnos (not submitted)", "draft")
    assert "Held (draft)" in settle(course)
    assert filled(course, sheet)[:-1] == GRADES
    assert MOODLE["comment"] not in (course / "out.csv").read_text()
    assert {row["last_name"][:2] for row in plain_export(course).values()} <= {"No", ""}


def test_the_worksheet_may_come_only_with_the_export(course, autograde):
    assert "add --roster" in take(course, FILES)
    autograde(course)
    assert filled(course, worksheet(*ROWS)) == GRADES
    assert len(exported(course)) == len(ROWS)
    assert "8 unchanged" in take(course, FILES, worksheet(*ROWS))
    assert filled(course, worksheet(*ROWS)) == GRADES


def test_a_second_round(copy):
    assert "older" not in fill(copy, worksheet(*ROWS))
    assert "take a fresh sheet" in fill(copy, worksheet(*ROWS))
    uploaded = {f"n{n}": {"grade": g, "graded": LATE} for n, g in enumerate(GRADES, 1) if g}
    uploaded["n1"] |= {"time": "-", "status": "No submission - Graded"}
    uploaded["n2"] = {"time": LATE + timedelta(days=9), "status": "Reopened - 10 days late"}
    uploaded["n3"] |= {"time": LATE + timedelta(minutes=5)}
    uploaded["n4"] |= {"grade": "90.00"}
    sheet = changed(**uploaded)
    mark(copy, "s5@example.org", "SGD-check", 0)
    printed = fill(copy, sheet)
    assert all(f"Held ({why})" in printed for why in ("removed", "reopened", "newer", "changed"))
    assert "fresh sheet" not in printed
    assert filled(copy, sheet)[:5] == ["100", "", "100", "90.00", "67.5"]

    # The first worksheet again does not lift a hold.
    assert "Take a fresh sheet" in fill(copy, worksheet(*ROWS))
    assert exported(copy)["s1@example.org"] == ("held", "")
    settle(copy, "--all", "--accept")
    assert filled(copy, sheet)[:4] == ["100", "80", "100", "90.00"]
    settle(copy, "s4@example.org", "--keep")
    assert exported(copy)["s4@example.org"] == ("graded", "18")
    settle(copy, "s4@example.org", "--undo")
    settle(copy, "--all", "--reason", "changed", "--accept")
    assert filled(copy, sheet)[3] == "75"
    # Raised again, after ours has arrived.
    fill(copy, changed(**uploaded | {"n4": {"grade": "75", "graded": LATE}}))
    assert filled(copy, sheet + "\n")[3] == "90.00"


def test_an_older_download_replaces_nothing(copy, autograde):
    newer, sheet = FILES | moodle_files({8: 20}), changed(n8={"time": DUE})
    assert "1 changed" in take(copy, newer, sheet)
    for roster in (sheet, worksheet(*ROWS), None):
        assert "Not taken" in take(copy, FILES, roster)
        assert "Not taken" in take(copy, moodle_files({8: 10}), roster, saved=EARLY)
    autograde(copy)
    assert filled(copy, sheet)[7] == "100"


def test_new_work_with_an_old_worksheet_has_no_time(copy, autograde):
    take(copy, moodle_files({8: 20}), worksheet(*ROWS))
    assert "Held (time)" in autograde(copy)
    assert filled(copy, changed(n8={"time": LATE}))[7] == "80"


@pytest.mark.parametrize(
    "first, second, grades",
    [
        ("14/03/2027 23:10", "01/03/2027 23:10", ["0", "100"]),
        ("3/1/27 11:10 PM", "2/28/27 9:00 AM", ["100", "100"]),
        ("02.03.2027 23:10", "2027-03-01 23:10", ["90", "100"]),
        ("01/03/2027 23:10", "46447.5", ["", ""]),
    ],
)
def test_times_as_spreadsheets_save_them(first, second, grades, course, autograde):
    sheet = worksheet(row(1, first), row(2, second))
    take(course, moodle_files({1: 20, 2: 20}), sheet)
    autograde(course)
    assert filled(course, sheet) == grades
    settle(course, "s1@example.org", "--handed-in", "2027-03-02 10:00")
    assert filled(course, sheet)[0] == "90"


def test_a_late_status_with_no_time(course, autograde):
    take(course, FILES, sheet := worksheet(*ROWS, without=["time"]))
    assert "Held (late)" in autograde(course)
    assert filled(course, sheet)[:3] == ["", "", "100"]


GROUPS = [
    *(row(n, group="Team A") for n in (3, 4)),
    *(row(n, LATE, group="Team_B") for n in (1, 5)),
    row(2, None, group="Team C"),
    row(6, group="Default group"),
]
# The numbers are the groups', and are also those of participants in other groups.
GROUP_FILES = moodle_files({"Team A_1": 20, "Team B_2": 15, "Default group": 10})


@pytest.mark.parametrize("roster", ["named", "blind", "translated", "none"])
def test_groups(roster, course, autograde):
    headers = (lambda key: f"x{MOODLE[key]}") if roster == "translated" else None
    sheet = worksheet(*GROUPS, without=("name", "email") * (roster == "blind"), headers=headers)
    take(course, GROUP_FILES, None if roster == "none" else sheet)
    assert "3 graded" in autograde(course)
    assert filled(course, sheet) == ["100", "100", "60", "60", "", "50"]
    assert len(exported(course)) == len(GROUPS)
    settle(course, "Participant 5", "20")
    settle(course, "Team A", "16")
    mlp(course, "extend", CORE, "Participant 1", "--until", "2027-03-02 23:59")
    assert filled(course, sheet) == ["80", "80", "67.5", "80", "", "50"]
    assert exported(course, "01-arrays-and-gradients").keys() <= {
        f"s{n}@example.org" for n in range(7)
    }


def test_a_groups_mark_and_its_hold_are_every_members(course, autograde):
    take(course, GROUP_FILES, worksheet(*GROUPS))
    autograde(course)
    mark(course, "group-Team-A", "relu-check", 1)
    assert filled(course, sheet := worksheet(*GROUPS))[:2] == ["80", "80"]
    sheet = worksheet(*(each | {"time": DUE} for each in GROUPS[:2]), *GROUPS[2:])
    take(course, moodle_files({"Team A_1": 15}), sheet)
    autograde(course)
    assert filled(course, sheet)[:2] == ["", ""]
    settle(course, "s3@example.org", "--accept")
    assert filled(course, sheet)[:2] == ["80", "80"]
    settle(course, "s4@example.org", "--undo")
    assert filled(course, sheet)[:2] == ["", ""]


def test_each_members_own_copy_as_before_moodle_4_1(course, autograde):
    files = moodle_files({f"Team A-Sample No{n}_{n}": 15 for n in (3, 4)})
    take(course, files, sheet := worksheet(*GROUPS))
    autograde(course)
    assert filled(course, sheet) == ["75", "75", "", "", "", ""]


@pytest.mark.parametrize(
    "slip_days, while_blind, once_named", [("3", "", "90"), ("4", "100", "100")]
)
def test_slip_days_that_a_blind_lesson_may_have_used(
    course, autograde, slip_days, while_blind, once_named
):
    first = "01-arrays-and-gradients"
    for lesson in (first, CORE):
        mlp(course, "late", lesson, *POLICY)
    mlp(course, "slip-days", slip_days)
    rows = row(1, LATE), row(2, LATE), row(3)
    files = moodle_files({"Participant_1": json.dumps(solved(first))}, first)
    first_rows = rows[0], row(2, None), row(3, None)
    take(course, files, worksheet(*first_rows, without=("name", "email")), lesson=first)
    take(course, moodle_files({1: 20, 2: 20, 3: 20}), worksheet(*rows))
    autograde(course)
    assert filled(course, worksheet(*rows)) == [while_blind, while_blind, "100"]
    take(course, files, worksheet(*first_rows), lesson=first)
    assert filled(course, worksheet(*rows)) == [once_named, "100", "100"]


def test_blind_marks_outlast_the_naming(course, autograde):
    take(course, FILES, blind := worksheet(*ROWS, without=("name", "email")))
    autograde(course)
    mark(course, f"participant-8-{CORE}", "relu-check", 3)
    settle(course, "Participant 6", "--accept")
    expected = [*GRADES[:5], "75", "", "15", ""]
    assert filled(course, blind) == filled(course, worksheet(*ROWS)) == expected
    take(course, FILES, worksheet(*ROWS))
    assert filled(course, worksheet(*ROWS)) == expected
    assert set(exported(course)) == {each["email"] for each in ROWS}


@pytest.mark.parametrize(
    "rows",
    [
        [each | {"who": f"Participant {n}"} for n, each in enumerate(ROWS, 21)],
        [each | {"who": f"Participant {n % 9 + 1}"} for n, each in enumerate(ROWS, 1)],
        [ROWS[0] | {"who": "Participant 2"}, ROWS[1] | {"who": "Participant 1"}, *ROWS[2:]],
    ],
    ids=["other numbers", "shuffled", "two swapped"],
)
def test_another_assignments_worksheet_is_refused(rows, copy):
    assert "not the worksheet" in fill(copy, worksheet(*rows), status=1)
    assert not (copy / "out.csv").exists()
    assert "does not fit" in take(copy, FILES, worksheet(*rows), status=1)
    assert filled(copy, worksheet(*ROWS)) == GRADES


def test_a_wrong_roster_is_not_for_good(course, autograde):
    files = moodle_files({"Participant_1": 20, "Participant_2": 10})
    swapped = row(2, who="Participant 1"), row(1, who="Participant 2"), row(3, None)
    take(course, files, worksheet(*swapped))
    autograde(course)
    right = worksheet(row(1), row(2, None, who="Participant 3"), row(3, who="Participant 2"))
    take(course, files, right)
    autograde(course)
    assert filled(course, right) == ["100", "", "50"]
    assert (course / "submitted/s1@example.org" / CORE / f"{CORE}.ipynb").read_text() == WORK[20]
    assert exported(course)["s2@example.org"] == ("absent", "")


def test_two_participants_with_one_address(course, autograde):
    sheet = worksheet(row(1, email="both@example.org"), row(2, email="both@example.org"))
    take(course, moodle_files({1: 20, 2: 10}), sheet)
    autograde(course)
    assert filled(course, sheet) == ["100", "50"]


def test_extra_credit_stops_at_the_maximum_which_moodle_enforces(copy):
    with gradebook(copy) as book:
        book.find_grade("SGD-check", CORE, CORE, "s1@example.org").extra_credit = 1
        book.db.commit()
    assert "105 became 100" in fill(copy, worksheet(*ROWS))
    assert filled(copy, worksheet(*ROWS))[0] == "100"


def test_a_member_who_changes_group(course, autograde):
    take(course, GROUP_FILES, worksheet(*GROUPS))
    autograde(course)
    settle(course, "Team A", "18")
    draft = GROUPS[5] | {"status": "Draft (not submitted)"}
    sheet = worksheet(*GROUPS[:3], row(5, group="Team A"), GROUPS[4], draft)
    assert "they are now in Team A" in fill(course, sheet)
    assert filled(course, sheet) == ["90", "90", "60", "", "", ""]
    take(course, GROUP_FILES, sheet)
    choices = settle(course, "s5@example.org")
    assert "Count the work of Team A: 18 of 20" in choices
    assert "Count the work of Team_B: 12 of 20" in choices
    settle(course, "s5@example.org", "--new-group")
    take(course, GROUP_FILES, sheet)
    assert filled(course, sheet) == ["90", "90", "60", "90", "", ""]
    settle(course, "s5@example.org", "--undo")
    assert filled(course, sheet)[3] == ""
    settle(course, "s5@example.org", "--accept")
    assert filled(course, sheet)[3] == "60"


def test_another_assignments_times_go_with_its_worksheet(course, autograde):
    other = [
        each | {"who": f"Participant {n}", "time": LATE + timedelta(9)}
        for n, each in enumerate(GROUPS, 21)
    ]
    take(course, GROUP_FILES, worksheet(*other))
    autograde(course)
    take(course, GROUP_FILES, worksheet(*GROUPS))
    assert filled(course, worksheet(*GROUPS)) == ["100", "100", "60", "60", "", "50"]


def test_a_later_time_needs_later_files_or_a_draft_that_was_submitted(copy):
    sheet = changed(n1={"time": LATE}, n6={"time": LATE, "status": SUBMITTED})
    assert "Held (newer)" in take(copy, FILES, sheet, saved=EARLY)
    assert [filled(copy, sheet)[n] for n in (0, 5)] == ["", "60"]
    take(copy, FILES, sheet)
    assert filled(copy, sheet)[0] == "80"


def test_an_override_for_most_of_the_class(course, autograde):
    sheet = worksheet(row(1, LATE, due=LATE), row(2, LATE, due=LATE), row(3, LATE, due=DUE))
    take(course, moodle_files({1: 20, 2: 20, 3: 20}), sheet)
    autograde(course)
    assert filled(course, sheet) == ["100", "100", "80"]
    mlp(course, "late", CORE, "--due", "2027-03-02 08:00")
    assert filled(course, sheet) == ["100", "100", "90"]


def test_a_blank_due_date(course, autograde):
    take(
        course,
        moodle_files({1: 20, 2: 20}),
        sheet := worksheet(row(1, LATE, due=LATE), row(2, LATE)),
    )
    autograde(course)
    assert filled(course, sheet) == ["100", "80"]  # the assignment has none
    assert (
        filled(course, worksheet(row(1, LATE, due=DUE), row(2, LATE)))[1] == "100"
    )  # their override has


def test_what_a_later_worksheet_no_longer_says(copy):
    assert filled(copy, worksheet(*(each | {"status": ""} for each in ROWS))) == GRADES
    assert "earlier worksheet gave them" in fill(copy, changed(n3={"status": SUBMITTED}))
    assert "which still counts" in fill(copy, changed(n6={"status": SUBMITTED}))
    assert exported(copy)["s6@example.org"] == ("held", "")


def test_a_total_for_an_absent_student_who_then_hands_in(copy):
    settle(copy, "9", "0")
    assert filled(copy, worksheet(*ROWS))[8] == "0"
    assert filled(copy, changed(n9=row(9, LATE)))[8] == ""


def test_a_new_name_and_address(copy):
    mlp(copy, "extend", CORE, "s2@example.org", "--until", "2027-03-09 12:00")
    sheet = changed(n2={"name": "Sample Other", "email": "other@example.org"})
    take(copy, {name.replace("No2", "Other"): data for name, data in FILES.items()}, sheet)
    assert (filled(copy, sheet)[1], len(exported(copy))) == ("100", len(ROWS))


def test_a_grade_that_was_rescaled_or_cleared_in_moodle(copy):
    fill(copy, worksheet(*ROWS))
    settle(copy, "s1@example.org", "10")
    rows = [
        each | {"maximum": "10", "grade": g and float(g) / 10, "graded": LATE}
        for each, g in zip(ROWS, GRADES, strict=True)
    ]
    assert filled(copy, worksheet(*rows))[:2] == ["5", "8"]
    rows[1] |= {"grade": "", "graded": LATE + timedelta(1)}
    assert "was cleared" in fill(copy, worksheet(*rows))
    assert filled(copy, worksheet(*rows))[1] == ""


def graded_times(course):
    with (course / "out.csv").open() as file:
        return [cells[-1] for cells in csv.reader(file)][1:]


@pytest.mark.parametrize(
    "zone, written",
    [
        ("America/New_York", "2027-07-02 09:51 America/New_York"),
        ("CET", "2027-07-02 09:51 +0200"),  # which PHP would read as +0100
    ],
)
def test_the_time_of_each_grade_is_written_as_moodle_reads_it(
    zone, written, tmp_path, pristine_course, autograde
):
    course = shutil.copytree(pristine_course, tmp_path / "no deadline")
    german = "Freitag, 2. Juli 2027, 09:51"
    rows = [row(1, graded=german), row(2), row(3, graded=german, grade="40"), row(4, graded="?")]
    take(course, moodle_files(dict.fromkeys(range(1, 5), 20)), sheet := worksheet(*rows))
    autograde(course)
    assert "--zone Europe/Oslo" in fill(course, sheet, status=1)
    assert "Moodle would skip the row" in fill(course, sheet, "--zone", zone)
    assert filled(course, sheet) == ["100", "100", "40", ""]
    assert graded_times(course) == [written, "-", written, "?"]
    assert "did not arrive" not in fill(course, (course / "out.csv").read_text())


def test_the_next_export_names_what_did_not_arrive(copy):
    fill(copy, worksheet(*ROWS))
    uploaded = {f"n{n}": {"grade": g, "graded": LATE} for n, g in enumerate(GRADES, 1) if g}
    del uploaded["n2"]
    printed = fill(copy, changed(**uploaded))
    assert printed.count("was sent") == 1 and "fresh sheet" not in printed
    assert "Sample No2: 80 was sent, and the sheet has nothing" in printed


@pytest.mark.parametrize(
    "words", [("Bozza (non consegnato)", "Consegnato per la valutazione"), ("Luonnos", "Lähetetty")]
)
def test_a_draft_in_another_language_is_held_until_it_is_submitted(words, course, autograde):
    draft, submitted = words
    take(course, moodle_files({1: 20}), worksheet(row(1, status=draft)), saved=EARLY)
    autograde(course)
    assert exported(course)["s1@example.org"] == ("held", "")
    take(
        course,
        moodle_files({1: 20}),
        sheet := worksheet(row(1, LATE, status=submitted)),
        saved=EARLY,
    )
    mlp(course, "wording", submitted, "submitted", status=None)
    assert filled(course, sheet) == ["80"]


def test_what_was_known_of_a_blind_participant_outlasts_the_reveal(course, autograde):
    blind = worksheet(row(1), row(2, None), without=("name", "email"))
    take(course, moodle_files({"Participant_1": 10}), blind)
    autograde(course)
    settle(course, "Participant 2", "--excuse")
    assert filled(course, blind) == ["50", ""]
    assert "<p>For Participant 1</p>" in feedback_pages(course)[f"participant-1-{CORE}"].read_text()
    revealed = worksheet(row(1, LATE, grade="50.00", graded=DUE), row(2, None))
    take(course, moodle_files({1: 20}), revealed)
    autograde(course)
    assert filled(course, revealed) == ["80", ""]
    assert exported(course)["s2@example.org"] == ("excused", "")
    assert not list(course.glob("feedback/participant-*/*/*.html"))


def test_a_locked_grade_is_never_taken_from_the_worksheet(copy):
    def page():
        return feedback_pages(copy)["s7@example.org"].read_text()

    fill(copy, changed(n7={"grade": "100.00", "graded": LATE}))
    assert "may not be the one in the sheet" in settle(copy, "s7@example.org", "--keep", status=1)
    settle(copy, "s7@example.org", "--accept")
    assert "set in the LMS" in page() and " of 20" not in page() and " of 5" not in page()
    settle(copy, "s7@example.org", "95", "--keep")
    assert exported(copy)["s7@example.org"] == ("graded", "19")
    assert "19 of 20 points" in page()


def test_a_grade_that_the_teacher_put_back_is_held(copy):
    fill(copy, changed(n1={"grade": "100", "graded": LATE}))
    settle(copy, "s1@example.org", "14")
    sheet = changed(n1={"grade": "100", "graded": LATE})
    assert filled(copy, sheet)[0] == filled(copy, sheet)[0] == "70"
    put_back = changed(n1={"grade": "100", "graded": LATE + timedelta(hours=1)})
    assert filled(copy, put_back)[0] == "100"
    settle(copy, "s1@example.org", "--accept")
    assert filled(copy, put_back)[0] == "70"
    assert (
        filled(copy, changed(n1={"grade": "100", "graded": LATE + timedelta(hours=2)}))[0] == "100"
    )


@pytest.mark.parametrize("sign", ["due", "late", "future"])
def test_a_worksheet_that_suggests_another_zone(sign, course, autograde):
    """The deadline is in Oslo, and the teacher's profile six hours behind, or eight ahead."""
    behind = DUE - timedelta(hours=6)
    ahead = datetime.now(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None)
    one = {
        "due": row(1, behind + timedelta(hours=4), due=behind),
        "late": row(
            1,
            behind + timedelta(hours=4, minutes=1),
            status="Zur Bewertung abgegeben - 4 Stunden 1 Minute zu spät",
        ),
        "future": row(
            1, DUE + timedelta(hours=12), graded=ahead, status=f"{SUBMITTED} - 4 hours late"
        ),
    }[sign]
    zone = "Asia/Tokyo" if sign == "future" else "America/New_York"
    assert "may not be in Europe/Oslo" in take(
        course, moodle_files({1: 20}), worksheet(one), status=1
    )
    take(course, moodle_files({1: 20}), worksheet(one), "--zone", zone)
    autograde(course)
    assert filled(course, worksheet(one)) == ["90"]
    lesson = "04-backprop"
    mlp(course, "late", lesson, *POLICY)
    files = moodle_files({1: json.dumps(solved(lesson))}, lesson)
    assert f"read in {zone}" in take(course, files, worksheet(one), lesson=lesson)


def test_work_that_is_late_only_by_the_assumed_zone(course, autograde):
    """Only a status that counts from a deadline shows that Moodle has one."""
    files, on_time_in_tokyo = moodle_files({1: 20}), row(1, DUE + timedelta(hours=4))
    overdue = row(2, None, status="No submission - Assignment is overdue by: 5 days 12 hours")
    sheet = worksheet(on_time_in_tokyo, overdue)
    assert "does not call work from" in take(course, files, sheet, status=1)
    assert "does not call work from" in take(course, files, worksheet(on_time_in_tokyo), status=1)
    without_deadline = worksheet(on_time_in_tokyo, row(2, None))
    assert "Check that zone" in take(course, files, without_deadline)
    assert "Check that zone" not in take(course, files, sheet, "--zone", "Asia/Tokyo")
    autograde(course)
    assert filled(course, sheet) == ["100", ""]


def test_a_member_whose_new_group_has_no_work_is_held(course, autograde):
    take(course, GROUP_FILES, worksheet(*GROUPS))
    autograde(course)
    take(course, GROUP_FILES, worksheet(GROUPS[0] | {"group": "Team C"}, *GROUPS[1:]))
    assert "now in Team C" in settle(course, "s3@example.org")
    assert exported(course)["s3@example.org"] == ("held", "")
    assert "no new group whose" in mlp(
        course, "score", CORE, "s3@example.org", "--new-group", status=1
    )
    settle(course, "s3@example.org", "--accept")
    assert exported(course)["s3@example.org"] == ("graded", "20")

    rows = [one | {"group": "Team C", "time": EARLY, "status": SUBMITTED} for one in GROUPS[::4]]
    take(course, GROUP_FILES | moodle_files({"Team C_3": 10}), worksheet(*rows, *GROUPS[1:4]))
    autograde(course)
    assert "Count the work of Team C: 10 of 20" in settle(course, "s3@example.org")
    assert exported(course)["s3@example.org"] == ("held", "")


def test_a_kept_grade_outlasts_reopening_but_not_new_work(copy, autograde):
    fill(copy, changed(n1={"grade": "95", "graded": LATE}))
    settle(copy, "s1@example.org", "--keep")
    reopened = {"status": "Reopened", "time": LATE + timedelta(1)}
    assert "Let the score count: 19 of 20" in fill(copy, changed(n1=reopened))
    settle(copy, "s1@example.org", "--accept")
    assert filled(copy, changed(n1=reopened))[0] == "95"
    arrived = {"grade": "95", "graded": LATE + timedelta(2)}
    assert "the LMS's grade was kept" in fill(copy, changed(n1=reopened | arrived))

    sheet = changed(n1=arrived | {"time": LATE + timedelta(3)})
    take(copy, FILES | moodle_files({1: 10}), sheet)
    autograde(copy)
    assert filled(copy, sheet)[0] == "95"
    assert exported(copy)["s1@example.org"] == ("held", "")


def test_a_kept_grade_that_is_reopened_and_cleared_between_two_sheets_is_held(copy):
    fill(copy, changed(n1={"grade": "95", "graded": LATE}))
    settle(copy, "s1@example.org", "--keep")
    reopened = {"status": "Reopened", "time": LATE + timedelta(1), "graded": LATE + timedelta(2)}
    fill(copy, changed(n1=reopened))
    settle(copy, "s1@example.org", "--accept", "--reason", "reopened")
    assert "was cleared" in fill(copy, changed(n1=reopened))


def test_a_groups_time_never_comes_from_someone_who_has_left(course, autograde):
    take(course, GROUP_FILES, worksheet(*GROUPS))
    sheet = worksheet(GROUPS[0] | {"group": "Team_B", "time": LATE}, *GROUPS[1:])
    take(course, GROUP_FILES | moodle_files({"Team A_1": 10}), sheet)
    autograde(course)
    settle(course, "s4@example.org", "--accept", "--reason", "time")
    assert filled(course, sheet)[1] == "50"
    settle(course, "s3@example.org", "--accept", "--reason", "group")
    settle(course, "s3@example.org", "--accept", "--reason", "time")
    assert "they have left the group" in fill(course, sheet, "--feedback", "feedback.zip")


def test_a_kept_grade_that_is_cleared_after_reopening_is_held(copy):
    fill(copy, changed(n1={"grade": "95", "graded": LATE}))
    settle(copy, "s1@example.org", "--keep")
    reopened = {"status": "Reopened", "time": LATE + timedelta(1)}
    fill(copy, changed(n1=reopened))
    settle(copy, "s1@example.org", "--accept")
    assert filled(copy, changed(n1=reopened))[0] == "95"
    cleared = changed(n1=reopened | {"graded": LATE + timedelta(2)})
    assert "was cleared" in fill(copy, cleared)
    assert filled(copy, cleared)[0] == ""


def test_someone_who_left_a_group_is_held_when_it_hands_in_again(course, autograde):
    take(course, GROUP_FILES, worksheet(*GROUPS))
    autograde(course)
    moved = GROUPS[0] | {"group": "Team C"}
    take(course, GROUP_FILES, worksheet(moved, *GROUPS[1:]))
    settle(course, "s3@example.org", "--accept")
    sheet = worksheet(moved, GROUPS[1] | {"time": DUE - timedelta(minutes=7)}, *GROUPS[2:])
    take(course, GROUP_FILES | moodle_files({"Team A_1": 10}), sheet)
    autograde(course)
    assert filled(course, sheet)[:2] == ["", "50"]
    assert "Count attempt 1, as it was graded then: 20 of 20" in settle(course, "s3@example.org")
    settle(course, "s3@example.org", "--attempt", "1")
    assert filled(course, sheet)[:2] == ["100", "50"]


def test_a_member_who_moves_back_gets_their_groups_page_again(course, autograde, tmp_path):
    options = "--feedback", tmp_path / "feedback.zip", "--changed-only"
    take(course, GROUP_FILES, worksheet(*GROUPS))
    autograde(course)
    fill(course, worksheet(*GROUPS), *options)
    away = worksheet(GROUPS[0] | {"group": "Team_B", "time": LATE}, *GROUPS[1:])
    for sheet in (away, worksheet(*GROUPS)):
        take(course, GROUP_FILES, sheet)
        settle(course, "s3@example.org", "--new-group")
        assert "feedback on 1 submission." in fill(course, sheet, *options)


def test_a_remembered_zone_that_makes_work_late(course):
    take(course, moodle_files({1: 20}), worksheet(row(1)), "--zone", "America/New_York")
    lesson = "04-backprop"
    mlp(course, "late", lesson, *POLICY)
    files = moodle_files({1: json.dumps(solved(lesson))}, lesson)
    sheet = worksheet(row(1, DUE - timedelta(hours=3)))
    assert "may not be in America/New_York" in take(course, files, sheet, lesson=lesson, status=1)
    take(course, files, worksheet(row(1, DUE - timedelta(days=2))), lesson=lesson)
    assert "may not be in America/New_York" in take(course, files, sheet, lesson=lesson, status=1)
    take(course, files, sheet, "--zone", "America/New_York", lesson=lesson)
    take(course, files, sheet, lesson=lesson)


def test_a_grade_that_reopening_hides_can_be_kept(copy):
    sheet = changed(n1={"status": "Reopened", "time": LATE + timedelta(1)})
    assert "s1@example.org POINTS --keep" in fill(copy, sheet)
    settle(copy, "s1@example.org", "95", "--keep")
    assert filled(copy, sheet)[0] == "95"


def test_a_draft_does_not_hide_the_attempt_that_was_submitted(copy, autograde):
    sheet = changed(n1={"status": "Draft (not submitted)", "time": LATE})
    take(copy, FILES | moodle_files({1: 10}), sheet)
    autograde(copy)
    assert "as it was graded then: 20 of 20" in settle(copy, "s1@example.org")
    settle(copy, "s1@example.org", "--attempt", "1")
    assert filled(copy, sheet)[0] == "100"


def test_a_reopened_attempt_gets_its_page_again(copy, tmp_path):
    options = "--feedback", tmp_path / "feedback.zip", "--changed-only"
    fill(copy, worksheet(*ROWS), *options)
    sheet = changed(n1={"status": "Reopened", "time": LATE + timedelta(1)})
    fill(copy, sheet)
    settle(copy, "s1@example.org", "--accept")
    assert "feedback on 1 submission." in fill(copy, sheet, *options)
    assert "No page differs" in fill(copy, sheet, *options)


@pytest.mark.parametrize(("zone", "hours"), [("Asia/Tokyo", 8), ("America/New_York", -6)])
def test_a_profile_that_changes_its_zone(zone, hours, course, autograde):
    def sheet(shift):
        late = f"{SUBMITTED} - 20 hours 1 min late"
        until = moodle_time(DUE + timedelta(hours=shift + 5))
        extended = f"{SUBMITTED} - Extension granted until: {until}"
        return worksheet(
            row(1, DUE + timedelta(hours=shift - 3)),
            row(2, DUE + timedelta(hours=shift + 20, minutes=1), status=late),
            row(3, DUE + timedelta(hours=shift + 9), status=extended),
        )

    files = moodle_files({1: 20, 2: 20, 3: 20})
    take(course, files, sheet(0), "--zone", "Europe/Oslo")
    autograde(course)
    assert "have all moved" in take(course, files, sheet(hours), status=1)
    assert "have all moved" in take(course, files, sheet(hours), "--zone", "Europe/Oslo", status=1)
    assert "have all moved" in fill(course, sheet(hours), "--zone", zone, status=1)

    lesson = "04-backprop"
    mlp(course, "late", lesson, *POLICY)
    others = moodle_files({1: json.dumps(solved(lesson))}, lesson)
    printed = take(course, others, sheet(hours), lesson=lesson, status=1)
    assert "may not be in Europe/Oslo" in printed

    take(course, files, sheet(hours), "--zone", zone)
    assert filled(course, sheet(hours)) == ["100", "90", "90"]


def test_the_same_file_again_but_late_leaves_the_first_time_on_record(copy):
    sheet = changed(n1={"time": LATE})
    assert "s1@example.org --attempt 1" in take(copy, FILES, sheet)
    assert filled(copy, sheet)[0] == "80"
    settle(copy, "s1@example.org", "--attempt", "1")
    assert filled(copy, sheet)[0] == "100"


def test_someone_who_comes_back_to_a_group_gets_its_page(course, autograde):
    take(course, GROUP_FILES, worksheet(*GROUPS))
    autograde(course)
    away = worksheet(GROUPS[0] | {"group": "Team C"}, *GROUPS[1:])
    take(course, GROUP_FILES, away)
    settle(course, "s3@example.org", "--accept")
    fill(course, away, "--feedback", "feedback.zip")
    take(course, GROUP_FILES, worksheet(*GROUPS))
    fill(course, worksheet(*GROUPS), "--feedback", "changed.zip", "--changed-only")
    with zipfile.ZipFile(course / "changed.zip") as archive:
        assert [name.split("_")[0] for name in archive.namelist()] == ["Team A"]


def test_cleared_grades_are_not_offered_to_be_kept_together(copy):
    graded = {"grade": "95", "graded": LATE}
    fill(copy, changed(n1=graded, n2=graded))
    assert "--all --keep" in settle(copy)
    cleared = {"graded": LATE + timedelta(1)}
    fill(copy, changed(n1=cleared, n2=cleared))
    assert "All 2: mlp-course score 02-mlp-scratch --all --accept" in settle(copy)
    assert "--all --keep" not in settle(copy)


@pytest.mark.parametrize("state", ["Reopened", SUBMITTED])
def test_reopening_does_not_hide_a_teachers_grade(state, copy):
    fill(copy, changed(n1={"grade": "95", "graded": LATE}))
    blanked = changed(n1={"status": state, "time": LATE + timedelta(1)})
    assert "The LMS has 95" in fill(copy, blanked)
    settle(copy, "s1@example.org", "--keep")
    assert filled(copy, blanked)[0] == "95"


def test_a_grade_that_was_overwritten_is_not_held_again_on_reopening(copy):
    fill(copy, changed(n1={"grade": "95", "graded": LATE}))
    settle(copy, "s1@example.org", "--accept")
    output = fill(copy, changed(n1={"status": "Reopened", "time": LATE + timedelta(1)}))
    assert "Held (reopened)" in output and "The LMS has 95" not in output


def test_a_0_for_a_draft_is_held_once_the_same_files_are_submitted(copy, autograde):
    settle(copy, "s6@example.org", "0")
    assert exported(copy)["s6@example.org"] == ("graded", "0")
    sheet = changed(n6={"status": SUBMITTED, "time": DUE - timedelta(minutes=5)})
    assert "given before this work came in" in take(copy, FILES, sheet)
    autograde(copy)
    assert filled(copy, sheet)[5] == ""
    settle(copy, "s6@example.org", "--undo", "--reason", "mark")
    assert filled(copy, sheet)[5] == "75"


def test_a_new_total_is_offered_with_the_penalty_of_the_new_attempt(copy, autograde):
    settle(copy, "s6@example.org", "0")
    late = {"status": f"{SUBMITTED} - 1 day 2 hours late", "time": LATE}
    take(copy, FILES, changed(n6=late))
    assert "Give a total: POINTS less 20%" in autograde(copy)
