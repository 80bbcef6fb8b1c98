"""Final grades, late work, and the sheets that they go into."""

import csv
import io
import json
import shutil
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORE, blank, gradebook, run, solved, submit, zipped

from mlp_lib.classroom import deadlines
from mlp_lib.classroom.course import Course
from mlp_lib.classroom.exporting import fill_sheet
from mlp_lib.classroom.final_grades import final_grades
from mlp_lib.classroom.importing import Options, import_download
from mlp_lib.classroom.lms.table import Table
from mlp_lib.errors import CourseError

NB = f"{CORE}.ipynb"
# In each sheet, {a} is the cell of the student with 19 of 20, and {b} that of a true 0.
CANVAS = (
    "Student,ID,Section,Quiz (1),02 MLP scratch (2),Current Score\r\n"
    ",,,,Manual Posting,\r\n"
    "    Points Possible,,,5.00,10.00,(read only)\r\n"
    '"Muñoz, A",101,"x ""y""",3.50,{a},1\r\n'
    '"Sørensen, B",102,x,,{b},\r\n'
    '"Flagged, C",103,x,,7,\r\n'
    '"Excused, D",104,x,,EX,\r\n'
    '"Absent, E",105,x,,,'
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
def graded(module_course):
    near = solved(softmax="softmax/global-max")
    for student, content in {"101": near, "102": blank(), "103": b"", "104": near}.items():
        submit(module_course, student, content)
    run("nbgrader", "autograde", CORE, cwd=module_course, status=1)
    return module_course


@pytest.fixture
def copy(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "course")


def fill(course, data, column=None):
    (course / "in.csv").write_bytes(data)
    result = fill_sheet(Course.load(course), CORE, course / "in.csv", column, course / "out.csv")
    return (course / "out.csv").read_bytes(), result


def grade_of(course, student):
    return next(g for g in final_grades(Course.load(course), CORE) if g.student == student)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", SHEETS)
def test_only_the_grade_cells_change(graded, name, encoding):
    sheet, grade = SHEETS[name]
    written, _ = fill(graded, sheet.format(a="", b="").encode(encoding))
    assert written == sheet.format(a=grade, b="0").encode(encoding)


def test_what_is_left_is_listed(graded):
    _, result = fill(graded, CANVAS.format(a="", b="").encode())
    reasons = {who.split()[0]: why.split(".")[0] for who, why in result.left.items()}
    assert reasons == {"103": "flagged", "104": "excused", "105": "absent"}
    written, result = fill(graded, b"Student,ID,Lab (2)\nA,101\nA2,0101\n")
    assert written == b"Student,ID,Lab (2)\nA,101,19\nA2,0101\n"
    assert "no row" in result.left["102"]


@pytest.mark.parametrize(
    "sheet, message",
    [
        (b"Student,ID,A (1),B (2)\nx,101,,\n", "--column"),
        (b"Student,ID,A (1)\nx,999,\n", "No id in"),
        (b'Student,ID,A (1)\nPoints Possible,,"1,000"\nx,101,\n', "not clearly a number"),
        (b"Username,A [Total Pts: 5 Letter] |1\n101,\n", "does not hold points"),
        (b"name,mark\nx,1\n", "not a grade sheet"),
        (b"", "not a grade sheet"),
        (b"PK\x03\x04", "Save it as CSV"),
    ],
)
def test_doubt_stops_the_export(graded, sheet, message):
    with pytest.raises(CourseError, match=message):
        fill(graded, sheet)


def test_a_manual_score_above_the_maximum_is_held_back(copy):
    with gradebook(copy) as book:
        book.find_grade("relu-check", CORE, CORE, "101").manual_score = 8
        book.db.commit()
    assert grade_of(copy, "101").state == "needs manual grade"


def test_another_assignments_moodle_sheet_gets_no_grade(copy):
    header = "Identifier,Full name,Email address,Grade\n"
    (copy / "roster.csv").write_text(f"{header}Participant 7,A,a@example.org,\n")
    download = zipped(copy / "in.zip", {f"A_7_assignsubmission_file/{NB}": ""})
    import_download(Course.load(copy), CORE, download, Options(copy / "roster.csv"))
    with pytest.raises(CourseError, match="No id in"):
        fill(copy, f"{header}Participant 7,Z,z@example.org,\n".encode())


def test_export_overwrites_only_its_own_files(copy):
    (copy / "sheet.csv").write_text(CANVAS)
    assert "use --into" in run(
        "mlp-course", "export", CORE, "--out", "sheet.csv", cwd=copy, status=1
    )
    assert "is a folder" in run("mlp-course", "export", CORE, "--out", ".", cwd=copy, status=1)


def test_a_changed_submission_is_not_exported_with_its_old_score(copy):
    submit(copy, "101", solved())
    assert (grade_of(copy, "101").state, grade_of(copy, "101").score) == ("not autograded", None)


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


@pytest.mark.parametrize(
    "stamp, score, lateness",
    [
        ("2026-10-01 22:10:00 UTC", 19, "on time"),
        ("2026-10-01 22:10:01 UTC", 17.1, "1 day late"),
        ("2026-10-02 22:00:01 UTC", 15.2, "2 days late"),
        ("2026-12-01 00:00:00 UTC", 9.5, "61 days late"),
        ("", 19, "unknown"),
    ],
)
def test_late_policy_needs_no_regrade(copy, stamp, score, lateness):
    submit(copy, "101", stamp.encode(), "timestamp.txt")
    deadlines.set_policy(
        Course.load(copy),
        CORE,
        "2026-10-02 00:00",
        zone="Europe/Oslo",
        per_day=10,
        grace_minutes=10,
    )
    deadlines.set_policy(Course.load(copy), CORE, None, cap=50)
    grade = grade_of(copy, "101")
    assert (grade.score, str(grade.lateness)) == (pytest.approx(score), lateness)
    deadlines.set_extension(Course.load(copy), CORE, "101", "2026-11-30 19:00", "America/New_York")
    assert grade_of(copy, "101").score == 19


def test_a_canvas_late_mark_has_no_time_and_so_no_penalty(copy):
    files = {f"a_LATE_101_9001_{NB}": json.dumps(solved(softmax="softmax/global-max"))}
    import_download(Course.load(copy), CORE, zipped(copy / "in.zip", files), Options())
    run("nbgrader", "autograde", CORE, "--student", "101", cwd=copy)
    deadlines.set_policy(Course.load(copy), CORE, "2026-10-02 00:00", zone="UTC", per_day=10)
    written, result = fill(copy, b"Student,ID,Lab (2)\nA,101,\n")
    assert written.endswith(b"101,19\n")
    assert result.unpenalised == {"101 A": "late, by an unknown time"}


@pytest.mark.parametrize(
    "text", ["01/02/2027 10:00", "2027-02-01", "2027-10-31 02:30", "2027-03-28 02:30"]
)
def test_an_unclear_deadline_is_refused(text):
    with pytest.raises(CourseError):
        deadlines.parse_moment(text, ZoneInfo("Europe/Oslo"))


CELLS = st.text('ab,;"\n\r é', max_size=5).map(lambda text: f"x{text}x")


@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=4), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_tables_read_as_the_csv_module_writes(rows, separator, quote_all):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=int(quote_all)).writerows(rows)
    table = Table(b"", text.getvalue(), "utf-8", separator)
    parsed = list(table.rows())
    assert [[cell.text for cell in row] for row in parsed] == rows
    rows[-1][0] = "1,5"
    changed = table.with_cells({parsed[-1][0]: "1,5"}).decode()
    assert list(csv.reader(io.StringIO(changed, newline=""), delimiter=separator)) == rows
