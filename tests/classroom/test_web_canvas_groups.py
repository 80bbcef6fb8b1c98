"""Canvas copies a group's work to each member, and can give one grade to all of them."""

import pytest
from stand_ins.server import Response
from support import CORE
from web_course import DUE, LATE, ON_TIME, import_canvas_zip, mark_relu, notebook

pytestmark = pytest.mark.slow

AS_ONE = {"groups": True, "grade_group_students_individually": False}


@pytest.fixture(autouse=True)
def two_groups(canvas):
    canvas.site.groups = {1: "Red", 2: "Red", 3: "Blue", 4: "Blue"}


def grades(assignment):
    return [assignment.grade(student) for student in assignment.site.students]


@pytest.mark.parametrize("first_route", ["web", "zip"])
@pytest.mark.parametrize("change", ["moves", "leaves", "drops out", "renames"])
def test_a_group_keeps_its_marks(canvas, autograde, tmp_path, first_route, change):
    assignment = canvas.begin({1: 75}, groups=True)
    if first_route == "zip":
        import_canvas_zip(canvas, tmp_path, 1)
        autograde(canvas.course)
    else:
        canvas.grade()
    mark_relu(canvas.course, 3)
    if change == "moves":
        canvas.site.groups[1] = "Blue"
        assignment.hand_in(3, notebook(100), ON_TIME)
    elif change == "leaves":
        del canvas.site.groups[1]
        assignment.hand_in(1, notebook(100), ON_TIME)
    elif change == "drops out":
        canvas.site.suspended.add(1)
    else:
        canvas.site.rename_group("Red", "Crimson")
    canvas.finish()
    assert assignment.grade(2) == 90
    assert assignment.grade(1) == {"drops out": None, "renames": 90}.get(change, 100)
    canvas.finish()
    canvas.assert_nothing_more_is_sent()


@pytest.mark.parametrize("change", ["renamed", "deleted"])
@pytest.mark.parametrize(
    ("decision", "expected"), [("total", 72), ("excuse", "EX"), ("extension", 75)]
)
def test_a_decision_on_a_group_outlasts_its_name(canvas, change, decision, expected):
    assignment = canvas.begin({3: 100}, groups=True)
    assignment.hand_in(1, notebook(75), LATE)
    canvas.grade()
    canvas.run("late", CORE, "--per-day", 10, "--zone", "UTC")
    if decision == "extension":
        canvas.run("extend", CORE, "Red", "--until", "2026-06-10 12:00")
    else:
        canvas.run("score", CORE, "Red", 18 if decision == "total" else "--excuse")
    if change == "renamed":
        canvas.site.rename_group("Red", "Crimson")
    else:
        del canvas.site.groups[1], canvas.site.groups[2], canvas.site.group_ids["Red"]
    canvas.finish()
    canvas.site.rename_group("Blue", "Red")
    canvas.finish()
    assert grades(assignment) == [expected, expected, 100, 100]


def test_marks_outlast_the_assignments_groups(canvas):
    assignment = canvas.begin({1: 75}, groups=True)
    canvas.grade()
    mark_relu(canvas.course, 3)
    assignment.settings["group_category_id"] = None
    canvas.finish()
    assert grades(assignment) == [90, 90, None, None]


def test_a_renamed_group_is_held_for_work_that_did_not_come(canvas):
    assignment = canvas.begin({1: 75}, groups=True)
    canvas.grade()
    canvas.site.rename_group("Red", "Crimson")
    assignment.hand_in(1, notebook(100), DUE)
    canvas.site.fail(canvas.site.is_download, Response(b"", 500), times=100)
    canvas.take(status=1)
    assert "Held (newer)" in canvas.upload()
    assert grades(assignment) == [None] * 4


def test_a_status_counts_for_the_work_that_a_student_has_kept(canvas):
    assignment = canvas.begin({3: 100}, groups=True)
    assignment.hand_in(1, notebook(), LATE)
    assignment.submissions[1].status = "none"
    canvas.site.groups[1] = "Blue"
    canvas.grade()
    canvas.run("late", CORE, "--per-day", 10)
    canvas.score(1, "--accept")
    canvas.upload()
    assert grades(assignment) == [100, 80, 100, 100]


def test_a_download_after_the_web_finds_the_groups_folder(canvas, tmp_path):
    assignment = canvas.begin({1: 75}, groups=True)
    canvas.grade()
    mark_relu(canvas.course, 3)
    import_canvas_zip(canvas, tmp_path, 2)
    canvas.finish()
    assert grades(assignment) == [90, 90, None, None]


@pytest.mark.parametrize("was_imported", [False, True])
def test_one_who_moves_does_not_bring_the_old_groups_work_to_the_new_one(canvas, was_imported):
    assignment = canvas.begin({1: 95}, groups=True)
    if was_imported:
        canvas.grade()
    canvas.site.groups[1] = "Blue"
    assert "the work of Red, but they are now in Blue" in canvas.finish()
    assert grades(assignment) == [None, 95, None, None]
    canvas.score(1, "--accept")
    canvas.upload()
    canvas.finish()  # Canvas now says that the copy of student 1 is Blue's
    assert grades(assignment) == [95, 95, None, None]


def test_one_who_moves_can_be_given_the_new_groups_work(canvas):
    assignment = canvas.begin({1: 75, 3: 100}, groups=True)
    canvas.site.groups[1] = "Blue"
    assignment.hand_in(2, notebook(95), DUE)
    canvas.finish()
    assert grades(assignment) == [None, 95, 100, 100]
    canvas.score(1, "--new-group")
    canvas.finish()
    assert grades(assignment) == [100, 95, 100, 100]


def test_a_file_of_groups_does_not_give_one_who_moved_the_new_groups_grade(canvas, tmp_path):
    assignment = canvas.begin({1: 75, 3: 100}, groups=True)
    canvas.grade()
    canvas.site.groups[1] = "Blue"
    rows = [f"{1000 + student},{group}" for student, group in canvas.site.groups.items()]
    (tmp_path / "groups.csv").write_text("\n".join(["canvas_user_id,group_name", *rows]))
    import_canvas_zip(canvas, tmp_path, 3, "--groups", tmp_path / "groups.csv")
    canvas.upload()
    assert grades(assignment) == [None, 75, 100, 100]
    assert "they handed in with Red" in canvas.run("score", CORE)
    canvas.finish()
    canvas.score(1, "--accept")
    canvas.upload()
    assert grades(assignment) == [75, 75, 100, 100]


def test_grading_one_who_moved_does_not_make_their_old_copy_the_new_groups(canvas):
    assignment = canvas.begin({1: 75}, groups=True)
    canvas.site.groups[1] = "Blue"
    assignment.hand_in(2, notebook(95), DUE)
    canvas.grade()
    canvas.score(1, "--accept")
    canvas.upload()
    canvas.finish()
    assert grades(assignment) == [95, 95, None, None]
    canvas.site.rename_group("Red", "Crimson")
    canvas.finish()
    assert grades(assignment) == [95, 95, None, None]


@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize("earlier_work", [{}, {3: 75}])
def test_a_groups_extension_covers_a_newcomer(canvas, earlier_work, is_renamed):
    del canvas.site.groups[3]
    assignment = canvas.begin(earlier_work | {4: 95}, groups=True)
    canvas.grade()
    canvas.run("late", CORE, "--per-day", 10, "--zone", "UTC")
    canvas.run("extend", CORE, "Red", "--until", "2026-06-10 12:00")
    canvas.site.groups[3] = "Red"
    if is_renamed:
        canvas.site.rename_group("Red", "Crimson")
    assignment.hand_in(1, notebook(), LATE)
    canvas.finish()
    assert grades(assignment) == [100, 100, 100, 95]


def test_groups_that_swap_their_names_keep_their_work(canvas):
    assignment = canvas.begin({1: 75, 3: 100}, groups=True)
    canvas.grade()
    canvas.run("score", CORE, "Red", 18)
    for old, new in [("Red", "Spare"), ("Blue", "Red"), ("Spare", "Blue")]:
        canvas.site.rename_group(old, new)
    canvas.finish()
    assert grades(assignment) == [90, 90, 100, 100]


def test_members_with_no_copy_get_no_grade_unasked(canvas):
    assignment = canvas.begin({1: 75}, groups=True)
    canvas.site.groups |= {1: "Blue", 2: "Blue"}
    del canvas.site.group_ids["Red"]
    assert "after its work was handed in" in canvas.finish()
    assert grades(assignment) == [75, 75, None, None]


def test_a_groups_excuse_does_not_pass_to_one_who_brings_their_own_work(canvas):
    del canvas.site.groups[1]
    assignment = canvas.begin({1: 95}, groups=True)
    canvas.grade()
    canvas.run("score", CORE, "Blue", "--excuse")
    canvas.site.groups[1] = "Blue"
    canvas.finish()
    assert grades(assignment) == [95, None, "EX", "EX"]


def test_work_from_before_a_student_joined_holds_the_group(canvas):
    del canvas.site.groups[2]
    assignment = canvas.begin({1: 75, 2: 100}, groups=True)
    canvas.site.groups[2] = "Red"
    assert "Held (group)" in canvas.finish()
    assert grades(assignment) == [None] * 4


def test_one_who_joins_a_late_group_is_held_under_the_late_policy_of_canvas(canvas):
    canvas.site.late_policy = 10
    assignment = canvas.begin({}, groups=True)
    assignment.hand_in(1, notebook(), LATE)
    canvas.site.groups[3] = "Red"
    canvas.grade()
    canvas.score(3, "--accept", "--reason", "group")
    assert "Held (penalty)" in canvas.upload()
    assert grades(assignment) == [80, 80, None, None]
    assignment.submissions[3].status, assignment.submissions[3].seconds_late = "late", 2 * 86400
    canvas.upload()
    assert assignment.grade(3) == 80


@pytest.mark.parametrize("sender", ["is in a group", "is in none"])
def test_one_grade_is_not_sent_to_a_group_that_has_just_changed(canvas, sender):
    if sender == "is in none":
        canvas.site.groups = {3: "Blue", 4: "Blue"}
    assignment = canvas.begin({1: 95}, **AS_ONE)
    canvas.grade()
    assignment.grade_by_hand(3, 60)

    def join(request, answer):
        if request.path.endswith("/1001"):
            canvas.site.groups |= {1: "Red", 3: "Red"}
        return answer(request)

    canvas.site.fault = join
    assert "group has just changed" in canvas.upload(status=1)
    assert grades(assignment) == [None, None, 60, None]


def test_an_excuse_that_fails_stops_the_groups_grade(canvas):
    assignment = canvas.begin({1: 95}, **AS_ONE)
    canvas.grade()
    canvas.score(2, "--excuse")
    canvas.site.fail(canvas.site.is_save, Response({"errors": "no"}, 403))
    assert "who is to be excused" in canvas.upload(status=1)
    assert grades(assignment)[:2] == [None, None]
    canvas.upload()
    assert grades(assignment)[:2] == [95, "EX"]
    canvas.score(2, "--undo")
    for student in (1, 2):
        canvas.score(student, 20)
    canvas.upload()
    assert grades(assignment)[:2] == [100, 100]


def test_an_inactive_member_is_given_as_the_cause(canvas):
    canvas.begin({1: 95}, **AS_ONE)
    canvas.site.suspended.add(2)
    assert "one of its members is inactive" in canvas.finish()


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


def test_an_excuse_is_not_outdated_by_the_groups_next_attempt(canvas):
    assignment = canvas.begin({1: 75}, **AS_ONE)
    canvas.finish()
    canvas.score(2, "--excuse")
    canvas.upload()
    assignment.hand_in(1, notebook(100), DUE)
    canvas.finish()
    assert grades(assignment)[:2] == [100, "EX"]
