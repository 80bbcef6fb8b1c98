"""The feedback page and the two reports, on one class in which much has happened."""

import csv
import json
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from lms_files import DUE, POLICY, WORK, mark, moodle_files, row, settle, take, worksheet
from marks import ITEMS, QUESTION, WRITTEN, collect, page_of, pile_of
from support import (
    CORE,
    add_graded_cell,
    blank,
    cell,
    feedback_pages,
    gradebook,
    mlp,
    plain_export,
    reference,
    regenerate,
    solved,
)

from mlp_lib.classroom.pages import typeset

SIGNED = '''def softmax(y):
    """By Sample No7."""
    print("hello from sevens")  # ask my friend
    e = nd.exp(y - y.max())  # ask my friend
    return e / e.sum(axis=0, keepdims=True)
signed = "sevens"'''
NAMED = "def relu(X):\n    no8_out = X > 0\n    return no8_out"
HIDDEN = (
    "### BEGIN HIDDEN TESTS\nassert relu(nd.array([4242])) == 4242, 'whisper'\n### END HIDDEN TESTS"
)
LONG = "$" + " + ".join("x" * 80) + "$ " + "w" * 200 + "\n\n$$" + " + ".join("y" * 80) + "$$"


def s(number):
    return f"s{number}@example.org"


@pytest.fixture(scope="module")
def course(module_course, autograde):
    course, source = module_course, reference()
    add_graded_cell(source, "secret", HIDDEN, 1, "relu-check")
    cell(source, "softmax-check").metadata.nbgrader.points = 3.335
    regenerate(course, source)
    mlp(course, "late", CORE, *POLICY)
    mlp(course, "slip-days", "1")
    unstarted = {name: cell(blank(), name).source for name in ("SGD", "cross_entropy")}
    works = {
        1: 20,
        2: 20,
        3: "<html>",
        5: 20,
        6: 20,
        7: json.dumps(solved(softmax=SIGNED, **unstarted)),
    }
    works[8] = json.dumps(solved(relu=NAMED, SGD=unstarted["SGD"]))
    files = moodle_files(works)
    files["Sample No9_9_assignsubmission_file/mine.ipynb"] = "\ufeff" + WORK[15]
    rows = {n: row(n) for n in range(1, 10)}
    rows |= {
        2: row(2, DUE + timedelta(days=3, hours=1)),
        4: row(4, None),
        5: row(5, status="Draft"),
    }
    take(course, files, worksheet(*rows.values()))
    mlp(course, "extend", CORE, s(2), "--until", f"{DUE + timedelta(days=1):%Y-%m-%d %H:%M}")
    autograde(course)
    mark(course, s(1), "relu-check", 0)
    mark(course, s(2), "SGD-check", 3.415)
    with gradebook(course) as book:
        book.find_grade("SGD-check", CORE, CORE, s(1)).extra_credit = 1
        book.db.commit()
    settle(course, s(6), "--excuse")
    settle(course, s(9), "12")
    faulty = "def log_softmax(y):\n    z = y - y.max()\n    return z - z.exp().sum(axis=1, keepdims=True).log()"
    written = {
        1: solved(WRITTEN, **{QUESTION: LONG}),
        6: solved(WRITTEN, **{QUESTION: "Short."}),
        7: solved(WRITTEN, log_softmax=faulty),
    }
    files = moodle_files({n: json.dumps(notebook) for n, notebook in written.items()}, WRITTEN)
    take(
        course,
        files,
        worksheet(*(row(n) if n in written else row(n, None) for n in rows)),
        lesson=WRITTEN,
    )
    autograde(course, WRITTEN)
    bonus = {"is_item": True, "subject": "added", "text": "A fine $x^2$", "points": 2}
    collect(
        course,
        pile_of(course),
        bonus,
        {"on": "www", "ticks": [*ITEMS[:2], "added"], "text": "Seen."},
        {"on": "Short", "ticks": ITEMS[:1]},
    )
    mlp(course, "weights", "03=3")
    for lesson in ([CORE], [WRITTEN], []):
        mlp(course, "report", *lesson)
    for lesson in (CORE, WRITTEN):
        feedback_pages(course, lesson)
    return course


def soup(path):
    return BeautifulSoup(path.read_text(), "html.parser")


def words(element):
    return " ".join(element.get_text(" ").split())


def feedback(course, number, lesson=CORE):
    return words(soup(course / "feedback" / s(number) / lesson / f"{lesson}.html").body)


def test_every_sum_adds_up_as_shown(course):
    tables = [
        table for path in course.glob("feedback/*/*/*.html") for table in soup(path).select(".sum")
    ]
    assert len(tables) > 40
    for table in tables:
        *lines, total = (Decimal(one.text.replace("−", "-")) for one in table.select(".figure"))
        assert sum(lines) == total, words(table)
    late = plain_export(course)[s(2)]
    assert Decimal(late["raw_score"]) - Decimal(late["late_submission_penalty"]) == Decimal(
        late["score"]
    )
    assert f"{late['score']} of 19.34 points" in feedback(course, 2)


@pytest.mark.parametrize(
    "number, lesson, present, absent",
    [
        (
            1,
            CORE,
            ["relu 0 of 5", "Changed by your instructor −5", "Extra credit 1 Score 6 of 5"],
            [],
        ),
        (
            2,
            CORE,
            [
                "Deadline 2027-03-01 23:59 Europe/Oslo",
                "Your extension 2027-03-02 23:59",
                "Handed in 2027-03-05 00:59",
                "3 started days late",
                "1 spent on this lesson, which leaves 0 of 1",
                "2 days at 10%, which is 20%",
            ],
            [],
        ),
        (3, CORE, ["not a zero", "how to hand it in again"], ["mlp-course", " of 19"]),
        (4, CORE, ["no work from you"], [" of 19"]),
        (5, CORE, ["not final", "a draft"], [" of ", "mlp-course"]),
        (6, CORE, ["excused"], [" of 5", " of 19"]),
        (7, CORE, ["You left this blank", "Your columns sum to 1"], ["check again"]),
        (
            9,
            CORE,
            ["File graded mine.ipynb", "mine.ipynb was graded as", "set the total to 12"],
            ["whisper", "4242"],
        ),
        (
            1,
            WRITTEN,
            [
                "There are two classes",
                "about 18.4. 1 of 1",
                "underflows first. 0 of 1",
                "Kept within 0 to 3 −1",
                "Comment: Seen.",
            ],
            ["Marking notes", "\\varepsilon"],
        ),
        (6, WRITTEN, ["16 of 18 points"], ["A fine", "Seen."]),
        (7, WRITTEN, ["so far", "Not marked yet"], []),
    ],
)
def test_what_a_student_is_told(course, number, lesson, present, absent):
    text = feedback(course, number, lesson)
    assert [part for part in present if part not in text] == [], text
    assert [part for part in absent if part in text] == []


@pytest.mark.slow
def test_every_page_fits_a_phone(course, page):
    page.set_viewport_size({"width": 390, "height": 800})
    for path in [
        *course.glob("feedback/*/*/*.html"),
        *course.glob("*-report.html"),
        page_of(course),
    ]:
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path


def test_the_lessons_report_gives_nobody_away(course):
    text = (course / f"{CORE}-report.html").read_text()
    assert re.findall(r"(?i)no\d|example\.org|sample|seven|friend|whisper|4242", text) == []
    assert "var1 / var1.sum(axis=0, keepdims=True)" in text
    ranked = [words(one) for one in soup(course / f"{CORE}-report.html").select("h3")]
    assert ranked[:3] == [
        "1. relu : 15 points lost",
        "2. secret : 2 points lost",
        "3. SGD : 1.59 points lost",
    ]
    assert "1 × Missed: No smaller epsilon" in words(soup(course / f"{WRITTEN}-report.html"))


def test_the_lessons_report_counts_the_same_students_throughout(course):
    page = soup(course / f"{CORE}-report.html")
    assert "over 6 students" in words(page)  # of nine, one each is flagged, absent and excused
    bars = page.select(".histogram > div")
    assert sum(int(bar.contents[0]) for bar in bars if isinstance(bar.contents[0], str)) == 6
    for stack in page.select(".stack"):
        assert sum(int(part.text) for part in stack.select("span")) == 6
    assert "blank" not in words(page.select_one(".aside"))


def test_the_term(course):
    with (course / "term-report.csv").open(encoding="utf-8-sig") as file:
        rows = {one["student_id"]: one for one in csv.DictReader(file)}
    first = float(plain_export(course)[s(1)]["score"]) / 19.335
    assert float(rows[s(1)]["total_percent"]) == pytest.approx(100 * (first + 3) / 4, abs=0.02)
    assert (rows[s(6)]["points_possible"], rows[s(6)]["total_percent"]) == ("18", "88.89")
    assert (rows[s(2)]["slip_days_spent"], rows[s(2)]["slip_days_left"]) == ("1", "0")
    assert rows[s(5)]["total_percent"] == "" and "Draft" in rows[s(5)]["not_final"]
    assert f"Handed in nothing for {WRITTEN}" in rows[s(8)]["falling_behind"].replace(
        f"{CORE} or ", ""
    )
    assert not rows[s(1)]["falling_behind"]
    text = words(soup(course / "term-report.html"))
    assert "whisper" in text and "Sample No7 (s7@example.org) and the solution notebook" in text


def test_a_report_replaces_only_a_report(course):
    (course / "mine.csv").write_text("Student,ID\n")
    for out in ("mine.csv", "mine.html", f"{CORE}-report.html"):
        assert "will not be overwritten" in mlp(course, "report", "--out", out, status=1)
    assert "will not be overwritten" in mlp(
        course, "report", CORE, "--out", "term-report.html", status=1
    )
    assert "is not one lesson" in mlp(course, "weights", "0=2", status=1)
    mlp(course, "report")


BITS = [
    "$",
    "$$",
    "\\text{",
    "}",
    "{",
    "<img src=x onerror=a>",
    "</math>",
    "<b>",
    "<svg>",
    "<!--",
    "\n",
    "\n\n",
    "`",
    "```",
    "![a](",
    "http://a)",
    "[a]: ",
    "\\href{a}",
    "\\begin{align}",
    "\\end{align}",
    "&",
    '"',
    "\\frac",
    "\\color{",
    "x",
    "|",
    "\\(",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(BITS), max_size=14).map("".join))
def test_typeset_text_has_no_address_and_no_script(text):
    for element in BeautifulSoup(typeset.block(text), "html.parser").find_all():
        assert element.name in typeset.TEXT_TAGS.split() + typeset.MATH_TAGS.split()
        assert not [
            name for name in element.attrs if name in ("src", "href", "style") or name[:2] == "on"
        ]


@pytest.mark.parametrize(
    "text, shown, tag",
    [
        (r"$a<b$ and $\text{c <d> e}$", "a<bandc<d>e", "mtext"),
        (r"\(x_1\) and \\(x_2\\)", "x1andx2", "msub"),
        ("$$\n\\begin{aligned}a&=b\\\\c&=d\\end{aligned}\n$$", "a=bc=d", "mtable"),
        (r"$\def\a{\a\a}\a$", r"\def\a{\a\a}\a", "code"),
        ("|a|b|\n|-|-|\n|$|g|$|2e-14|", "|a|b||-|-|||g||2e-14|", "mi"),
        ("$9% or 18$ " + r"$\mmlToken{mi}$", r"9%or18\mmlToken{mi}", "code"),
        (">" * 60 + " deep", ">" * 60 + "deep", "pre"),
        ("1. a\n2. b &amp; ![c](d.png)\n```python\ne\n```", "ab&[picture:c]e", "ol"),
        ("2*3*4, x**2 + y**-2, __init__ and *this*", "2*3*4,x**2+y**-2,__init__andthis", "em"),
        ("$x$ costs $5 or $6", "xcosts$5or$6", "mi"),
        ("10<sup>-8</sup> <!-- seen --> p<q>r", "10-8<!--seen-->p<q>r", "sup"),
    ],
)
def test_typesetting_hides_nothing(text, shown, tag):
    page = BeautifulSoup(typeset.block(text), "html.parser")
    assert "".join(page.get_text().split()) == shown and page.find(tag)
