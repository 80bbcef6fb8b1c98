"""How many planted copies become leads, and how many leads are false, in classes of 200.

python benchmarks/copying.py [LESSON...]
"""

import sys
import tempfile
from pathlib import Path

import planted_class as planted
from measure import measure
from sample_class import new_course

from mlp_lib.classroom.copying.evidence import REFERENCE
from mlp_lib.classroom.copying.in_lesson import pieces_in
from mlp_lib.classroom.copying.leads import find_leads
from mlp_lib.classroom.copying.prints import Piece
from mlp_lib.classroom.course import Course
from mlp_lib.classroom.record.books import open_books
from mlp_lib.classroom.record.graded import read_graded
from mlp_lib.classroom.record.ledger import Ledger

COPIES, CLASSES = 10, 10


def leads_among(lesson: str, works: list[planted.Work]) -> set[frozenset]:
    given, reference = (
        pieces_in(planted.ROOT / folder / lesson / f"{lesson}.ipynb")
        for folder in ("lessons", "solutions")
    )
    pieces = {
        str(number): [
            *(
                Piece(text, not planted.is_written(c), c, is_wrong=c in work.get("wrong", []))
                for c, text in work["answers"].items()
            ),
            *(Piece(added["source"], added["type"] == "code") for added in work["added"]),
        ]
        for number, work in enumerate(works)
    }
    return {
        frozenset(planted.REFERENCE if work == REFERENCE else int(work) for work in lead.works)
        for lead in find_leads(pieces, given, reference)
    }


def graded(lesson: str) -> list[planted.Work]:
    """Each with the answers that the checker finds wrong. A copy keeps its source's."""
    works = planted.independent(lesson)
    with tempfile.TemporaryDirectory() as folder:
        planted.hand_in(course := new_course(Path(folder)), lesson, works)
        measure(["nbgrader", "autograde", lesson], course)
        with open_books(Course.load(course)) as books:
            ledger = Ledger(books, lesson)
            for number, work in enumerate(works):
                cells = read_graded(ledger, f"s{number:03}").cells
                work["wrong"] = [
                    v.exercise for c in cells for v in c.verdicts if v.state == "wrong"
                ]
    return works


def main(lessons: list[str]) -> None:
    for lesson in lessons:
        alone = graded(lesson)
        print(
            f"{lesson}: {len(leads_among(lesson, alone))} leads among {len(alone)} who worked alone"
        )
        has_text = any(map(planted.is_written, alone[0]["answers"]))
        for disguise in (planted.whole, planted.code_alone, *[planted.text_alone] * has_text):
            found, false = 0, []
            for seed in range(CLASSES):
                works, pairs = planted.with_copies(alone, disguise, COPIES, seed)
                leads = leads_among(lesson, works)
                found, false = found + len(leads & pairs), [*false, len(leads - pairs)]
            print(
                f"  {disguise.__name__}: {found} of {COPIES * CLASSES} found; "
                f"at most {max(false)} false in a class"
            )
        for count in (1, 20):
            leads = leads_among(lesson, [planted.from_reference(lesson)] * count + alone[count:])
            found = sum(frozenset([n, planted.REFERENCE]) in leads for n in range(count))
            print(f"  the reference: {found} of {count} found; {len(leads) - found} other leads")


if __name__ == "__main__":
    main(
        sys.argv[1:] or sorted(path.stem for path in planted.ROOT.glob("benchmarks/classes/*.json"))
    )
