"""`export --feedback`: the names that each LMS takes back, and what each reader may see."""

import zipfile
from datetime import timedelta

import nbformat
from lms_files import (
    DUE,
    NB,
    POLICY,
    WORK,
    canvas_sheet,
    mark,
    moodle_files,
    row,
    settle,
    take,
    worksheet,
    write,
)
from support import CORE, mlp, submit, zipped


def returned(course, *options):
    said = mlp(course, "export", CORE, "--feedback", "back.zip", *options)
    with zipfile.ZipFile(course / "back.zip") as archive:
        return said, {name: archive.read(name).decode() for name in archive.namelist()}


def test_moodle(course, autograde):
    sheet = worksheet(
        row(1), row(2, status="Draft (not submitted)"), row(3, None), row(4, name="小明 O_Wang")
    )
    take(
        course,
        moodle_files({1: 15, 2: 20}) | {f"小明 O_Wang_4_assignsubmission_file_{NB}": WORK[10]},
        sheet,
    )
    submit(course, "by-hand", WORK[20].encode())
    autograde(course)
    said, files = returned(course, "--into", write(course / "fresh.csv", sheet))
    names = [
        f"{who}_assignsubmission_file/{CORE}.html" for who in ("Sample No1_1", "小明 O Wang_4")
    ]
    assert sorted(files) == names
    assert "15 of 20 points" in files[names[0]]
    assert "Sample No2: held" in said.partition("until their grade is final")[2]
    assert "worksheet first" in said
    assert "by-hand: it came from no LMS" in said and "No3: nothing was handed in" in said
    assert "will not be overwritten" in mlp(
        course, "export", CORE, "--feedback", "download.zip", status=1
    )
    assert returned(course)[1] == files


def test_a_groups_file_holds_only_what_is_common(course, autograde):
    groups = dict(zip(range(1, 8), ["A", "A", "B", "B", "C", "C", "Default group"], strict=True))
    mlp(course, "late", CORE, *POLICY)
    mlp(course, "slip-days", "1")
    rows = [
        row(n, DUE + timedelta(hours=30), group=g, open="No" if n == 6 else "Yes")
        for n, g in groups.items()
    ]
    take(
        course,
        moodle_files({"A_11": 20, "B_12": 20, "C_13": 20, "Default group": 20}),
        worksheet(*rows),
    )
    mlp(course, "extend", CORE, "s3@example.org", "--until", "2027-04-04 12:00")
    autograde(course)
    settle(course, "s4@example.org", "7.25")
    said, files = returned(course)
    same, differing = (
        files.pop(f"{n}_assignsubmission_file/{CORE}.html") for n in ("A_11", "B_12")
    )
    assert not files and "No7: Moodle takes no feedback for its default group" in said
    assert "18 of 20 points" in same and "which leaves" not in same
    assert "20 of 20 points" in differing and "each member's own" in differing
    assert not [w for w in ("7.25", "2027-04-04", "extension", "Slip") if w in differing]
    assert "C: held" in said
    assert not [page for page in (same, differing) if "Sample" in page or "example.org" in page]


def test_canvas(course, autograde, tmp_path):
    groups = write(course / "groups.csv", "canvas_user_id,group_name\n1103,G\n1104,G\n")
    files = {f"team_2_LATE_1101_9001_{NB}": WORK[15], "team_2_LATE_1101_9002_plot.png": "x"}
    files["b_1102_9003_work.zip"] = zipped(tmp_path / "work.zip", {NB: WORK[20]}).read_bytes()
    files |= {
        f"g_1103_9004_{NB}": WORK[10],
        f"g_1104_9005_{NB}": WORK[20],
        f"anon_aB3xQ_9006_{NB}": WORK[0],
    }
    take(course, files, canvas_sheet(dict.fromkeys(range(1101, 1105), "")), "--groups", groups)
    autograde(course)
    said, files = returned(course)
    assert sorted(files) == [
        f"{n}_feedback.ipynb" for n in ("anon_aB3xQ_9006", "b_1102_9003", "team_1101_9001")
    ]
    notebook = nbformat.reads(files["team_1101_9001_feedback.ipynb"], 4)
    nbformat.validate(notebook)
    assert {cell.cell_type for cell in notebook.cells} == {"markdown"}
    assert "15 of 20 points" in notebook.cells[1].source
    assert "No1102: work.zip" in said and said.count("not the work of them all") == 2


def test_brightspace_and_blackboard(course, autograde):
    take(course, {f"200001-29393 - A001_Sample One_Mar 1, 2027 1035 PM_{NB}": WORK[15]})
    take(course, {f"Lab_two_attempt_2027-03-01-21-30-05_{NB}": WORK[20]})
    assert "not autograded" in returned(course)[0].partition("Cannot be reached")[2]
    autograde(course)
    said, files = returned(course)
    assert list(files) == [f"200001-29393 - A001_Sample One/{CORE}.html"]
    assert "two: Blackboard takes no feedback in bulk" in said


def test_only_the_pages_that_changed(course, autograde):
    def who(*options):
        return sorted(name.split("_")[1] for name in returned(course, *options)[1])

    sheet = worksheet(row(1), row(2), row(3), row(4))
    take(course, moodle_files({1: 20, 2: 15, 3: 20, 4: "{"}), sheet)
    autograde(course)
    assert who("--changed-only") == ["1", "2", "3", "4"]
    mark(course, "s2@example.org", "relu-check", 1)
    take(course, moodle_files({3: "<html>"}), worksheet(row(3, DUE)))
    autograde(course)
    assert who("--changed-only") == ["2"]  # and the flag does not replace the third's results
    assert "was not written" in returned(course, "--changed-only")[0]
    assert who("--changed-only") == ["2"]
    assert who() == ["1", "2", "4"]
    assert "add --feedback" in mlp(course, "export", CORE, "--changed-only", status=1)
