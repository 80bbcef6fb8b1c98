"""How many planted copies are listed as similar, and how many pairs falsely, in classes of 200.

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


def compared(name: str, submission: planted.Work) -> ComparedSubmission:
    cells = []
    for answer, source in submission["answers"].items():
        is_code = not planted.is_written(answer)
        cells.append({"source": source, "is_code": is_code, "answers": answer, "id": ""})
    for added in submission["added"]:
        is_code = added["type"] == "code"
        cells.append({"source": added["source"], "is_code": is_code, "answers": "", "id": ""})
    return ComparedSubmission(name, cells, submission.get("wrong", []), groups=set())


def shown_pairs(lesson: str, submissions: list[planted.Work]) -> list[ShownPair]:
    """What the term report would list. Each submission is named by its index."""
    by_name = {str(index): compared(str(index), one) for index, one in enumerate(submissions)}
    released = planted.ROOT / "lessons" / lesson / f"{lesson}.ipynb"
    solution = planted.ROOT / "solutions" / lesson / f"{lesson}.ipynb"
    return similar_submissions(by_name, [released], [solution])


def pairs_among(lesson: str, submissions: list[planted.Work]) -> set[frozenset]:
    """The similar pairs, as indices into `submissions`, or planted.REFERENCE for the solution."""
    return {
        frozenset(int(name) if name.isdigit() else planted.REFERENCE for name in pair.names)
        for pair in shown_pairs(lesson, submissions)
    }


def graded(lesson: str) -> list[planted.Work]:
    """Each with the answers that the checker finds wrong. A copy keeps its source's."""
    works = planted.independent(lesson)
    with tempfile.TemporaryDirectory() as folder:
        planted.hand_in(course := new_course(Path(folder)), lesson, works)
        measure(["nbgrader", "autograde", lesson], course)
        with Database(course) as database:
            for number, work in enumerate(works):
                cells = database.graded_cells.get(lesson, f"s{number:03}")
                work["wrong"] = [
                    v.exercise for c in cells for v in c.verdicts if v.state == "wrong"
                ]
    return works


def report_copies(lesson: str, alone: list[planted.Work], disguise: Callable) -> None:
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


def report_pasted_solutions(lesson: str, alone: list[planted.Work], count: int) -> None:
    listed = pairs_among(lesson, [planted.from_reference(lesson)] * count + alone[count:])
    found = sum(frozenset([index, planted.REFERENCE]) in listed for index in range(count))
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
