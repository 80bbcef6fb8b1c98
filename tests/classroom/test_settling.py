"""A decision settles one hold, and leads to the grade that was shown beside it."""

import json
import re
import shlex
import shutil
from datetime import timedelta

import pytest
from lms_files import (
    DUE,
    NB,
    POLICY,
    WORK,
    canvas_sheet,
    fill,
    filled,
    mark,
    moodle_files,
    row,
    settle,
    take,
    worksheet,
)
from marks import QUESTION, WRITTEN
from support import (
    CORE,
    cell,
    exported,
    feedback_pages,
    gradebook,
    mlp,
    plain_export,
    reference,
    regenerate,
    solved,
)

from mlp_lib.classroom.actions.regrading import Regrade

LATE = DUE + timedelta(hours=26)
HELD = "held", ""


def answering(text):
    return json.dumps(solved(WRITTEN, **{QUESTION: text}))


@pytest.fixture(scope="module")
def resubmitted(pristine_course, tmp_path_factory, autograde):
    """Both came in late on Canvas. 101 has a mark on an earlier answer too."""
    course = shutil.copytree(pristine_course, tmp_path_factory.mktemp("late") / "course")
    mlp(course, "late", WRITTEN, *POLICY)
    take(course, {"a_101_9001_a.ipynb": answering("First.")}, lesson=WRITTEN)
    autograde(course, WRITTEN)
    mark(course, "101", QUESTION, 3, WRITTEN)
    files = {
        "a_LATE_101_9005_a.ipynb": answering("Second."),
        "b_LATE_102_9006_a.ipynb": answering("B."),
    }
    take(course, files, lesson=WRITTEN)
    autograde(course, WRITTEN)
    mark(course, "102", QUESTION, 1, WRITTEN)
    return course


@pytest.fixture
def two_holds(resubmitted, tmp_path):
    return shutil.copytree(resubmitted, tmp_path / "course")


def test_accepting_needs_a_reason_if_there_are_several(two_holds):
    def decide(*words, status=0):
        return settle(two_holds, *words, lesson=WRITTEN, status=status)

    assert "held for mark and late" in decide("101", "--accept", status=1)
    assert "Skipped:\n  101 a: held for mark and late" in decide("--all", "--accept")
    assert exported(two_holds, WRITTEN) == {"101": HELD, "102": ("graded", "16")}
    decide("101", "--accept", "--reason", "mark")
    assert exported(two_holds, WRITTEN)["101"] == HELD
    decide("101", "--handed-in", "2027-03-05 12:00")
    assert exported(two_holds, WRITTEN)["101"] == ("graded", "10.8")


def test_a_total_leaves_the_hold_on_lateness(two_holds):
    printed = settle(two_holds, "101", "15", lesson=WRITTEN)
    assert "Held (late)" in printed and "Held (mark)" not in printed
    assert "102" not in printed, "a decision does not list everyone again"
    settle(two_holds, "101", "--handed-in", "2027-03-02 12:00", lesson=WRITTEN)
    assert exported(two_holds, WRITTEN)["101"] == ("graded", "13.5")


@pytest.fixture(scope="module")
def all_held(module_course, autograde):
    course = module_course
    mlp(course, "late", CORE, *POLICY)
    rows = {number: row(number, LATE) for number in range(1, 9)}
    take(course, moodle_files(dict.fromkeys(rows, 15)), worksheet(*rows.values()))
    autograde(course)
    mark(course, "s6@example.org", "relu-check", 2)
    settle(course, "s7@example.org", "12")
    later = LATE + timedelta(hours=1)
    rows |= {
        1: row(1, LATE, status="Draft"),
        2: row(2, LATE, grade="40", graded=LATE),
        3: row(3, LATE, open="No"),
        4: row(4, later),
        5: row(5, LATE, status="Reopened", grade="10"),
        6: row(6, later),
        7: row(7, later),
        8: row(8, LATE, status="Lähetetty"),
    }
    take(course, moodle_files({6: 20, 7: 20}), worksheet(*rows.values()))
    autograde(course)
    return course


def test_each_choice_leads_to_the_grade_that_it_shows(all_held, tmp_path):
    shown = r": ([\d.]+) of 20(, still held.*)?\n +(mlp-course (?:score|wording) .*)"
    tried = 0
    for number in range(1, 9):
        student = f"s{number}@example.org"
        choices = re.findall(shown, settle(all_held, student))
        assert choices, student
        for points, still_held, command in choices:
            tried += 1
            course = shutil.copytree(all_held, tmp_path / str(tried))
            mlp(course, *shlex.split(command)[1:])
            assert exported(course)[student] == (HELD if still_held else ("graded", points)), (
                command
            )
    assert tried == 15


def test_a_kept_grade_that_lapses_settles_nothing(course, autograde):
    mlp(course, "late", CORE, *POLICY)
    take(course, {f"a_LATE_101_9001_{NB}": WORK[20]}, canvas_sheet({101: "40"}))
    autograde(course)
    settle(course, "101", "--keep")
    assert exported(course)["101"] == ("graded", "8")
    assert "Held (late)" in fill(course, canvas_sheet({101: "45"}))


def test_canvas_policies(course, autograde):
    mlp(course, "late", CORE, *POLICY)
    files = {f"a_{'LATE_' * (n < 103)}{n}_9{n}_{NB}": WORK[20] for n in (101, 102, 103)}
    take(course, files, sheet := canvas_sheet({101: "0", 102: "0.00", 103: "0"}))
    assert "automatic 0" in autograde(course)
    settle(course, "--all", "--reason", "late", "--handed-in", "2027-03-02 12:00")
    settle(course, "--all", "--accept")
    assert filled(course, sheet) == ["0", "0.00", "0"]
    settle(course, "--all", "--accept", "--reason", "missing")
    assert filled(course, sheet) == ["90", "90", "0"], "a 0 for work on time is the teacher's"
    assert "it will deduct again" in fill(course, sheet)


def test_work_that_was_imported_within_its_extension_is_on_time(course, autograde):
    mlp(course, "late", CORE, "--due", "2026-01-01 12:00", *POLICY[2:])
    take(course, {f"a_LATE_{n}_9{n}_{NB}": WORK[20] for n in (101, 102)})
    autograde(course)
    mlp(course, "extend", CORE, "101", "--until", "2999-01-01 12:00")
    mlp(course, "extend", CORE, "102", "--until", "2026-01-05 12:00")
    assert exported(course) == {"101": ("graded", "20"), "102": HELD}


def test_an_extension_by_name_before_any_import(course, autograde):
    mlp(course, "late", CORE, *POLICY)
    for name in ("No1, Sample", "Twin, Sample", "Nobody"):
        mlp(course, "extend", CORE, name, "--until", "2027-03-09 12:00")
    sheet = worksheet(row(1, LATE), *(row(n, LATE, name="Sample Twin") for n in (2, 3)))
    printed = take(course, moodle_files({1: 20, "Sample Twin_2": 20, "Sample Twin_3": 20}), sheet)
    assert '"Nobody" fits no student' in printed and '"Twin, Sample" fits several' in printed
    autograde(course)
    assert filled(course, sheet) == ["100", "", ""]
    mlp(course, "extend", CORE, "s2@example.org", "--until", "2027-03-09 12:00")
    mlp(course, "extend", CORE, "Twin, Sample", "--cancel")
    assert filled(course, sheet) == ["100", "100", "80"]
    assert "could be" in mlp(
        course, "extend", CORE, "Sample Twin", "--until", "2027-03-09 12:00", status=1
    )
    times = plain_export(course)["s3@example.org"]
    assert (times["duedate"], times["timestamp"]) == (
        "2027-03-01 22:59:00+00:00",
        "2027-03-03 00:59:00+00:00",
    )


def test_a_late_attempt_that_earns_less_is_listed_and_can_be_passed_over(course, autograde):
    mlp(course, "late", CORE, *POLICY)
    take(course, moodle_files({1: 15, 2: 10}), worksheet(row(1), row(2)))
    autograde(course)
    sheet = worksheet(*(row(n, DUE + timedelta(days=3)) for n in (1, 2)))
    take(course, moodle_files({1: 20, 2: 20}), sheet)
    listed = autograde(course).partition("may be better")[2]
    assert "as it was graded then: 15 of 20" in listed and "s2@" not in listed
    assert filled(course, sheet) == ["70", "70"]
    assert "no earlier attempt 2" in settle(course, "s1@example.org", "--attempt", "2", status=1)
    settle(course, "s1@example.org", "--attempt", "1")
    take(course, moodle_files({1: 20, 2: 20}), sheet)
    assert filled(course, sheet) == ["75", "70"]
    assert "On time" in feedback_pages(course)["s1@example.org"].read_text()
    settle(course, "s1@example.org", "16")
    assert filled(course, sheet) == ["80", "70"], "a total keeps the chosen attempt's time"
    for _ in range(2):
        settle(course, "s1@example.org", "--undo")
    assert filled(course, sheet) == ["70", "70"]


def test_a_total_for_flagged_work_stands_alone(course, autograde):
    take(course, {"a.ipynb": "{"})
    autograde(course)
    settle(course, "a", "7")
    page = feedback_pages(course)["a"].read_text()
    assert "7 of 20 points" in page and "Not marked" not in page and "relu" not in page


def test_what_is_entered_while_a_command_runs_is_kept(course, autograde, monkeypatch):
    def meanwhile(regrade, selected):
        mark(course, "s1@example.org", "relu-check", 4)
        with gradebook(course) as book:
            book.grant_extension(CORE, "s1@example.org", days=3)
        return finish(regrade, selected)

    mlp(course, "late", CORE, *POLICY)
    take(course, moodle_files({1: 20}), worksheet(row(1, LATE)))
    autograde(course)
    mark(course, "s1@example.org", "relu-check", 1)
    finish = Regrade.finish
    monkeypatch.setattr(Regrade, "finish", meanwhile)
    autograde(course)
    assert exported(course)["s1@example.org"] == ("graded", "19")


def test_a_groups_total_does_not_settle_what_later_holds_one_member(course, autograde):
    rows = [row(1, group="Red", open="No"), row(2, group="Red")]
    take(course, moodle_files({"Red_7": 20}), worksheet(*rows))
    autograde(course)
    settle(course, "Red", "12")
    fill(course, worksheet(rows[0], rows[1] | {"open": "No"}))
    assert list(exported(course).values()) == [("graded", "12"), HELD]


def test_someone_elses_files_are_no_earlier_attempt(course, autograde):
    mlp(course, "late", CORE, *POLICY)
    files = moodle_files({"Participant_1": 20, "Participant_2": 10})
    take(course, files, worksheet(row(2, who="Participant 1"), row(1, who="Participant 2")))
    autograde(course)
    take(course, files, worksheet(row(1), row(2, LATE)))
    assert "--attempt" not in autograde(course)
    assert exported(course)["s2@example.org"] == ("graded", "8")
    settle(course, "s2@example.org", "--attempt", "1", status=1)


def test_a_0_for_absence_is_not_accepted_in_bulk_once_work_has_come(course, autograde):
    take(course, moodle_files({1: 20}), worksheet(row(1), row(2, None)))
    settle(course, "--all", "0", "--reason", "absent")
    take(course, moodle_files({2: 20}), worksheet(row(1), row(2)))
    autograde(course)
    assert "ignores their new work" in settle(course, "--all", "--accept")
    settle(course, "--all", "--accept", "--reason", "mark")
    settle(course, "s2@example.org", "--handed-in", "2027-03-01 12:00")
    assert exported(course)["s2@example.org"] == HELD
    settle(course, "s2@example.org", "--undo", "--reason", "mark")
    assert exported(course)["s2@example.org"] == ("graded", "20")


@pytest.mark.parametrize("second", ["First.", "Second."])
def test_an_earlier_attempt_and_its_written_answer(course, autograde, second):
    def decide(*words, status=0):
        return settle(course, "101", *words, lesson=WRITTEN, status=status)

    mlp(course, "late", WRITTEN, *POLICY)
    again = json.dumps(solved(WRITTEN, **{QUESTION: second}) | {"saved": "again"})
    for name, text in {
        "a_101_9001_a.ipynb": answering("First."),
        "a_LATE_101_9005_a.ipynb": again,
    }.items():
        take(course, {name: text}, lesson=WRITTEN)
        autograde(course, WRITTEN)
    mark(course, "101", QUESTION, 2, WRITTEN)
    decide("--handed-in", "2027-03-05 12:00")
    if second == "Second.":
        assert "15 to 18 of 18" in decide()
        assert "POINTS --attempt 1" in decide("--attempt", "1", status=1)
        decide("16", "--attempt", "1")
    else:
        decide("--attempt", "1")
        mark(course, "101", QUESTION, 1, WRITTEN)
    assert exported(course, WRITTEN)["101"] == ("graded", "16")


def test_the_feedback_is_never_imported_as_work(course, autograde):
    take(course, {f"a_101_9001_{NB}": WORK[15]}, saved=DUE - timedelta(days=999))
    autograde(course)
    mlp(course, "export", CORE, "--feedback", "back.zip")
    assert "this course's feedback" in mlp(course, "import", CORE, "back.zip", status=1)
    assert exported(course)["101"] == ("graded", "15")


def test_an_earlier_attempt_counts_only_for_the_members_who_gain(course, autograde):
    mlp(course, "late", CORE, *POLICY)
    for work, time in [(15, DUE), (20, DUE + timedelta(days=3))]:
        sheet = worksheet(*(row(n, time, group="Red") for n in range(1, 6)))
        take(course, moodle_files({"Red_9": work}), sheet)
        autograde(course)
    mlp(course, "extend", CORE, "s2@example.org", "--until", "2027-03-09 12:00")
    settle(course, "s3@example.org", "--excuse")
    settle(course, "s4@example.org", "0")
    settle(course, "s1@example.org", "--attempt", "1")
    assert filled(course, sheet) == ["75", "100", "", "0", "75"]


def test_a_kept_attempt_through_later_changes(course, autograde):
    def hand_in(days, **answers):
        files = moodle_files({1: json.dumps(solved(**answers))})
        take(course, files, worksheet(row(1, DUE + timedelta(days=days))))
        autograde(course)

    def grade():
        return exported(course)["s1@example.org"]

    mlp(course, "late", CORE, *POLICY)
    hand_in(0, relu="relu/step")
    hand_in(3, relu="relu/step", SGD="SGD/ascent")
    settle(course, "s1@example.org", "--attempt", "1")
    mark(course, "s1@example.org", "relu-check", 4)
    assert grade() == ("graded", "19")
    hand_in(4)
    settle(course, "s1@example.org", "--accept")
    assert grade() == ("graded", "19")
    source = reference()
    cell(source, "SGD-check").metadata.nbgrader.points = 4
    cell(source, "softmax-check").metadata.nbgrader.points = 6
    regenerate(course, source)
    assert grade() == ("not autograded", "")
    assert "cannot be scored" in autograde(course) and grade() == HELD


def test_the_same_files_again_cost_a_total_nothing_and_slip_days_are_offered_back(
    course, autograde
):
    mlp(course, "late", CORE, *POLICY)
    mlp(course, "slip-days", "2")
    take(course, files := moodle_files({1: 20, 2: 20}), worksheet(row(1), row(2)))
    autograde(course)
    settle(course, "s1@example.org", "18")
    printed = take(course, files, sheet := worksheet(row(1, LATE + timedelta(3)), row(2, LATE)))
    assert "20 of 20, and 2 slip days back" in printed
    assert filled(course, sheet) == ["90", "100"]


def test_a_late_joiner_is_excused_from_an_automatic_0(course):
    take(course, {f"a_101_9001_{NB}": WORK[20]}, canvas_sheet({101: "", 102: "0"}))
    mlp(course, "excuse", "102", "--before", "03")
    assert filled(course, canvas_sheet({101: "", 102: "0"})) == ["", "EX"]
