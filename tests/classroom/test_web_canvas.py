"""What only Canvas does: its own late policy, excuses, and one grade for a whole group."""

import pytest
from stand_ins.canvas import TEST_STUDENT
from stand_ins.server import Response
from support import CORE, exported
from web_course import DUE, LATE, ON_TIME, notebook

pytestmark = pytest.mark.slow


def test_lateness_is_deducted_once(canvas):
    assignment = canvas.begin({})
    assignment.hand_in(1, notebook(95), LATE)
    canvas.run("late", CORE, "--per-day", 10)
    canvas.finish()
    assert assignment.grade(1) == 76
    canvas.site.late_policy = 5
    assert "Canvas has its own late policy" in canvas.upload()
    assert assignment.grade(1) == 85
    assert (
        "19 of 20 points" in assignment.pages(1)[0] and "its own penalty" in assignment.pages(1)[0]
    )
    canvas.assert_nothing_more_is_sent()


def test_lateness_that_a_teacher_has_set(canvas):
    assignment = canvas.begin({3: 100})
    canvas.run("late", CORE, "--per-day", 10)
    for student, status in {1: "none", 2: "extended"}.items():
        assignment.hand_in(student, notebook(), LATE)
        assignment.submissions[student].status = status
    assignment.submissions[3].status, assignment.submissions[3].seconds_late = "late", 3 * 86400
    canvas.finish()
    assert [assignment.grade(student) for student in (1, 2, 3)] == [100, 100, 70]


def test_only_sections_have_due_dates(canvas):
    assignment = canvas.site.add(CORE)
    assignment.due_dates = {1: DUE, 2: LATE}
    for student in (1, 2, 3):
        assignment.hand_in(student, notebook(), LATE.replace(second=0))
    canvas.connect()
    canvas.take()
    canvas.run("late", CORE, "--per-day", 10)
    canvas.finish()
    assert [assignment.grade(student) for student in (1, 2, 3)] == [80, 100, 100]


def test_the_automatic_grade_for_missing_work_holds_nobody(canvas):
    assignment = canvas.begin({})
    assignment.submissions[1].entered = assignment.submissions[2].entered = 10
    assignment.hand_in(1, notebook(), LATE)
    canvas.finish()
    assert [assignment.grade(1), assignment.grade(2)] == [100, 10]


def test_excuses(canvas):
    assignment = canvas.begin({1: 100, 2: 100, 3: 100})
    canvas.grade()
    assignment.submissions[1].is_excused = True
    assignment.grade_by_hand(3, 50)
    canvas.score(2, "--excuse")
    canvas.score(3, "--excuse")
    canvas.upload()
    assert [assignment.grade(student) for student in (1, 2, 3)] == ["EX", "EX", 50]
    canvas.assert_nothing_more_is_sent()
    canvas.score(2, "--undo")
    canvas.upload()
    assert assignment.grade(2) == 100


def test_one_grade_for_a_group(canvas):
    canvas.site.students = list(range(1, 8))
    canvas.site.groups = {
        1: "Red",
        2: "Red",
        3: "Red",
        4: "Blue",
        5: "Blue",
        6: "Green",
        7: "Green",
    }
    assignment = canvas.begin(
        {1: 95, 4: 95, 6: 95}, groups=True, grade_group_students_individually=False
    )
    canvas.grade()
    canvas.score(3, "--excuse")
    canvas.score(5, 10)
    assignment.grade_by_hand(7, 30)
    said = canvas.upload()
    assert [assignment.grade(student) for student in range(1, 8)] == [
        95,
        95,
        "EX",
        None,
        None,
        None,
        30,
    ]
    assert "grades differ" in said and "not all its members have a final grade" in said
    assert assignment.pages(2)
    canvas.assert_nothing_more_is_sent()
    canvas.score(1, 20)
    canvas.score(2, 20)
    canvas.upload()
    assert assignment.grade(2) == 100


def test_groups_that_may_not_be_listed(canvas):
    canvas.begin({1: 95}, groups=True)
    canvas.site.may_list_groups = False
    assert "may not list this assignment's groups" in canvas.take(status=1)


def test_a_later_attempt_with_no_notebook_holds(canvas):
    assignment = canvas.begin({1: 95})
    assignment.hand_in(1, {"photo.png": b"A photo"}, DUE)
    assert "Held (newer)" in canvas.finish()
    canvas.score(1, "--accept")
    canvas.upload()
    assert assignment.grade(1) == 95 and assignment.pages(1)


def test_the_test_student_and_those_to_whom_it_is_not_assigned(canvas):
    assignment = canvas.begin({1: 95, TEST_STUDENT: 100})
    assignment.unassigned.add(2)
    canvas.grade()
    canvas.run("score", CORE, "--all", 0, "--reason", "absent")
    canvas.upload()
    assert list(exported(canvas.course)) == ["1001", "1002", "1003", "1004"]
    assert [assignment.grade(student) for student in (1, 2, 3, TEST_STUDENT)] == [95, None, 0, None]


def test_downloads_that_need_the_token_and_numbered_names(canvas):
    canvas.site.has_verifiers = False
    assignment = canvas.begin({})
    assignment.hand_in(1, {f"{CORE}-1.ipynb": notebook()[f"{CORE}.ipynb"]}, ON_TIME)
    canvas.take()
    assert (canvas.course / "submitted" / "1001" / CORE / f"{CORE}.ipynb").exists()


def test_throttling_as_older_sites_do_it(canvas):
    assignment = canvas.begin({1: 95})
    canvas.site.fail(
        canvas.site.is_save, Response(b"403 Forbidden (Rate Limit Exceeded)", 403), times=3
    )
    canvas.finish()
    assert assignment.grade(1) == 95


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"moderated_grading": True}, "moderated grading"),
        ({"grading_type": "pass_fail"}, "pass/fail"),
        ({"grading_type": "letter_grade"}, "scale of letters"),
        ({"points_possible": None}, "worth no points"),
        ({"in_closed_grading_period": True}, "closed grading period"),
    ],
)
def test_what_cannot_take_points_is_refused_by_name(canvas, settings, name):
    canvas.begin({1: 95}, **settings)
    assert name in canvas.take()
    assert name in canvas.upload(status=1)
