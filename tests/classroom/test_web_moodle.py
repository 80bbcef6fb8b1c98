"""What only Moodle does: drafts, reopened attempts, workflows, and a save that replaces all feedback."""

import json
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from lms_files import filled, moodle_files, row, take, worksheet
from support import CORE, exported, gradebook, solved
from web_course import DUE, LATE, ON_TIME, notebook

pytestmark = pytest.mark.slow

OSLO = ZoneInfo("Europe/Oslo")


def test_drafts_and_removed_work_are_held(moodle):
    assignment = moodle.begin({2: 100, 3: 100})
    assignment.hand_in(1, notebook(), ON_TIME, "draft")
    moodle.grade()
    assignment.hand_in(2, {}, DUE, "new")
    assignment.attempts[3][-1].status = "draft"
    said = moodle.upload()
    assert said.count("shows it as a draft") == 2 and "Held (removed)" in said
    assert not moodle.count(moodle.site.is_save)
    assignment.attempts[1][-1].status = "submitted"
    moodle.finish()
    assert assignment.grade(1) == 100


def test_an_attempt_that_was_reopened_before_the_import(moodle):
    assignment = moodle.begin({1: 75})
    assignment.reopen(1)
    assert "Held (reopened)" in moodle.finish()
    moodle.score(1, "--accept")
    moodle.upload()
    assert (assignment.grade(1), assignment.number(1)) == (75, 1)
    moodle.assert_nothing_more_is_sent()


def test_a_new_attempt_gets_its_own_grade_and_page(moodle):
    assignment = moodle.begin({1: 95, 2: 95})
    moodle.finish()
    assignment.grade_by_hand(2, 50)
    for student in (1, 2):
        assignment.reopen(student)
        assignment.hand_in(student, notebook(95), DUE)
    said = moodle.finish()
    assert "95 again, for the present attempt" in said and "The LMS has 50 of 100" in said
    assert (assignment.grade(1), len(assignment.pages(1)), assignment.grade(2)) == (95, 1, None)


def test_an_attempt_that_its_grade_reopens(moodle):
    assignment = moodle.begin({1: 95}, attemptreopenmethod="untilpass")
    moodle.grade()
    moodle.score(1, 5)
    assert "read back: 1 grade and 1 page" in moodle.upload()
    moodle.assert_nothing_more_is_sent()
    assert assignment.number(1) == 1


def test_a_workflow(moodle):
    assignment = moodle.begin({1: 95, 2: 95, 3: 95}, markingworkflow=1)
    assignment.flags[1]["workflowstate"] = "inreview"
    assignment.grade_by_hand(2, None, "Hidden", {"notes.txt": b"Notes"})
    assignment.grade_by_hand(3, None, "Shown")
    assignment.flags[3]["workflowstate"] = "released"
    assert "Held (comment)" in moodle.finish()
    assert [assignment.grade(student) for student in (1, 2, 3)] == [95, None, 95]
    assert assignment.notified == {3: 1}

    moodle.score(1, 20)  # its hidden feedback is the upload's own
    moodle.score(2, "--accept")
    assert "until the grade is released" in moodle.upload()
    assert [assignment.grade(student) for student in (1, 2)] == [100, 95]
    assert "20 of 20 points" in assignment.pages(1)[0] and not assignment.pages(2)
    assert [assignment.flags[s]["workflowstate"] for s in (1, 2, 3)] == ["inreview", "", "released"]
    moodle.assert_nothing_more_is_sent()

    assignment.flags[2]["workflowstate"] = "released"
    moodle.upload()
    assert assignment.pages(2) and assignment.teachers_feedback(2) == (
        "Hidden",
        {"notes.txt": b"Notes"},
    )


def test_a_workflow_with_separate_groups_holds_only_for_a_teachers_save(moodle):
    moodle.site.groups = {1: "Red", 2: "Red"}
    assignment = moodle.begin({1: 95}, groups=True, markingworkflow=1)
    assignment.hides_own_rows = True
    assignment.grade_by_hand(2, None, "Hidden")
    moodle.finish()
    assert [assignment.grade(1), assignment.grade(2)] == [95, None]


def test_a_groups_total_outlasts_a_leaver_and_a_new_name(moodle):
    moodle.site.groups = {1: "Red", 2: "Red", 3: "Blue", 4: "Blue"}
    assignment = moodle.begin({1: 75, 3: 100}, groups=True)
    moodle.grade()
    moodle.run("score", CORE, "Red", 18)
    moodle.site.groups[2] = "Blue"
    moodle.grade()
    moodle.site.groups[1] = "Crimson"
    assignment.attempts["Crimson"] = assignment.attempts.pop("Red")
    moodle.finish()
    assert assignment.grade(1) == 90


@pytest.mark.parametrize("first_grade", [75, None])
def test_an_old_grade_that_the_reveal_has_put_in_the_gradebook_is_replaced(moodle, first_grade):
    assignment = moodle.begin({1: 75}, blind=True)
    assignment.takes_files = False
    if first_grade:
        moodle.finish()
    else:
        assignment.grade_by_hand(1, None, "Please redo it")
    assignment.reopen(1)
    assignment.hand_in(1, notebook(100), DUE)
    moodle.finish()
    assignment.reveal()
    assignment.in_gradebook[1] = first_grade
    assert "100 again" in moodle.upload()
    assert not assignment.in_gradebook
    moodle.assert_nothing_more_is_sent()


def test_files_sent_in_bulk_under_a_workflow_are_not_replaced(moodle):
    """That leaves the grade's time as it was, and only marks the student as to be notified."""
    assignment = moodle.begin({1: 95}, markingworkflow=1)
    moodle.finish()
    assignment.record(1).files["notes.txt"] = b"Notes"
    assignment.flags[1]["mailed"] = 0
    moodle.score(1, 20)
    assert "Held (comment)" in moodle.upload()


def test_an_overridden_grade_is_left(moodle):
    assignment = moodle.begin({1: 95})
    assignment.overridden[1] = 40
    assert "Held (locked)" in moodle.finish()
    moodle.score(1, "--accept")
    moodle.assert_nothing_more_is_sent()
    del assignment.overridden[1]
    moodle.upload()
    assert assignment.grade(1) == 95


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"grade": -2}, "on a scale"),
        ({"grade": 0}, "takes no grade"),
        ({"rubric": "rubric"}, "a rubric"),
    ],
)
def test_what_cannot_take_points_is_refused_by_name(moodle, settings, name):
    moodle.begin({1: 95}, **settings).rubric = settings.get("rubric")
    assert name in moodle.grade()
    assert name in moodle.upload(status=1)
    assert not moodle.count(moodle.site.is_save)


def test_extra_credit_stops_at_the_maximum_and_notifying_follows_the_assignment(moodle):
    assignment = moodle.begin({1: 100}, grade=40, sendstudentnotifications=0)
    moodle.grade()
    with gradebook(moodle.course) as book:
        book.find_grade("relu-check", CORE, CORE, moodle.site.student_id(1)).extra_credit = 1
        book.db.commit()
    assert "42 became 40" in moodle.upload()
    assert assignment.grade(1) == 40 and not assignment.notified
    moodle.assert_nothing_more_is_sent()


def test_pages_that_moodle_does_not_take(moodle):
    assignment = moodle.begin({1: 95})
    assignment.takes_files = False
    assert "turn on Feedback files" in moodle.finish()
    assignment.takes_files, moodle.site.max_upload = True, 1000
    moodle.score(1, 20)
    assert "may be too large" in moodle.upload(status=1)
    assert assignment.grade(1) == 100
    moodle.site.max_upload = 2**30
    moodle.upload()
    assert (assignment.grade(1), len(assignment.pages(1))) == (100, 1)


def test_a_page_that_a_teacher_has_edited_stays(moodle):
    assignment = moodle.begin({1: 95})
    assignment.grade_by_hand(
        1, None, files={f"{CORE}.html": b"<title>Feedback on an earlier attempt"}
    )
    moodle.finish()
    (name,) = assignment.record(1).files
    assignment.record(1).files[name] += b"A teacher's note"
    moodle.score(1, 20)
    moodle.upload()
    assert len(assignment.pages(1)) == 2 and name in assignment.record(1).files
    moodle.assert_nothing_more_is_sent()


def test_a_filter_on_the_grading_table_holds_those_who_seem_late(moodle):
    assignment = moodle.begin({1: 100})
    assignment.hand_in(2, notebook(), LATE)
    moodle.run("late", CORE, "--per-day", 10)
    moodle.site.filtered = {1, 2}
    assert "No filter" in moodle.finish()
    assert [assignment.grade(1), assignment.grade(2)] == [100, None]


def test_an_assistant_who_sees_one_group(moodle):
    moodle.site.groups, moodle.site.own_group = {1: "Red", 2: "Blue"}, "Red"
    assignment = moodle.begin({1: 100, 2: 100})
    moodle.finish()
    assert [assignment.grade(1), assignment.grade(2)] == [100, None]


def test_students_in_no_group(moodle):
    moodle.site.groups = {1: "Red", 2: "Red"}
    assignment = moodle.begin({3: 95}, groups=True)
    assert "2 students are in no group" in moodle.finish()
    assert [assignment.grade(student) for student in (1, 3, 4)] == [None, 95, 95]


def clock(moment):
    return moment.astimezone(OSLO).replace(tzinfo=None, second=0)


def test_from_files_to_the_web(moodle, autograde):
    assignment = moodle.begin({1: 100})
    moodle.run("late", CORE, "--due", DUE.isoformat(), "--zone", OSLO, "--per-day", 10)
    sheet = worksheet(row(1, clock(ON_TIME)), row(2, None))
    take(moodle.course, moodle_files({1: json.dumps(solved())}), sheet)
    autograde(moodle.course)
    assert filled(moodle.course, sheet) == ["100", ""]
    assignment.grade_by_hand(1, 100)
    moodle.take()
    moodle.score(1, 19)
    moodle.upload()
    assert assignment.grade(1) == 95
    assert len(exported(moodle.course)) == 4 and not (moodle.course / "earlier").exists()


def test_from_the_web_to_a_worksheet(moodle):
    assignment = moodle.begin({1: 100, 2: 95, 4: 75})
    moodle.run("late", CORE, "--zone", OSLO)
    assignment.hand_in(3, notebook(), ON_TIME, "draft")
    moodle.grade()
    draft = row(3, clock(ON_TIME)) | {"status": "Draft (not submitted)"}
    newer = row(4, clock(ON_TIME + timedelta(minutes=1)))
    sheet = worksheet(row(1, clock(ON_TIME)), row(2, clock(ON_TIME)), draft, newer)
    assert filled(moodle.course, sheet) == ["100", "95", "", ""]


@pytest.mark.parametrize(
    ("by_hand", "decisions", "expected"),
    [
        (None, [["--new-group"]], 75),
        (None, [["--accept"]], 100),
        (None, [["--keep"]], 100),
        (90, [["--new-group"]], 90),
        (90, [["--new-group"], ["--accept"]], 75),
    ],
)
def test_one_who_moves_to_a_group_on_an_earlier_attempt(moodle, by_hand, decisions, expected):
    """Moodle then shows their first attempt's grade, and the gradebook keeps their second's."""
    moodle.site.groups = {1: "Red", 2: "Red", 3: "Blue", 4: "Blue"}
    assignment = moodle.begin({1: 75, 3: 75}, groups=True)
    moodle.finish()
    assignment.reopen(1)
    assignment.hand_in(1, notebook(100), DUE)
    moodle.finish()
    if by_hand:
        assignment.grade_by_hand(2, by_hand)
    assignment.in_gradebook[2] = assignment.grade(2)
    moodle.site.groups[2] = "Blue"
    assert ("The LMS has 90 of 100" in moodle.finish()) == bool(by_hand)
    for words in decisions:
        moodle.score(2, *words)
    moodle.upload()
    assert assignment.in_gradebook.get(2, assignment.grade(2)) == expected
    moodle.assert_nothing_more_is_sent()


@pytest.mark.parametrize("groups", [False, True])
def test_a_curve_in_the_gradebook_is_no_change_by_hand(moodle, groups):
    moodle.site.groups = {1: "Red"}
    assignment = moodle.begin({1: 75}, groups=groups)
    moodle.finish()
    assignment.in_gradebook[1] = 82.5
    assert "Held" not in moodle.finish()
    moodle.assert_nothing_more_is_sent()
    assert assignment.grade(1) == 75


def test_a_kept_grade_is_held_again_when_the_maximum_changes(moodle):
    assignment = moodle.begin({1: 75})
    assignment.grade_by_hand(1, 70)
    moodle.grade()
    moodle.score(1, "--keep")
    assignment.settings["grade"] = 80
    assert "The LMS has 70 of 80" in moodle.finish()


def test_a_movers_old_grade_that_a_refresh_has_put_in_the_gradebook_is_replaced(moodle):
    moodle.site.groups = {1: "Red", 2: "Red", 3: "Blue", 4: "Blue"}
    assignment = moodle.begin({1: 95, 3: 75}, groups=True)
    moodle.finish()
    assignment.reopen(1)
    assignment.hand_in(1, notebook(100), DUE)
    moodle.site.groups[4] = "Red"
    moodle.grade()
    moodle.score(4, "--new-group")
    moodle.upload()
    assignment.in_gradebook[4] = 75
    moodle.upload()
    assert assignment.in_gradebook.get(4, assignment.grade(4)) == 100
    moodle.assert_nothing_more_is_sent()
