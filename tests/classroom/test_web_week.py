"""A week through the web API, in Moodle and in Canvas alike."""

from datetime import timedelta

import pytest
from nbgrader.api import Gradebook
from support import CORE, exported, solved, submit
from web_course import DUE, LATE, ON_TIME, notebook

pytestmark = pytest.mark.slow

LESSON_01 = "01-arrays-and-gradients"


def grades(assignment):
    return [assignment.grade(student) for student in assignment.site.students]


def test_a_week_and_a_second_round(week):
    assignment = week.begin({1: 100, 2: 95, 3: 75})
    assert "3 new" in week.grade()
    said = week.upload()
    assert grades(assignment) == [100, 95, 75, None]
    assert "3 grades and 3 pages" in said and "Sample No4: absent" in said
    (page,) = assignment.pages(2)
    assert "19 of 20 points" in page and "Sample No2" in page
    week.assert_nothing_more_is_sent()

    assignment.hand_in(3, notebook(100), ON_TIME + timedelta(hours=1))
    downloads = week.count(week.site.is_download)
    assert "2 unchanged, 1 changed" in week.grade()
    assert week.count(week.site.is_download) == downloads + 1
    assert "Sample No3: 100, in place of 75, and a feedback page" in week.upload()
    assert grades(assignment) == [100, 95, 100, None]
    assert ["20 of 20 points" in page for page in assignment.pages(3)] == [True]
    assert assignment.notified == {1: 1, 2: 1, 3: 2}
    assert "100 sent to the LMS" in week.score(3)


def test_it_asks_before_it_sends(week):
    assignment = week.begin({1: 95})
    week.grade()
    assert "95, in place of no grade" in week.run("export", CORE, "--upload", "--dry-run", "--yes")
    for answer in ("", "n\n", "\n"):
        assert "Nothing was sent" in week.run("export", CORE, "--upload", typed=answer, status=1)
    assert not week.count(week.site.is_save)
    week.run("export", CORE, "--upload", typed="y\n")
    assert assignment.grade(1) == 95


def test_only_final_grades_are_sent(week):
    assignment = week.begin({1: 100})
    assignment.hand_in(2, {f"{CORE}.ipynb": "{cut short"}, ON_TIME)
    assert "import" in week.upload(status=1)
    week.take()
    assert "not autograded" in week.upload()
    week.finish()
    assert grades(assignment) == [100, None, None, None]
    week.run("score", CORE, "--all", 0, "--reason", "absent")
    week.upload()
    assert grades(assignment) == [100, None, 0, 0]
    week.assert_nothing_more_is_sent()


def test_deadlines_come_from_the_lms(week):
    assignment = week.begin({})
    week.run("late", CORE, "--per-day", 10)
    for student in (1, 2, 3):
        assignment.hand_in(student, notebook(), LATE)
    assignment.hand_in(4, notebook(), DUE)
    assignment.extend(2, LATE + timedelta(minutes=5))
    assignment.override_due(3, LATE - timedelta(hours=1))
    week.finish()
    assert grades(assignment) == [80, 100, 90, 100]

    assignment.override_due(4, DUE - timedelta(hours=2))
    assignment.set_due(DUE + timedelta(hours=2))
    assert "is due 2026-06-01 23:59 UTC" in week.upload()
    assert grades(assignment) == [90, 100, 90, 90]

    week.run("late", CORE, "--due", "2026-06-09 12:00", "--zone", "UTC")
    assert "is the one that counts" in week.upload()
    assert assignment.grade(1) == 100


def test_the_due_date_follows_an_assignment_that_was_paired_anew(week):
    first = week.begin({})
    week.run("connect", "--pair", f"{LESSON_01}={first.id}")
    week.site.add("Second try", LATE).hand_in(1, notebook(), LATE)
    week.run("connect", "--pair", f"{CORE}={first.id + 1}")
    week.run("late", CORE, "--per-day", 10)
    assert "is the one that counts" not in week.grade()
    assert exported(week.course)[week.site.student_id(1)] == ("graded", "20")


def test_work_that_came_after_the_import_holds(week):
    assignment = week.begin({1: 75})
    week.grade()
    week.score(2, 0)
    assignment.hand_in(1, notebook(100), ON_TIME + timedelta(seconds=1))
    assignment.hand_in(2, notebook(100), ON_TIME)
    assert "Held (newer)" in week.upload()
    assert grades(assignment) == [None] * 4
    assert "Held (mark)" in week.finish()
    assert grades(assignment) == [100, None, None, None]


def test_the_same_files_handed_in_late_offer_the_first_attempt(week):
    assignment = week.begin({1: 100})
    week.run("late", CORE, "--per-day", 10)
    week.finish()
    assignment.hand_in(1, notebook(100), LATE)
    week.grade()
    assert "--attempt 1" in week.run("export", CORE, "--upload", "--dry-run")


@pytest.mark.parametrize("by_hand", [60, 0, None])
def test_a_grade_that_was_changed_by_hand_holds(week, by_hand):
    assignment = week.begin({1: 95})
    week.finish()
    assignment.grade_by_hand(1, by_hand)
    assert "Held (changed)" in week.upload()
    assert assignment.grade(1) == by_hand
    week.score(1, "--accept")
    week.upload()
    assert assignment.grade(1) == 95
    assignment.grade_by_hand(1, by_hand)
    assert "Held (changed)" in week.upload()


def test_an_earlier_grade_that_was_put_back_holds(week):
    assignment = week.begin({1: 75})
    week.finish()
    week.score(1, 20)
    week.upload()
    assignment.grade_by_hand(1, 75)
    assert "Held (changed)" in week.upload()


def test_a_kept_grade_stays_the_teachers(week):
    assignment = week.begin({1: 95})
    assignment.grade_by_hand(1, 62.125)
    assert "The LMS has 62.125 of 100" in week.finish()
    week.score(1, "--keep")
    week.upload()
    assert assignment.grade(1) == 62.125 and len(assignment.pages(1)) == 1
    week.assert_nothing_more_is_sent()
    week.score(1, "--undo")
    assert "Held (changed)" in week.upload()


@pytest.mark.parametrize("change", ["grade", "work"])
def test_a_change_while_the_upload_runs_is_left_alone(week, change):
    assignment = week.begin({1: 95, 2: 95})
    week.grade()

    def fault(request, answer):
        if week.site.is_save(request) and change == "grade":
            assignment.grade_by_hand(2, 50)
        elif week.site.is_save(request):
            assignment.hand_in(2, notebook(100), DUE)
        return answer(request)

    week.site.fault = fault
    assert "has just changed" in week.upload(status=1)
    assert grades(assignment)[:2] == [95, 50 if change == "grade" else None]
    assert "Held" in week.upload()


def test_a_teachers_comment_and_file_stay(week):
    assignment = week.begin({1: 95})
    theirs = '<p>See me & <img src="@@PLUGINFILE@@/a.png"></p>', {"notes ü.txt": b"Notes"}
    assignment.grade_by_hand(1, None, *theirs)
    week.finish()
    week.score(1, 18)
    week.upload()
    assert (assignment.grade(1), assignment.teachers_feedback(1)) == (90, theirs)
    assert len(assignment.pages(1)) == 1


def test_groups(week):
    week.site.groups = {1: "Red", 2: "Red", 3: "Blue & <b>", 4: "Blue & <b>"}
    assignment = week.begin({2: 95}, groups=True)
    assignment.hand_in(3, notebook(100), LATE)
    assignment.extend(4, LATE)
    week.run("late", CORE, "--per-day", 10)
    assert "2 new" in week.grade()
    week.upload()
    assert grades(assignment) == [95, 95, 80, 100]
    assert "Sample No3" not in assignment.pages(4)[0]
    week.assert_nothing_more_is_sent()

    assignment.hand_in(1, notebook(100), DUE)
    week.site.students.append(5)
    week.site.groups[5] = "Red"
    week.grade()
    if week.site.name == "canvas":  # which shows that the work was handed in without them
        week.score(5, "--accept")
    week.upload()
    assert grades(assignment) == [100, 100, 80, 100, 100]
    week.assert_nothing_more_is_sent()


def test_a_groups_total_leaves_what_was_decided_for_one_member(week):
    week.site.groups = dict.fromkeys(week.site.students, "Red")
    assignment = week.begin({1: 75}, groups=True)
    week.grade()
    week.score(4, "--excuse")
    week.upload()
    assignment.grade_by_hand(2, 30)
    assignment.grade_by_hand(3, 40)
    week.take()
    week.score(3, "--keep")
    assert "a decision of their own" in week.run("score", CORE, "Red", 18)
    assert "Held (changed)" in week.upload()
    assert grades(assignment) == [90, 30, 40, "EX" if week.site.name == "canvas" else None]


def test_a_groups_extension_does_not_shorten_a_members_own(week):
    week.site.groups = {1: "Red", 2: "Red", 3: "Blue", 4: "Blue"}
    assignment = week.begin({3: 100}, groups=True)
    assignment.hand_in(1, notebook(), LATE)
    week.grade()
    week.run("late", CORE, "--per-day", 10, "--zone", "UTC")
    week.run("extend", CORE, week.site.student_id(1), "--until", "2026-06-10 12:00")
    week.run("extend", CORE, "Red", "--until", "2026-06-02 12:00")
    week.upload()
    assert grades(assignment)[:2] == [100, 90]


def test_a_groups_excuse_is_not_for_one_who_joins_it_and_hands_in(week):
    week.site.groups = {1: "Red", 2: "Blue", 3: "Blue", 4: "Green"}
    assignment = week.begin({4: 100}, groups=True)
    week.grade()
    week.run("score", CORE, "Red", "--excuse")
    week.site.groups[2] = "Red"
    assignment.hand_in(2, notebook(95), DUE)
    week.finish()
    assert assignment.grade(2) == 95


def test_a_student_who_changed_group_is_held(week):
    week.site.groups = {1: "Red", 2: "Red", 3: "Blue", 4: "Blue"}
    assignment = week.begin({1: 75, 3: 100}, groups=True)
    week.grade()
    week.site.groups[2] = "Blue"
    assert "Held (group)" in week.upload()
    assert "Held (group)" in week.finish()
    assert grades(assignment) == [75, None, 100, 100]


def test_blind_marking_stays_blind(week):
    assignment = week.begin({1: 100, 2: 75}, blind=True)
    week.finish()
    assert grades(assignment) == [100, 75, None, None]
    files = [
        path for path in week.course.rglob("*") if path.is_file() and "solutions" not in path.parts
    ]
    seen = (
        week.printed
        + assignment.pages(2)[0]
        + str(files)
        + str([one.read_bytes() for one in files])
    )
    assert "No2" not in seen and "s2@" not in seen and "/1002/" not in seen
    week.assert_nothing_more_is_sent()

    assignment.reveal()
    assignment.hand_in(2, notebook(95), DUE)
    week.finish()
    assert grades(assignment) == [100, 95, None, None]
    assert exported(week.course)[week.site.student_id(2)] == ("graded", "19")


@pytest.mark.parametrize("decision", ["extension", "excuse"])
def test_a_decision_by_name_holds_the_participants_whom_it_could_mean(week, decision):
    student = week.site.student_id(1)
    with Gradebook(f"sqlite:///{week.course}/gradebook.db") as gradebook:
        gradebook.add_student(student)  # as an earlier lesson would have
    assignment = week.begin({2: 100}, blind=True)
    assignment.hand_in(1, notebook(), LATE)
    week.run("late", CORE, "--per-day", 10, "--zone", "UTC")
    week.grade()
    if decision == "extension":
        week.run("extend", CORE, student, "--until", "2026-06-10 12:00")
    else:
        week.score(1, "--excuse")
    assert "Held (blind)" in week.upload()
    assert grades(assignment)[:2] == [None, 100 if decision == "extension" else None]
    assignment.reveal()
    week.finish()
    excused = "EX" if week.site.name == "canvas" else None
    assert grades(assignment)[:2] == [100 if decision == "extension" else excused, 100]


def test_an_absent_student_who_is_moved_into_a_group_with_work_is_held(week):
    week.site.groups = {1: "Red", 2: "Red", 3: "Blue", 4: "Blue"}
    assignment = week.begin({1: 95}, groups=True)
    week.finish()
    week.site.groups[3] = "Red"
    assert "after its work was handed in" in week.finish()
    assert grades(assignment) == [95, 95, None, None]
    week.score(3, "--accept")
    week.finish()
    assert grades(assignment) == [95, 95, 95, None]


def test_those_who_left_are_not_graded(week):
    assignment = week.begin({1: 100, 2: 100})
    week.grade()
    week.site.suspended.add(2)
    assert "No longer in the roster" in week.take()
    assert "does not list them" in week.upload()
    assert grades(assignment)[:2] == [100, None]


def test_work_from_outside_the_lms_and_repairs(week, autograde):
    assignment = week.begin({1: 75})
    week.take()
    submit(week.course, week.site.student_id(1), solved())
    submit(week.course, week.site.student_id(2), solved())
    week.finish()
    assert grades(assignment)[:2] == [100, 100]


def test_the_wrong_assignment_is_refused(week):
    week.site.add(LESSON_01).hand_in(1, notebook(), ON_TIME)
    week.connect()
    assert f"are of {CORE}" in week.run("import", LESSON_01, status=1)
    assert not list(week.course.glob("submitted/*"))


def test_a_file_name_cannot_leave_its_folder(week):
    assignment = week.begin({2: 100})
    assignment.hand_in(1, {"../../x.ipynb": "{}", "timestamp.txt": "2020-01-01 00:00"}, LATE)
    assert "its path leaves the folder" in week.take(status=1)
    assert not list(week.course.parent.rglob("x.ipynb"))


def test_requests_grow_with_the_class(week):
    def requests_for(size):
        week.site.students = list(range(1, size + 1))
        week.site.requests.clear()
        week.take()
        week.run("score", CORE, "--all", 0, "--reason", "absent")
        week.upload()
        return len(week.site.requests)

    assignment = week.begin({1: 100})
    small, large = requests_for(20), requests_for(120)  # which is more than two of Canvas's pages
    assert grades(assignment) == [None] + [0] * 119
    assert large <= 6 * small
