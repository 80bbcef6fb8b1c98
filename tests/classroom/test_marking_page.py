"""The marking page in a browser: typing, undo, typeset texts, the rubric's sum and the layout."""

import json
import shutil

import pytest
from lms_files import moodle_files, row, take, worksheet
from marks import ITEMS, QUESTION, WRITTEN, collect, in_gradebook, page_of, pile_of
from support import exported, mlp, solved

pytestmark = pytest.mark.slow

BETA = "s2@example.org"  # who answered "beta"
SENTENCE = "Read it again, as 1 + 2 says"  # which has most of the shortcuts in it


@pytest.fixture(scope="module")
def graded(module_course, autograde):
    answers = {1: "alpha", 2: "beta", 3: "gamma"}
    notebooks = {n: json.dumps(solved(WRITTEN, **{QUESTION: text})) for n, text in answers.items()}
    files = moodle_files(notebooks, WRITTEN)
    take(module_course, files, worksheet(*map(row, answers)), lesson=WRITTEN)
    autograde(module_course, WRITTEN)
    return module_course


@pytest.fixture
def course(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "a course")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def text_of(page, selector):
    return page.locator(selector).inner_text().strip()


def turn_to(page, answer):
    for _ in range(3):
        if text_of(page, "#answer") == answer:
            return
        press(page, "ArrowRight")
    raise AssertionError(f"{answer} is not in the marking queue")


def open_at_beta(page, course):
    mlp(course, "mark", WRITTEN)
    page.goto(page_of(course).as_uri())
    turn_to(page, "beta")


def save(page, course, name="marks.json"):
    with page.expect_download() as download:
        press(page, "Control+s")
    download.value.save_as(course / name)
    return name


def collect_files(course, *names):
    for name in names:
        mlp(course, "mark", WRITTEN, "--collect", name)


def add_item(page, text, points):
    press(page, "+")
    page.keyboard.type(text)
    press(page, "Tab")
    page.keyboard.type(points)
    press(page, "Enter")


def set_points_of_item(page, index, points):
    page.locator(".item .edit").nth(index).click()
    page.locator("#item-points").fill(points)
    page.get_by_role("button", name="OK").click()


def make_conflict(course):
    queue = pile_of(course)
    collect(course, queue, {"on": "beta", "ticks": ITEMS[:2], "text": r"See $\frac12$."}, desk="a")
    collect(course, queue, {"on": "beta", "ticks": ITEMS[2:], "text": "**No** <img>"}, desk="b")


def test_enter_in_a_comment_starts_a_new_line(course, page):
    open_at_beta(page, course)
    press(page, "0", "c")
    page.keyboard.type(f"No.\n{SENTENCE}")
    collect_files(course, save(page, course))
    assert in_gradebook(course, BETA) == (0, f"No.\n{SENTENCE}")
    press(page, "Control+Enter", "a")
    assert text_of(page, "#answer") != "beta" and text_of(page, "#total") == "3 of 3"


@pytest.mark.parametrize(
    "keys",
    [
        ["p", "1", "Enter"],
        ["p", "1", "Enter", "Enter"],
        ["+", "x", "Tab", "1", "Enter"],
        ["1", "c", "ArrowDown"],
        ["1", "c", "ArrowDown", "Enter"],
        ["1", "c", "Tab"],
    ],
    ids=" ".join,
)
def test_typing_on_after_a_box_fires_no_shortcut(course, page, keys):
    collect(course, pile_of(course), {"on": "alpha", "points": 1, "text": "Good."})
    open_at_beta(page, course)
    press(page, *keys)
    page.keyboard.type(SENTENCE)
    assert (text_of(page, "#answer"), text_of(page, "#total")) == ("beta", "1 of 3")
    assert "Shortcuts are off" in text_of(page, "#typing")
    press(page, "Escape", "a")
    assert text_of(page, "#total") == "3 of 3" and page.locator("#typing").is_hidden()


def test_undo_goes_back_step_by_step_and_across_answers(course, page):
    open_at_beta(page, course)
    assert page.locator("#undo").is_disabled()
    press(page, "1", "c")
    page.keyboard.type("Why?")
    press(page, "Escape")
    add_item(page, "Neat", "0.5")
    press(page, "Escape")
    turn_to(page, "gamma")
    press(page, "a", "ArrowRight")

    def shown():
        comment, items = page.locator("#comment").input_value(), page.locator(".item").count()
        return text_of(page, "#answer"), text_of(page, "#total"), comment, items

    press(page, "u")
    assert shown() == ("gamma", "not marked", "", 4)
    page.locator("#undo").click()
    assert shown() == ("beta", "1 of 3", "Why?", 3)
    press(page, "Control+z")
    assert shown() == ("beta", "1 of 3", "", 3)
    press(page, "u", "u")
    assert shown() == ("beta", "not marked", "", 3)
    assert json.loads((course / save(page, course)).read_text())["edits"] == []


@pytest.mark.parametrize("order", [("before", "after"), ("after", "before")])
@pytest.mark.parametrize(
    "earlier_points, keys, points", [(None, "a", None), (2, "a", 2), (2, "0a", 0)]
)
def test_undo_takes_back_what_was_saved(course, page, order, earlier_points, keys, points):
    if earlier_points:
        collect(course, pile_of(course), {"on": "beta", "points": earlier_points})
    open_at_beta(page, course)
    press(page, *keys)
    save(page, course, "before")
    press(page, "u")
    save(page, course, "after")
    collect_files(course, *order)
    assert in_gradebook(course, BETA) == (points, None)


def test_undo_reopens_a_conflict(course, page):
    make_conflict(course)
    open_at_beta(page, course)
    press(page, "y")
    assert page.locator("#conflict").is_hidden()
    press(page, "u")
    assert page.locator("#conflict button").count() == 2
    collect_files(course, save(page, course))
    assert exported(course, WRITTEN)[BETA][0] == "held"


def test_items_and_comments_in_a_conflict_are_typeset(course, page):
    make_conflict(course)
    queue = pile_of(course)
    item = {"is_item": True, "subject": ITEMS[0], "points": 1}
    collect(course, queue, item | {"text": "$x^2$"}, desk="a")
    collect(course, queue, item | {"text": r"$\sqrt x$"}, desk="b")
    open_at_beta(page, course)
    assert page.locator("#conflict .ticked msup").first.is_visible()
    assert page.locator("#conflict .remark mfrac").count() == 1
    assert text_of(page, "#conflict strong") == "No" and page.locator("#conflict img").count() == 0
    assert page.locator("#items .conflict msqrt").count() == 1
    assert "$" not in text_of(page, "#conflict") + text_of(page, "#items")


@pytest.mark.parametrize("text", ["<b>$x$</b>", "constructor"])
def test_a_new_item_is_shown_as_typed(course, page, text):
    open_at_beta(page, course)
    add_item(page, text, "1")
    assert page.locator(".item .content").last.inner_text() == text


def test_the_page_warns_while_the_items_do_not_add_up(course, page):
    open_at_beta(page, course)
    warning = page.locator("#rubric-warning")
    add_item(page, "A bonus is not asked for", "1")
    assert warning.is_hidden()
    set_points_of_item(page, 0, "0.5")
    assert "add up to 2.5, but the question is worth 3" in warning.inner_text()
    collect_files(course, save(page, course))
    page.reload()
    assert warning.is_visible()
    set_points_of_item(page, 1, "2")
    assert "add up to 3.5" in warning.inner_text()
    set_points_of_item(page, 1, "1.5")
    assert warning.is_hidden()


@pytest.mark.parametrize("width, height", [(1280, 800), (1280, 640)])
def test_next_is_in_view_beside_a_conflict_and_many_items(course, page, width, height):
    make_conflict(course)
    item = {"is_item": True, "text": "An item that needs two lines. " * 2, "points": -1}
    collect(course, pile_of(course), *(item | {"subject": f"added-{n}"} for n in range(12)))
    page.set_viewport_size({"width": width, "height": height})
    open_at_beta(page, course)
    box = page.locator("#next").bounding_box()
    assert 0 < box["y"] < box["y"] + box["height"] <= height
    assert page.evaluate("document.documentElement.scrollHeight") == height
