"""Count the planted copies that are listed as similar, and the false pairs, in classes of 200.

python benchmarks/copying.py [LESSON...]
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import planted_class as planted
from measure import measure
from sample_class import new_course

from mlp_lib.classroom.database.store import Database
from mlp_lib.classroom.pages.similar import ComparedSubmission, ShownPair, similar_submissions

COPIES, CLASSES = 10, 10


def compared(name: str, submission: planted.SampleSubmission) -> ComparedSubmission:
    """Return a sample submission in the form that the search for similar ones takes."""
    cells = []
    for answer, source in submission["answers"].items():
        is_code = not planted.is_written(answer)
        cells.append({"source": source, "is_code": is_code, "answers": answer, "id": ""})
    for added in submission["added"]:
        is_code = added["type"] == "code"
        cells.append({"source": added["source"], "is_code": is_code, "answers": "", "id": ""})
    return ComparedSubmission(name, cells, submission.get("wrong", []), groups=set())


def shown_pairs(lesson: str, submissions: list[planted.SampleSubmission]) -> list[ShownPair]:
    """Return the pairs that the term report would list. Each submission is named by its index."""
    by_name = {str(index): compared(str(index), one) for index, one in enumerate(submissions)}
    released = planted.ROOT / "lessons" / lesson / f"{lesson}.ipynb"
    solution = planted.ROOT / "solutions" / lesson / f"{lesson}.ipynb"
    return similar_submissions(by_name, [released], [solution])


def pairs_among(lesson: str, submissions: list[planted.SampleSubmission]) -> set[frozenset]:
    """Return the similar pairs, as indices into `submissions` or planted.REFERENCE."""
    return {
        frozenset(int(name) if name.isdigit() else planted.SOLUTION for name in pair.names)
        for pair in shown_pairs(lesson, submissions)
    }


def graded(lesson: str) -> list[planted.SampleSubmission]:
    """Return the sample class, with each submission's wrong exercises listed under "wrong".

    A copy that is planted later keeps its source's list.
    """
    submissions = planted.independent(lesson)
    with tempfile.TemporaryDirectory() as folder:
        course = new_course(Path(folder))
        planted.hand_in(course, lesson, submissions)
        measure(["nbgrader", "autograde", lesson], course)
        with Database(course) as database:
            for number, submission in enumerate(submissions):
                cells = database.graded_cells.get(lesson, f"s{number:03}")
                submission["wrong"] = [
                    v.exercise for c in cells for v in c.verdicts if v.state == "wrong"
                ]
    return submissions


def report_copies(lesson: str, alone: list[planted.SampleSubmission], disguise: Callable) -> None:
    """Plant copies with this disguise in several classes, and print how many are found."""
    found, most_false = 0, 0
    for seed in range(CLASSES):
        submissions, copies = planted.with_copies(alone, disguise, COPIES, seed)
        listed = pairs_among(lesson, submissions)
        found += len(listed & copies)
        most_false = max(most_false, len(listed - copies))
    print(
        f"  {disguise.__name__}: {found} of {COPIES * CLASSES} found; "
        f"at most {most_false} false in a class"
    )


def report_pasted_solutions(lesson: str, alone: list[planted.SampleSubmission], count: int) -> None:
    """Have `count` students paste the solution notebook, and print how many are found."""
    listed = pairs_among(lesson, [planted.from_solution(lesson)] * count + alone[count:])
    found = sum(frozenset([index, planted.SOLUTION]) in listed for index in range(count))
    print(f"  the solution notebook: {found} of {count} found; {len(listed) - found} other pairs")


def main(lessons: list[str]) -> None:
    for lesson in lessons:
        alone = graded(lesson)
        false_pairs = pairs_among(lesson, alone)
        print(f"{lesson}: {len(false_pairs)} pairs among {len(alone)} who worked alone")
        report_copies(lesson, alone, planted.whole)
        report_copies(lesson, alone, planted.code_alone)
        if any(map(planted.is_written, alone[0]["answers"])):
            report_copies(lesson, alone, planted.text_alone)
        for count in (1, 20):
            report_pasted_solutions(lesson, alone, count)


if __name__ == "__main__":
    main(
        sys.argv[1:] or sorted(path.stem for path in planted.ROOT.glob("benchmarks/classes/*.json"))
    )
