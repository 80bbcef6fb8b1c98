"""docs/teaching/: each guide fits its lesson, and its code gives what it says."""

import doctest
import re

import pytest
from support import LESSONS, ROOT, reference

from mlp_lib import exercises

SECTIONS = ["Plan", "Live demonstration", "Exercises", "Written question", "Closed-book questions"]
CODE = re.compile(r"(?ms)^```pycon\n(.*?)^```")


def guide(lesson):
    return (ROOT / "docs/teaching" / f"{lesson}.md").read_text(encoding="utf-8")


def sections(lesson):
    _, *titles_and_texts = re.split(r"(?m)^## (.+)\n", guide(lesson))
    return dict(zip(titles_and_texts[::2], titles_and_texts[1::2], strict=True))


def written_question(lesson):
    marks = [c.metadata.get("nbgrader", {}) for c in reference(lesson).cells]
    return next((one for one in marks if one.get("solution") and one.get("grade")), None)


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_guide_covers_its_lesson(lesson):
    parts, question = sections(lesson), written_question(lesson)
    assert list(parts) == [title for title in SECTIONS if question or title != "Written question"]
    assert "estimate" in parts["Plan"]
    *steps, total = map(int, re.findall(r"(?m)^\| \**(\d+)\** \|", parts["Plan"]))
    assert sum(steps) == total
    assert CODE.search(parts["Live demonstration"])

    own = {name for name, one in exercises.by_name().items() if one.lesson == lesson}
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", parts["Exercises"])) == own
    if question:
        assert "model-written" in parts["Written question"]
        scores = re.findall(r"(?m)^\| (\d) \|", parts["Written question"])
        assert sorted(map(int, scores)) == list(range(question["points"] + 1))
    questions = re.split(r"(?m)^\*\*\d\.\*\* ", parts["Closed-book questions"])[1:]
    assert [bool(CODE.search(one)) for one in questions] == [True] * 4


@pytest.mark.slow
@pytest.mark.parametrize("lesson", LESSONS)
def test_the_code_in_a_guide_gives_what_it_says(lesson, tmp_path, monkeypatch):
    """It runs where a teacher would paste it: in the solution notebook, after the last check."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    sources = [c.source for c in reference(lesson).cells if c.cell_type == "code"]
    checks = [source for source in sources if source.startswith("check(")]
    names = {"__name__": "__main__"}
    for source in sources[: sources.index(checks[-1])]:
        if source not in checks:
            exec(source, names)

    examples = "\n".join(CODE.findall(guide(lesson)))
    test = doctest.DocTestParser().get_doctest(examples, names, lesson, None, 0)
    report = []
    result = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert result.attempted >= 5
    assert not result.failed, "".join(report)
