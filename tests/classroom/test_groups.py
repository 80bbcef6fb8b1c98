"""Canvas's and Blackboard's groups, and Canvas's anonymous assignments."""

import json

import pytest
from lms_files import NB, WORK, canvas_sheet, fill, filled, mark, settle, take, write
from support import exported, feedback_pages, solved

SHEET = canvas_sheet({1101: "", 1102: "", 1103: "", 1104: "N/A", 1105: ""})
GROUPS = (
    "name,canvas_user_id,user_id,login_id,sections,group_name\n"
    "A,1101,sis1101,s1101,A,Project 1\nB,1102,sis1102,s1102,A,Project 1\n"
    "C,1103,sis1103,s1103,A,Project 1\nD,1104,sis1104,s1104,A,\nE,1105,sis1105,s1105,A,Team_2\n"
)


def groups(course, text=GROUPS):
    return "--groups", write(course / "groups.csv", text)


@pytest.mark.parametrize(
    "saved",
    [GROUPS, ("Groups\n\n" + GROUPS.replace(",", ";").replace(";11", ";011")).encode("utf-16")],
    ids=["as exported", "by a spreadsheet"],
)
def test_every_member_gets_the_grade(saved, course, autograde):
    files = {f"project1_1101_9001_{NB}": WORK[15], f"d_1104_9002_{NB}": WORK[20]}
    take(course, files, SHEET, *groups(course, saved))
    autograde(course)
    assert "1104 Sample No1104: N/A" in fill(course, SHEET)
    assert filled(course, SHEET) == ["75", "75", "75", "N/A", ""]
    settle(course, "1101", "10")
    mark(course, "1101", "relu-check", 1)
    assert filled(course, SHEET) == ["50", "80", "80", "N/A", ""]
    # Canvas may send the next attempt under another member's id, and the groups are remembered.
    take(
        course,
        {f"project1_1102_9005_{NB}": json.dumps(solved(relu="relu/step", SGD="SGD/builtin-alias"))},
    )
    take(course, files)
    autograde(course)
    assert filled(course, SHEET) == ["", "55", "55", "N/A", ""]
    assert "given before this work came in" in settle(course)


def test_members_who_handed_in_different_work_are_held(course, autograde):
    files = {f"a_1101_9001_{NB}": WORK[15], f"b_1102_9002_{NB}": WORK[20]}
    take(course, files, SHEET, *groups(course))
    assert "Held (group)" in autograde(course)
    assert filled(course, SHEET)[:3] == ["", "", ""]
    settle(course, "--all", "--reason", "group", "--accept")
    assert filled(course, SHEET)[:3] == ["75", "100", "100"]


@pytest.mark.parametrize("sender", ["s_two", "Team_A"])
def test_blackboard(sender, course, autograde):
    sheet = "Username,Lab [Total Pts: 20 Score] |1\ns_one,\ns_two,\ns_three,\n"
    members = "Group Code,User Name\nTeam_A,s_one\nTeam_A,s_two\nB,s_three\n"
    files = {f"Lab_{sender}_attempt_2027-03-01-10-00-00_{NB}": WORK[15]}
    take(course, files, sheet, *groups(course, members))
    autograde(course)
    assert exported(course) == {
        "s_one": ("graded", "15"),
        "s_two": ("graded", "15"),
        "s_three": ("absent", ""),
    }
    assert "is in B and Team_A" in take(
        course, files, sheet, *groups(course, f"{members}B,s_one\n"), status=1
    )
    assert "not in the roster" in take(
        course, files, sheet, *groups(course, members.replace("s_", "t_")), status=1
    )
    assert "not a file of groups" in take(course, files, sheet, *groups(course, sheet), status=1)


def test_each_member_has_a_page(course, autograde):
    take(course, {f"project1_1101_9001_{NB}": WORK[15]}, SHEET, *groups(course))
    autograde(course)
    settle(course, "1102", "18")
    settle(course, "1103", "--excuse")
    pages = {student: path.read_text() for student, path in feedback_pages(course).items()}
    assert {s for s in pages if "no work from you" not in pages[s]} == {"1101", "1102", "1103"}
    for student, words in {
        "1101": "15 of 20 points",
        "1102": "18 of 20 points",
        "1103": "excused",
    }.items():
        assert words in pages[student]


def test_an_anonymous_assignment(course, autograde):
    hidden = canvas_sheet({1101: "N/A", 1102: "N/A"})
    files = {f"anon_aB3xQ_9001_{NB}": WORK[15], f"anon_Zk9Lm_9002_{NB}": WORK[20]}
    assert "until its grades are posted" in take(course, files, hidden)
    autograde(course)
    mark(course, "anon_aB3xQ", "relu-check", 2)
    assert "until its grades are posted" in fill(course, hidden, status=1)
    posted = canvas_sheet({1101: "", 1102: ""})
    take(course, {f"b_1102_9001_{NB}": WORK[15], f"a_1101_9002_{NB}": WORK[20]}, posted)
    assert filled(course, posted) == ["100", "85"]
    assert exported(course).keys() == {"1101", "1102"}
