"""Time marking, feedback and the reports as the class grows.

Commands are set against `nbgrader db student list`, and the page against the smallest class.

PYTHONPATH=tests python benchmarks/marking.py [--sizes 20 2000]
"""

import argparse
import json
import random
import statistics
import tempfile
import time
import zipfile
from pathlib import Path

import planted_class as planted
from browser import browser_page
from classroom import BASELINE
from measure import measure
from sample_class import new_course

LESSON = "03-numerical-stability"
# JavaScript that presses a key, forces the page's layout, and returns the milliseconds taken.
KEY_PRESS = """key => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    document.body.offsetHeight;
    return performance.now() - start;
}"""
COMMANDS = {
    "collect": ["mlp-course", "mark", LESSON, "--collect", "marks.json"],
    "export --feedback": ["mlp-course", "export", LESSON, "--feedback", "feedback.zip"],
    "generate_feedback": ["nbgrader", "generate_feedback", LESSON],
    "the lesson's report": ["mlp-course", "report", LESSON],
    "the term's report": ["mlp-course", "report"],
}


def grade_a_class(course: Path, size: int) -> None:
    """Import and grade a class of this size, whose written answers all differ.

    Each answer is drawn on its own from the sample class.
    """
    submissions, blank = planted.independent(LESSON), planted.read("lessons", LESSON)
    rng, cells = random.Random(0), submissions[0]["answers"]
    with zipfile.ZipFile(course / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for n in range(1, size + 1):
            answers = {
                cell: rng.choice(submissions)["answers"].get(cell, cells[cell]) for cell in cells
            }
            answers["epsilon-question"] += f" $x^{{{n}}}$"
            notebook = planted.notebook_of({"answers": answers, "added": []}, blank)
            download.writestr(f"No{n}_{n}_assignsubmission_file/a.ipynb", json.dumps(notebook))
    measure(["mlp-course", "import", LESSON, "download.zip"], course)
    measure(["nbgrader", "autograde", LESSON], course)


def mark_all(course: Path, size: int) -> dict[str, float]:
    """Mark every answer in a browser, and save the marks to marks.json.

    Return the milliseconds that it takes to open the page, and to handle a key.
    """
    with browser_page() as page:
        page.goto((course / "marking" / f"{LESSON}-instructor.html").as_uri())
        keys = [page.evaluate(KEY_PRESS, key) for _ in range(size) for key in ("1", "2", "Enter")]
        assert page.locator("#progress").inner_text() == f"{size} of {size} marked"
        start = time.perf_counter()
        page.reload()
        opening = 1000 * (time.perf_counter() - start)
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as(course / "marks.json")
    return {"opening the page": opening, "a key": statistics.median(keys[-60:])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 2000])
    smallest: dict[str, float] = {}
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            course = new_course(Path(folder), "--solutions", planted.ROOT / "solutions")
            grade_a_class(course, size)
            baseline = min(measure(BASELINE, course).seconds for _ in range(3))
            seconds = {"mark": measure(["mlp-course", "mark", LESSON], course).seconds}
            for name, took in mark_all(course, size).items():
                print(
                    f"{size}: {name} {took:.1f} ms, {took / smallest.setdefault(name, took):.1f}x"
                )
            for name, words in COMMANDS.items():
                seconds[name] = measure(words, course).seconds
            for name, took in seconds.items():
                print(f"{size}: {name} {took:.1f} s, {took / baseline:.1f}x")


if __name__ == "__main__":
    main()
