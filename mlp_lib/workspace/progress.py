"""The index's table of progress through the course."""

import time
from html import escape
from pathlib import Path
from urllib.parse import quote

from IPython.display import display

from ..checking import show
from ..checking.verdict import State
from ..grading.read.lesson import Lesson
from . import self_check
from .earlier_work import work_elsewhere
from .handouts import Handout
from .index_notice import notice_html
from .self_check import Checked, Unreadable, automatic_points

KEY = "✓ right, ✗ not right yet, ○ not started, ✎ written, for your instructor to grade."
CELL = '<td style="text-align:left;padding:4px 10px">'


def show_progress(folder: str | Path = ".") -> None:
    """Show what the grader would give each lesson in `folder`, as it was last saved.

    >>> show_progress(".")  # doctest: +ELLIPSIS
    {...Checking your saved lessons…...}
    """
    folder = Path(folder)
    shown = display({"text/plain": "Checking your saved lessons…"}, raw=True, display_id=True)
    with self_check.checking() as runner:
        outcomes = list(self_check.check_lessons(self_check.notebooks_in(folder), runner))
    best = self_check.best_of_each_lesson(outcomes)
    rows = [_row(lesson, best.get(lesson.name)) for lesson in self_check.lessons()]
    total = self_check.course_total(best)
    notes = [
        f"{o.path} cannot be graded. {o.reason}" for o in outcomes if isinstance(o, Unreadable)
    ]
    notes.append(f"From the notebooks as saved on {time.strftime('%d %B at %H:%M')}. {KEY}")
    page = f"<p><b>{total}</b></p><table style='margin-left:0'>{''.join(rows)}</table>"
    page += "".join(f"<p>{show.prose(note)}</p>" for note in notes)
    home = Handout.at(folder.resolve().parent)
    elsewhere = work_elsewhere(home) if home else []
    page += notice_html(elsewhere)
    lines = [f"{name}: {_score(checked)}" for name, checked in sorted(best.items())]
    bundle = {"text/html": page, "text/plain": "\n".join([*lines, total, *elsewhere])}
    if shown:
        shown.update(bundle, raw=True)


def _score(checked: Checked) -> str:
    return f"{checked.points:g} of {automatic_points(checked.lesson):g}"


def _row(lesson: Lesson, checked: Checked | None) -> str:
    if checked is None:
        cells = [escape(lesson.name), "", "There is no notebook for it here yet."]
    else:
        link = f'<a href="{quote(checked.path.as_posix())}">{escape(checked.path.stem)}</a>'
        marks = [_mark(v.exercise, v.state) for v in checked.result.verdicts.values()]
        marks += [
            "✎&nbsp;written answer" if answered else _mark("written answer", "not started")
            for answered in checked.written.values()
        ]
        cells = [link, _score(checked).replace(" ", "&nbsp;"), "&emsp;".join(marks)]
    return f"<tr>{''.join(f'{CELL}{cell}</td>' for cell in cells)}</tr>"


def _mark(name: str, state: State) -> str:
    return f'<b style="color:{show.COLOURS[state]}">{show.MARKS[state]}</b>&nbsp;{escape(name)}'
