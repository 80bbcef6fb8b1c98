"""The sheets that grades go into."""

import csv
import io
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lms_files import canvas_sheet, fill, filled, settle, take
from support import CORE, blank, exported, gradebook, mlp, run, solved, submit

from mlp_lib.classroom.lms.table import CsvTable

# In each sheet, {a} is the cell of the student with 19 of 20, and {b} that of a true 0.
CANVAS = (
    "Student,ID,Section,02 MLP scratch (2)\r\n"
    ",,,Manual Posting\r\n"
    "    Points Possible,,,10.00\r\n"
    '"Muñoz, A",101,"x ""y""",{a}\r\n'
    '"Sørensen, B",102,x,{b}\r\n'
    '"Flagged, C",103,x,7\r\n'
    '"Excused, D",104,x,EX\r\n'
    '"Absent, E",105,x,'
)
SHEETS = {
    "canvas": (CANVAS, "9.5"),
    "semicolons": ("Student;ID;Lab (2)\nPoints Possible;;10,00\nMuñoz;101;{a}\nB;102;{b}\n", "9,5"),
    "quoted-commas": (
        'Student,ID,Lab (2)\nPoints Possible,,"10,00"\nA,101,{a}\nB,102,{b}\n',
        '"9,5"',
    ),
    "reordered": ("Lab (2),ID,Student\n10,,Mögliche Punkte\n{a},101,A\n{b},102,B\n", "9.5"),
    "resaved": ("Grades,,\n,,\n STUDENT ,id,Lab (2)\nA,101.0,{a}\n,,\nB,0102,{b}\n\n", "19"),
    "blackboard": (
        '"Username"\t"Lab [Total Pts: 100 Score] |9"\n"101"\t"{a}"\n"102"\t"{b}"\n',
        "95",
    ),
    "brightspace": (
        "OrgDefinedId,Lab Points Grade <Numeric MaxPoints:7 Weight:5>,End-of-Line Indicator\n"
        "#101,{a},#\n#102,{b},#\n",
        "6.65",
    ),
    "moodle": (
        "Identifier,Full name,ID number,Grade,Maximum Grade,Last modified (grade)\n"
        "Participant 102,A,101,{a},30.00,-\nParticipant 101,B,102,{b},30.00,-\n",
        "28.5",
    ),
}


@pytest.fixture(scope="module")
def graded(module_course, autograde):
    near = solved(softmax="softmax/global-max")
    for student, content in {"101": near, "102": blank(), "103": b"", "104": near}.items():
        submit(module_course, student, content)
    autograde(module_course)
    return module_course


@pytest.fixture
def copy(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "course")


@pytest.mark.parametrize("name", SHEETS)
def test_only_the_grade_cells_change(copy, name):
    sheet, grade = SHEETS[name]
    for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16"):
        fill(copy, sheet.format(a="", b="").encode(encoding))
        assert (copy / "out.csv").read_bytes() == sheet.format(a=grade, b="0").encode(encoding)


@pytest.mark.parametrize(
    "sheet, result",
    [
        (
            f"Student,ID,Notes,Section,Quiz (1),{CORE} (2),Override Score\nA,101,x,S,3,,5\n",
            f"Student,ID,Section,{CORE} (2)\nA,101,S,19\n",
        ),
        (
            f"Username,Availability,Quiz [Total Pts: 5] |1,{CORE} [Total Pts: 20] |2,Feedback to Learner\n101,Yes,3,Needs Grading,x\n",
            f"Username,Availability,{CORE} [Total Pts: 20] |2\n101,Yes,19\n",
        ),
        (
            f"Username,Quiz Points Grade,{CORE} Points Grade,Note Text Grade,End-of-Line Indicator\n#101,3,,x,#\n",
            f"Username,{CORE} Points Grade,End-of-Line Indicator\n#101,19,#\n",
        ),
    ],
    ids=["Canvas", "Blackboard", "Brightspace"],
)
def test_what_an_upload_could_change_is_dropped(copy, sheet, result):
    fill(copy, sheet)
    assert (copy / "out.csv").read_text() == result


def test_what_is_left_is_listed(copy):
    output = fill(copy, CANVAS.format(a="", b=""))
    for line in ("103 C Flagged: flagged", "104 D Excused: excused", "105 E Absent: absent"):
        assert line in output
    assert "102 B Sørensen: no row" in fill(copy, "Student,ID,Lab (2)\nA,101\nA2,0101\n")
    assert (copy / "out.csv").read_text() == "Student,ID,Lab (2)\nA,101,19\nA2,0101\n"


@pytest.mark.parametrize(
    "sheet, message",
    [
        (b"Student,ID,A (1),B (2)\nx,101,,\n", "--column"),
        (b"Student,ID,04-backprop (1)\nx,101,\n", "is for 04-backprop"),
        (b"Student,ID,Week 5: Backprop (1)\nx,101,\n", "is for 04-backprop"),
        (b"Student,ID,Lab: arrays and then gradients (1)\nx,101,\n", "is for 01-arrays"),
        (b"Student,ID,Lesson 3 (1)\nx,101,\n", "is for 03-numerical"),
        (b"Student,ID,A (1)\nx,999,\n", "No id in"),
        (b'Student,ID,A (1)\nPoints Possible,,"1,000"\nx,101,\n', "not clearly a number"),
        (b"Username,A [Total Pts: 5 Letter] |1\n101,\n", "does not hold points"),
        (b"Student,ID,A (1)\nx,101,\ny,101,\n", "both have the id 101"),
        (b"Student,ID,A (1)\nx,1.01E+02,\n", "no row with a student's id"),
        (b"name,mark\nx,1\n", "not a grade sheet"),
        (b"", "not a grade sheet"),
        (b"PK\x03\x04", "Save it as CSV"),
        (b"Student,ID,Lab Final Score (1)\nx,101,\n", "Rename the assignment"),
        (b"Student,ID,Current Points drill (1)\nx,101,\n", "Rename the assignment"),
        pytest.param(b"," * 19_000_000, "over 2,000,000 cells", id="commas"),
        pytest.param(b"a;" * 5000 + b"\nb" * 5000, "over 2,000,000 cells", id="ragged"),
    ],
)
def test_doubt_stops_the_export(graded, sheet, message):
    assert message in fill(graded, sheet, status=1)
    assert "999" not in exported(graded)


@pytest.mark.parametrize("header", ["04-backprop (1)", "Something new"])
def test_a_named_column_is_obeyed_and_then_remembered(copy, header):
    sheet = f"Student,ID,{CORE} (7),{header}\n,,,\nx,101,,7\n"
    assert "1 of its grades go" in fill(copy, sheet, "--column", header)
    assert (copy / "out.csv").read_text().endswith("101,19\n")
    assert "is for 04" in fill(copy, "Student,ID,04-backprop (1)\nx,101,\n", status=1)
    assert CORE not in (copy / "out.csv").read_text()
    fill(copy, "Student,ID,A (1),B (2)\nx,101,,\n", "--column", "b")
    assert "column B (2)" in fill(copy, "Student,ID,A (1),B (2)\nx,101,,\n")
    other = fill(copy, "Student,ID,B (2)\nx,101,\n", lesson="04-backprop", status=1)
    assert f"is for {CORE}" in other


def test_a_column_that_is_not_there_is_named(graded):
    sheet = "Student,ID,A (1),A (2)\nx,101,,\n"
    assert "No column is called HW3" in fill(graded, sheet, "--column", "HW3", status=1)
    assert "Several columns are called A" in fill(graded, sheet, "--column", "A", status=1)


def test_a_grade_in_the_lms_is_replaced_only_if_it_was_ours(copy):
    assert filled(copy, canvas_sheet({101: "", 102: "40"})) == ["95", "40"]
    settle(copy, "101", "10")
    assert filled(copy, canvas_sheet({101: "95.00", 102: "A-"})) == ["50", "A-"]
    assert filled(copy, canvas_sheet({101: "50", 102: ""})) == ["50", "0"]
    assert filled(copy, canvas_sheet({101: "95", 102: "0"})) == ["95", "0"]
    assert exported(copy)["101"] == ("held", "")


def test_a_sheet_from_before_the_upload_is_written_with_a_warning(copy):
    before, after = canvas_sheet({101: "", 102: ""}), canvas_sheet({101: "95", 102: "10"})
    assert ["fresh sheet" in fill(copy, sheet) for sheet in (before, before, after, before)] == [
        False,
        True,
        False,
        True,
    ]
    assert filled(copy, before) == ["95", ""]


def test_an_excuse_reaches_canvas_and_can_be_taken_back(copy):
    settle(copy, "101", "--excuse")
    assert filled(copy, canvas_sheet({101: "", 102: "EX"})) == ["EX", "EX"]
    settle(copy, "101", "--undo")
    assert filled(copy, canvas_sheet({101: "EX", 102: "EX"})) == ["95", "EX"]


def test_no_out_overwrites_an_input(copy):
    sheet = canvas_sheet({101: ""})
    take(copy, {"a_101_9001_a.ipynb": "x"}, sheet)
    fill(copy, sheet)
    (copy / "backup.csv").write_text(sheet)
    fill(copy, sheet, "--out", "nowhere/../sheet.csv", status=1)
    inputs = [
        "backup.csv",
        "roster.csv",
        "sheet.csv",
        "download.zip",
        "gradebook.db",
        f"submitted/102/{CORE}/{CORE}.ipynb",
    ]
    commands = [["export", "--into", "sheet.csv"], ["export"], ["report"], ["gradescope"]]
    for name in inputs:
        before = (copy / name).read_bytes()
        for command, *options in commands:
            mlp(copy, command, CORE, *options, "--out", name, status=1)
        assert (copy / name).read_bytes() == before
    for command, *options in commands[:3] * 2:
        mlp(copy, command, CORE, *options, "--out", f"{command}{len(options)}")
    assert "is a folder" in mlp(copy, "export", CORE, "--out", ".", status=1)


def test_a_changed_submission_is_not_exported_with_its_old_score(copy):
    submit(copy, "101", solved())
    assert exported(copy)["101"] == ("not autograded", "")


@pytest.mark.parametrize(
    "command",
    [("nbgrader", "export", "--assignment", CORE, "--to"), ("mlp-course", "export", CORE, "--out")],
)
def test_plain_csv(copy, command):
    with gradebook(copy) as book:
        book.update_or_create_student("101", last_name='=1+1,"x"', first_name="@a")
        book.add_student("105")
    run(*command, "plain.csv", cwd=copy)
    rows = {
        row["student_id"]: row
        for row in csv.DictReader(io.StringIO((copy / "plain.csv").read_text()))
    }
    assert (rows["101"]["last_name"], rows["101"]["first_name"]) == ('\'=1+1,"x"', "'@a")
    found = [(rows[s]["score"], rows[s]["status"]) for s in ("101", "102", "103", "105")]
    assert found == [("19", "graded"), ("0", "graded"), ("", "flagged"), ("", "absent")]


CELLS = st.text('ab,;"\n\r é', max_size=5).map(lambda text: f"x{text}x")


@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=4), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_tables_read_as_the_csv_module_writes(rows, separator, quote_all):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=int(quote_all)).writerows(rows)
    table = CsvTable(b"", text.getvalue(), "utf-8", separator)
    parsed = list(table.rows())
    assert [[cell.text for cell in row] for row in parsed] == rows
    rows[-1] += [""] * (3 - len(rows[-1]))
    rows[-1][2] = "1,5"
    changed = table.rewritten({parsed[-1][0].start: {2: "1,5"}}, {1}).decode()
    found = list(csv.reader(io.StringIO(changed, newline=""), delimiter=separator))
    assert found == [row[:1] + row[2:] for row in rows]


def test_an_old_grade_in_a_new_download_may_have_been_put_back(copy):
    fill(copy, canvas_sheet({101: "95"}))
    settle(copy, "101", "10")
    assert filled(copy, canvas_sheet({101: "95"})) == ["50"]
    assert "It is written again" in mlp(copy, "export", CORE, "--into", "sheet.csv")
    assert filled(copy, canvas_sheet({101: "95"})) == ["95"]
    settle(copy, "101", "--keep")
    settle(copy, "101", "--undo", "--reason", "changed")
    assert exported(copy)["101"] == ("held", "")
