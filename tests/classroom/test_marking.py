"""`mlp-course mark`: the pages in a real browser, and what comes back from them."""

import base64
import io
import json
import random
import shutil

import nbformat
import pytest
from bs4 import BeautifulSoup
from lms_files import mark, moodle_files, row, settle, take, worksheet
from marks import (
    ITEMS,
    QUESTION,
    WRITTEN,
    collect,
    hand_back,
    in_gradebook,
    page_of,
    pile_of,
    read_pile,
    saved,
)
from PIL import Image
from support import (
    CORE,
    LESSONS,
    cell,
    exported,
    feedback_pages,
    gradebook,
    mlp,
    reference,
    regenerate,
    solved,
)

from mlp_lib.classroom.course import Course
from mlp_lib.classroom.database.gradebook import read_lesson
from mlp_lib.classroom.marking.model_answers import read_model_answers
from mlp_lib.classroom.pages import marking
from mlp_lib.classroom.pages.names import Names
from mlp_lib.classroom.roster.roster import Person, Roster

A, B, C = (f"s{number}@example.org" for number in (1, 2, 3))


def answering(text):
    notebook, picture = solved(WRITTEN, **{QUESTION: text}), io.BytesIO()
    if "attachment:" in text:
        Image.new("RGB", (30, 20), "red").save(picture, "png")
        cell(notebook, QUESTION).attachments = {
            "a.png": {"image/png": base64.b64encode(picture.getvalue()).decode()}
        }
    return json.dumps(notebook)


@pytest.fixture(scope="module")
def graded(module_course, autograde):
    texts = {
        1: r"alpha $\frac{1}{2}$ by Sample No1 ![](attachment:a.png)",
        2: "beta",
        3: "gamma",
        4: "YOUR ANSWER HERE",
    }
    files = moodle_files({number: answering(text) for number, text in texts.items()}, WRITTEN)
    take(module_course, files, worksheet(*map(row, texts)), lesson=WRITTEN)
    autograde(module_course, WRITTEN)
    return module_course


@pytest.fixture
def course(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "a course")


def results(course):
    found = exported(course, WRITTEN)
    return [found[s][1] or found[s][0] for s in (A, B, C)]


def turn_to(page, text):
    for _ in range(3):
        if text in page.locator("#answer").inner_text():
            return
        page.keyboard.press("ArrowRight")
    raise AssertionError(f"{text} is not in the pile")


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def save(page, course):
    with page.expect_download() as download:
        keys(page, "Control+s")
    download.value.save_as(path := course / "back" / download.value.suggested_filename)
    return path


@pytest.mark.slow
def test_a_pile_is_marked_from_the_keyboard(course, page):
    assert "0 marked, 3 to mark" in mlp(course, "mark", WRITTEN)
    assert not [w for w in ("No1", "No2", "example.org") if w in page_of(course).read_text()]
    tab = page.context.new_page()
    tab.goto(page_of(course).as_uri())
    assert "Marking notes" in tab.locator("#model").inner_text()
    assert tab.locator("#asked math").count() > 2
    turn_to(tab, "alpha")
    assert tab.locator("#answer mfrac").count() == 1
    assert tab.locator("#answer img").evaluate("image => image.naturalWidth") == 30
    keys(tab, "1", "3", "c")
    tab.keyboard.type("Say why, 1 to 3.")
    tab.close()
    mlp(course, "mark", WRITTEN)  # which must not cost what is not yet saved
    page.goto(page_of(course).as_uri())
    assert page.locator("#total").inner_text() == "2 of 3"
    turn_to(page, "beta")
    keys(page, "a", "+")
    page.keyboard.type("No units")
    keys(page, "Tab", "-", "0", ",", "5", "Enter", "Escape", "c", "ArrowDown", "Enter", "Escape")
    assert page.locator("#total").inner_text() == "2.5 of 3"
    turn_to(page, "gamma")
    keys(page, "Enter", "2", "2")  # neither passing by nor a tick taken back is a 0
    assert "2 marked, 1 to mark" in mlp(course, "mark", WRITTEN, "--collect", save(page, course))
    assert results(course) == ["17", "17.5", "needs manual grade"]
    assert in_gradebook(course, B) == (2.5, "Say why, 1 to 3.")
    keys(page, "p", "1", "/", "2")
    assert page.locator("#total").inner_text() == "not marked"
    keys(page, "Backspace", "Backspace", "Enter")
    (course / "back/other.json").write_text("{}")
    page.locator(".item", has_text="true loss").locator(".edit").click()
    page.locator("#item-points").fill("0.25")
    keys(page, "Enter")
    assert "went from 1 to 0.25" in mlp(
        course, "mark", WRITTEN, "--collect", save(page, course).parent
    )
    assert results(course) == ["16.25", "16.75", "16"]


@pytest.mark.slow
def test_two_marks_are_shown_for_a_decision(course, page):
    mlp(course, "mark", WRITTEN, "--split", "ta")
    files = []
    for marker, ticks in {"ta": "12", "instructor": "3"}.items():
        page.goto(page_of(course, marker).as_uri())
        turn_to(page, "beta")
        keys(page, *ticks)
        files.append(save(page, course))
    assert "1 for you to decide" in mlp(course, "mark", WRITTEN, "--collect", *files)
    assert (results(course)[1], in_gradebook(course, B)) == ("held", (2, None))
    page.reload()
    turn_to(page, "beta")
    assert [t.split()[:3] for t in page.locator("#conflict button").all_inner_texts()] == [
        ["x", "2", "ta"],
        ["y", "1", "instructor"],
    ]
    assert page.locator("#comment").is_disabled()
    keys(page, "y")
    mlp(course, "mark", WRITTEN, "--collect", save(page, course).parent)
    assert results(course)[1] == "16"


@pytest.mark.slow
def test_work_goes_on_in_another_browser(course, page):
    first = saved(pile_of(course), {"on": "beta", "ticks": ITEMS}, desk="elsewhere")
    page.goto(page_of(course).as_uri())
    for text, said in {"[]": "not a file that", json.dumps(first): ""}.items():
        page.locator("#file").set_input_files(
            {"name": "a.json", "mimeType": "text/json", "buffer": text.encode()}
        )
        page.locator("#problem", has_text=said).wait_for(state="visible" if said else "hidden")
    turn_to(page, "beta")
    keys(page, "1")
    mlp(course, "mark", WRITTEN, "--collect", save(page, course))
    assert "1 already in" in hand_back(course, first)
    assert results(course)[1] == "17"


@pytest.mark.slow
def test_a_mark_for_an_answer_that_has_changed_waits(course, autograde, page):
    pile = pile_of(course)
    collect(course, pile, {"on": "beta", "ticks": ITEMS})
    files = moodle_files({2: answering("second beta"), 3: answering("second gamma")}, WRITTEN)
    take(course, files, lesson=WRITTEN)
    autograde(course, WRITTEN)
    assert "2 for you to decide" in collect(course, pile, {"on": "gamma", "points": 1})
    assert results(course)[1:] == ["held", "held"] and in_gradebook(course, C) == (None, None)
    page.goto(page_of(course).as_uri())
    for text in ("beta", "gamma"):
        turn_to(page, text)
        assert page.locator("#earlier .answer").inner_text() == text
        assert "for an earlier answer" in page.locator("#conflict").inner_text()
        keys(page, "x")
    mlp(course, "mark", WRITTEN, "--collect", save(page, course))
    assert results(course)[1:] == ["18", "16"]


def test_formgraders_marks_and_comments_are_never_overwritten(course):
    pile = pile_of(course)
    mark(course, A, QUESTION, 0.5, WRITTEN)
    collect(
        course, pile, *({"on": text, "ticks": ITEMS[:2]} for text in ("alpha", "beta", "gamma"))
    )
    mark(course, B, QUESTION, 1.5, WRITTEN)
    with gradebook(course) as book:
        book.find_comment(QUESTION, WRITTEN, WRITTEN, C).manual_comment = "Good, No3."
        book.db.commit()
    collect(course, pile, {"is_item": True, "subject": ITEMS[0], "text": "Loss", "points": 2})
    assert results(course) == ["held", "16.5", "18"]
    settle(course, A, "--accept", lesson=WRITTEN)
    collect(course, pile_of(course), {"on": "gamma", "points": 1, "text": "Good, [name]."})
    assert results(course) == ["15.5", "16.5", "16"] and in_gradebook(course, C) == (
        1,
        "Good, No3.",
    )


def test_a_marker_can_take_their_mark_back(course):
    pile = pile_of(course)
    collect(course, pile, {"on": "beta", "ticks": ITEMS, "text": "Good."})
    collect(course, pile, {"on": "beta"})
    assert (results(course)[1], in_gradebook(course, B)) == ("needs manual grade", (None, None))


def test_two_changes_to_an_item_hold_those_who_have_it(course):
    pile, item = pile_of(course), {"is_item": True, "subject": ITEMS[0], "text": "Loss"}
    collect(
        course,
        pile,
        {"on": "alpha", "ticks": ITEMS[:1]},
        {"on": "beta", "ticks": ITEMS[1:]},
        item | {"points": 2},
    )
    collect(course, pile, item | {"points": 0.5}, desk="other")
    assert results(course)[:2] == ["held", "17"]
    collect(course, pile_of(course), item | {"points": 0.5}, desk="third")
    assert results(course)[:2] == ["15.5", "17"]


def rewritten(rubric, worth=3):
    """`rubric` has {0}, {1} and {2} for the items' texts."""
    source = reference(WRITTEN)
    model = cell(source, QUESTION)
    notes, *items = model.source.split("- 1 point:")
    model.source = notes + rubric.format(*map(str.strip, items))
    model.metadata.nbgrader.points = worth
    return source


def test_items_keep_their_ticks_and_a_markers_points(course, autograde):
    item = {"is_item": True, "subject": ITEMS[0], "text": "Loss", "points": 0.25}
    collect(
        course,
        pile_of(course),
        item,
        {"on": "alpha", "ticks": ITEMS[:1]},
        {"on": "beta", "ticks": ITEMS[1:]},
    )
    regenerate(
        course, rewritten("* 1,5 points: {2}\n  - Be lenient.\n- 1 point: {0} Roughly."), WRITTEN
    )
    autograde(course, WRITTEN)
    assert results(course)[:2] == ["15.25", "17.5"]
    items = pile_of(course)["questions"][0]["items"]
    assert [(one["isAskedFor"], "lenient" in one["html"]) for one in items] == [
        (True, False),
        (False, False),
        (True, False),
    ]


@pytest.mark.parametrize(
    "rubric, expected",
    [
        ("- 2 points: {0}\n- 2 points: {1}\n- 2 points: {2}", "19"),
        ("- 2 points: {0}\n- 1 point: {1}\n- 1 point: {2}", "held"),
        ("- 2 points: {0}\n- 1 point: {1}\n- 1 point: {2}\n- 2 points: Unmarked", "held"),
    ],
)
def test_a_question_comes_to_be_worth_more(course, autograde, rubric, expected):
    old_page, source = pile_of(course), rewritten(rubric, 6)
    collect(course, old_page, {"on": "alpha", "ticks": ITEMS[:2]}, {"on": "beta", "ticks": ITEMS})
    nbformat.write(source, course / "solutions" / WRITTEN / f"{WRITTEN}.ipynb")
    pile_of(course)
    regenerate(course, source, WRITTEN)
    autograde(course, WRITTEN)
    collect(course, old_page, {"on": "gamma", "points": 3})
    pile = pile_of(course)
    (shown,) = next(a for a in pile["questions"][0]["answers"] if a["typed"] == "beta")["standing"]
    collect(
        course,
        pile,
        {"on": "beta", "ticks": shown["ticks"], "points": shown["points"], "text": "Good."},
    )
    assert results(course) == [expected, "21", "held"]


def test_a_mark_that_was_put_back_in_formgrader_stays(course):
    mark(course, B, QUESTION, 1.5, WRITTEN)
    pile = pile_of(course)
    collect(course, pile, {"on": "beta", "points": 3})
    mark(course, B, QUESTION, 1.5, WRITTEN)
    collect(course, pile, {"on": "beta", "points": 3, "text": "Good."})
    assert (results(course)[1], in_gradebook(course, B)) == ("held", (1.5, None))


@pytest.mark.parametrize(
    "typed", ["Jose", "NÚÑEZ", "Nu\u0301n\u0303ez", "s1@example.org", "OSTBY", "obrien"]
)
def test_a_name_is_masked_however_it_is_typed(typed):
    roster = Roster({A: Person("José", "Núñez Østby O'Brien", A)}, {})
    names = Names(roster, [A], set())
    assert names.masked(f"By {typed}: 50") == "By [name]: 50"
    assert (
        names.restored("By [name]: 50, and more", f"By {typed}: 50") == f"By {typed}: 50, and more"
    )


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_the_latest_marks_stand_or_wait(course, seed):
    rng, pile, files, latest = random.Random(seed), pile_of(course), [], {}
    for desk in rng.choices(["one", "two"], k=5):
        text, points = rng.choice(["alpha", "beta", "gamma"]), rng.choice([1, 2])
        latest.setdefault(text, {})[desk] = points
        files.append(saved(pile, {"on": text, "points": points}, desk=desk))
    for document in rng.sample(files * 2, 10):
        hand_back(course, document)
    given = [set(latest.get(text, {}).values()) for text in ("alpha", "beta", "gamma")]
    assert results(course) == [
        ["needs manual grade", str(15 + sum(g)), "held"][len(g)] for g in given
    ]


def test_a_split_is_even_and_stays(course, monkeypatch):
    def shares():
        mlp(course, "mark", WRITTEN, "--split", "2")
        return [
            [a["typed"] for a in read_pile(course, f"marker-{n}")["questions"][0]["answers"]]
            for n in (1, 2)
        ]

    first = shares()
    assert sorted(map(len, first)) == [1, 2] and len({*first[0], *first[1]}) == 3
    collect(course, read_pile(course, "marker-1"), {"points": 1})
    assert shares() == first
    monkeypatch.setattr(marking, "MAX_PICTURES_MB", 1e-5)
    pages = mlp(course, "mark", WRITTEN).count(".html")
    assert pages == 1 + (not first[0][0].startswith("alpha"))


def test_the_wrong_file_changes_nothing(course):
    good = saved(pile_of(course), {"points": 1})
    edit = good["edits"][0]
    for document, words in [
        (json.dumps(good)[:-9], "cut short"),
        ("[" * 100_000, "not a file that Save marks wrote"),
        (solved(), "not a file that Save marks wrote"),
        (good | {"lesson": CORE}, f"holds marks for '{CORE}'"),
        (good | {"course": "0"}, "another course"),
        *(
            (good | {"edits": [edit, edit | bad]}, "not as a page saves it")
            for bad in ({"points": float("nan")}, {"points": 1e99}, {"id": "x"}, {"text": None})
        ),
        (good | {"edits": [edit, edit | {"subject": "0"}]}, "never gave out"),
        (good | {"edits": [edit, edit | {"ticks": ["0"]}]}, "in no file"),
    ]:
        assert words in hand_back(course, document, status=1)
    assert "press Save marks" in mlp(
        course, "mark", WRITTEN, "--collect", page_of(course), status=1
    )
    assert "no written question" in mlp(course, "mark", CORE, status=1)
    assert "Nothing is graded yet" in mlp(course, "mark", "05-going-deeper", status=1)
    assert results(course) == ["needs manual grade"] * 3


def test_every_question_has_a_rubric_that_adds_up(graded):
    with gradebook(graded) as book:
        lessons = [read_lesson(book, lesson) for lesson in LESSONS]
    found = [
        (sum(model.items.values()), lesson.maxima[name])
        for lesson in lessons
        for name, model in read_model_answers(Course.load(graded), lesson).items()
    ]
    assert found == [(3, 3)] * 4


def test_a_rubric_that_no_longer_adds_up_is_named(course):
    item = {"is_item": True, "subject": ITEMS[0], "text": "Loss", "points": 0.5}
    assert "every item ticked gets 2.5 of 3" in collect(course, pile_of(course), item)


def test_a_decision_has_the_earlier_answer_of_a_mark_from_formgrader(course, autograde):
    mark(course, B, QUESTION, 2, WRITTEN)
    take(course, moodle_files({2: answering("second")}, WRITTEN), lesson=WRITTEN)
    autograde(course, WRITTEN)
    (answer,) = (a for a in pile_of(course)["questions"][0]["answers"] if a["typed"] == "second")
    assert answer["earlier"] == ["<p>beta</p>\n"]


def test_each_of_two_marks_is_offered_with_its_grade(course):
    pile = pile_of(course)
    collect(course, pile, {"on": "beta", "points": 3}, desk="ta1")
    collect(course, pile, {"on": "beta", "points": 1}, desk="ta2")
    mlp(course, "report")
    page = " ".join(
        BeautifulSoup((course / "term-report.html").read_text(), "html.parser").text.split()
    )
    for shown in (settle(course, lesson=WRITTEN), page):
        assert f"Choose ta2's 1 for {QUESTION}, on your page: 16 of 18" in shown
        assert "and drop the other: 18 of 18" in shown


def test_feedback_warns_while_an_extension_is_open(course):
    def said():
        return mlp(course, "export", WRITTEN, "--feedback", "back.zip").partition("Wrote back")[0]

    collect(course, pile_of(course), {"on": "beta", "ticks": ITEMS, "text": r"**Good:** $x^2$"})
    mlp(course, "late", WRITTEN, "--due", "2026-01-01 12:00", "--zone", "UTC")
    assert "states the answer" not in said()
    mlp(course, "extend", WRITTEN, C, "--until", "2999-01-01 12:00")
    assert "states the answer" in said() and "No3: until 2999-01-01" in said()
    comment = feedback_pages(course, WRITTEN)[B].read_text().partition("Comment:")[2]
    assert "<strong>Good:</strong>" in comment and "<msup>" in comment
