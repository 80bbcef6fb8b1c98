"""The manual's links resolve, and its reference pages agree with the code."""

import ast
import re

import pytest
from support import ROOT

from mlp_lib.checking import vocabulary
from mlp_lib.classroom.grades.reasons import HEADINGS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """Return the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Return each relative link as its target and its anchor."""
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    links = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        links.append(((page.parent / path).resolve() if path else page, anchor))
    return links


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_the_map_links_every_page():
    linked = {target for target, _ in links_of(ROOT / "docs/README.md")}
    pages = {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/reference/*.md")}
    assert pages - linked == {ROOT / "docs/README.md"}


@pytest.mark.parametrize(
    "name",
    ["canvas", "tutorial", "instructors", "lms", "grades", "marking", "reports"]
    + ["reference/grading-rules", "reference/commands", "reference/troubleshooting"],
)
def test_a_canvas_user_need_not_read_about_moodle(name):
    assert "moodle" not in text_of(f"{name}.md").lower()


def test_the_vocabulary_page_has_every_name_and_no_other():
    page = text_of("reference/exercise-vocabulary.md")
    assert set(vocabulary.__all__) <= set(re.findall(r"`(?:\w+=)?(\w+)", page))
    tables = page[page.index("## Cases") :]
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", tables))
    assert set(re.findall(r"`(\w+)[^`]*`", first_cells)) <= set(vocabulary.__all__)


def test_the_grading_rules_have_every_reason_for_a_hold():
    table = text_of("reference/grading-rules.md").split("### Holds")[1].split("###")[0]
    first_cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", table))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(HEADINGS)


def test_troubleshooting_quotes_real_messages():
    strings = []
    for path in ROOT.glob("mlp_lib/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                strings.append(node.value)
    source = "\n".join(strings)
    messages = re.findall(r"(?m)^\| `([^`]+)`", text_of("reference/troubleshooting.md"))
    assert len(messages) > 10
    assert [message for message in messages if message not in source] == []
