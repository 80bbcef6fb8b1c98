"""What only Canvas does: its own late policy, excuses, and anonymous grading."""

import pytest
from stand_ins.canvas import TEST_STUDENT
from stand_ins.server import Response
from support import CORE, exported, solved, submit
from web_course import DUE, LATE, ON_TIME, import_canvas_zip, mark_relu, notebook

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


def test_the_status_missing_waives_nothing(canvas):
    assignment = canvas.begin({})
    canvas.run("late", CORE, "--per-day", 10)
    assignment.hand_in(1, notebook(), LATE)
    assignment.submissions[1].status = "missing"
    canvas.finish()
    assert assignment.grade(1) == 80


def test_an_earlier_attempt_is_not_charged_with_a_later_ones_lateness(canvas):
    canvas.site.late_policy = 10
    assignment = canvas.begin({1: 100})
    canvas.grade()
    assignment.hand_in(1, notebook(75), LATE)
    canvas.grade()
    canvas.score(1, "--attempt", 1)
    assert "is on time, but the late policy of Canvas takes them to be 25 hours" in canvas.upload()
    assert assignment.grade(1) is None
    assignment.submissions[1].status = "none"
    canvas.upload()
    assert assignment.grade(1) == 100


@pytest.mark.parametrize(
    ("policy", "status", "expected"), [(10, None, None), (None, "none", 100), (None, "late", 90)]
)
def test_late_work_that_came_by_email(canvas, policy, status, expected):
    canvas.site.late_policy = policy
    assignment = canvas.begin({2: 100})
    canvas.take()
    canvas.run("late", CORE, "--per-day", 10)
    submit(canvas.course, "1001", solved())
    (canvas.course / "submitted/1001" / CORE / "timestamp.txt").write_text(LATE.isoformat())
    assignment.submissions[1].status, assignment.submissions[1].seconds_late = status, 86400
    assert ("Held (penalty)" in canvas.finish()) == bool(policy)
    assert assignment.grade(1) == expected


def test_a_late_status_does_not_make_an_earlier_attempt_late(canvas):
    assignment = canvas.begin({1: 95})
    canvas.grade()
    canvas.run("late", CORE, "--per-day", 10)
    assignment.hand_in(1, notebook(), LATE)
    assignment.submissions[1].status, assignment.submissions[1].seconds_late = "late", 86400
    canvas.grade()
    canvas.score(1, "--attempt", 1)
    canvas.upload()
    assert assignment.grade(1) == 95


@pytest.mark.parametrize("hands_in_again", [False, True])
@pytest.mark.parametrize("first_route", ["web", "zip"])
def test_marks_on_anonymous_work_outlast_the_reveal(
    canvas, autograde, tmp_path, first_route, hands_in_again
):
    assignment = canvas.begin({1: 75}, blind=True)
    if first_route == "zip":
        import_canvas_zip(canvas, tmp_path, 1, uploader="anon_ab1Cd")
        autograde(canvas.course)
    else:
        canvas.grade()
    mark_relu(canvas.course, 3)
    canvas.take()
    assignment.reveal()
    if hands_in_again:
        assignment.hand_in(1, notebook(75), DUE)
    canvas.finish()
    assert assignment.grade(1) == 90


def test_decisions_outlast_anonymous_grading_that_is_turned_off(canvas):
    assignment = canvas.begin({1: 75}, blind=True)
    canvas.grade()
    for student, points in {1: 18, 2: 10}.items():
        number = assignment.submissions[student].id
        canvas.run("score", CORE, f"participant-{number}-{CORE}", points)
    assignment.settings |= {"anonymous_grading": False, "anonymize_students": False}
    canvas.finish()
    assert [assignment.grade(1), assignment.grade(2)] == [90, 50]
    canvas.finish()
    canvas.assert_nothing_more_is_sent()


@pytest.mark.parametrize("other_cell", ["", "100.00"])
def test_a_sheet_in_between_does_not_hide_that_a_grade_was_cleared(canvas, tmp_path, other_cell):
    assignment = canvas.begin({1: 95, 2: 100})
    canvas.finish()
    assignment.grade_by_hand(1, None)
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(
        f"Student,ID,SIS User ID,SIS Login ID,Section,{CORE} (1)\n"
        "Points Possible,,,,,100.00\n"
        '"No1, Sample",1001,,s1,A,\n'
        f'"No2, Sample",1002,,s2,A,{other_cell}\n'
    )
    canvas.run("export", CORE, "--into", sheet, status=None)
    assert "was cleared" in canvas.upload()
    assert [assignment.grade(1), assignment.grade(2)] == [None, 100]


def test_a_file_with_no_size_holds_only_its_owner(canvas, monkeypatch):
    assignment = canvas.begin({1: 95, 2: 100})
    described, (unfinished,) = canvas.site.attachment, assignment.submissions[1].attempts[0][1]
    monkeypatch.setattr(
        canvas.site,
        "attachment",
        lambda file: described(file) | ({"size": None} if file == unfinished else {}),
    )
    said = canvas.take(status=1)
    assert "1 new" in said and "gives no size" in said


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
