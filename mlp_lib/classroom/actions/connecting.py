"""`mlp-course connect`: tie the course to one in an LMS, and each lesson to an assignment."""

from collections.abc import Callable, Mapping
from typing import Any

from ...plumbing.errors import CourseError
from .. import tokens
from ..database.open_course import OpenCourse
from ..database.store import CONNECTION, TERM, Table
from ..database.sync import sync
from ..intake.web_statuses import take_due_date
from ..lms.web.api import Assignment, AssignmentApi, SiteApi
from ..lms.web.sites import SITES
from ..publishing import publish
from ..records import Connection, Pairing
from ..text import normalised_id, squeeze, words

# Asks a question, with the choices by id. Returns the chosen id, or nothing.
Choose = Callable[[str, Mapping[str, str]], str]
NOT_CONNECTED = (
    "This course is not connected to an LMS. Run `mlp-course connect canvas URL`, or the same with "
    "`moodle`. Or work with files: `mlp-course import LESSON DOWNLOAD`, and `export --into`."
)


def connect(
    course: OpenCourse, lms: str, site: str, token: str, course_id: str, choose: Choose
) -> tuple[SiteApi, list[str]]:
    """Test a token, and store it and the connection. Return the site, and lines to print."""
    api = SITES[lms](site, token)
    account, courses = api.account(), api.courses()
    old = course.database.connections.get(TERM, CONNECTION)
    if not course_id and old and (old.lms, old.site) == (lms, site):
        course_id = old.course
    course_id = course_id or choose("Which course is it?", courses)
    if not course_id:
        raise CourseError("Nothing was changed. Name the course with --course ID.")
    try:
        api.assignments(course_id)
    except CourseError as error:
        listed = "".join(f"\n  {key}  {title}" for key, title in courses.items())
        raise CourseError(f"{error} Your courses are:{listed or ' none.'}") from None
    title = courses.get(course_id, f"course {course_id}")
    connection = Connection(lms, site, course_id, title, account)
    tokens.store(site, account, token, course.root)
    with course.database.transaction():
        if old and (old.site, old.course) != (site, course_id):
            for lesson in course.database.pairings.all(TERM):
                _unpair(course, lesson)
        course.database.connections.put(TERM, {CONNECTION: connection})
    return api, [
        f'Connected to "{connection.title}" in {api.lms.title}, as {account}.',
        f"The token is kept in {tokens.token_file()}, which only you can read.",
    ]


def connection_of(course: OpenCourse) -> Connection:
    """Return the course's connection to an LMS, or raise CourseError if it has none."""
    connection = course.database.connections.get(TERM, CONNECTION)
    if connection is None:
        raise CourseError(NOT_CONNECTED)
    return connection


def site_of(course: OpenCourse) -> SiteApi:
    """Return the course's LMS, with the token from the environment, or else the stored one."""
    connection = connection_of(course)
    kind = SITES[connection.lms]
    token = tokens.from_environment() or tokens.stored_for(connection.site, connection.account)
    if not token:
        raise CourseError(
            f"No token for {connection.site} is stored. Run `mlp-course connect`, or set "
            f"{tokens.VARIABLE}."
        )
    return kind(connection.site, tokens.checked(kind.token_in(token)))


def pair_lessons(
    course: OpenCourse, api: SiteApi, by_hand: Mapping[str, str], choose: Choose
) -> list[str]:
    """Pair each lesson whose assignment is named or can be told. Return lines to print."""
    assignments = {one.id: one for one in api.assignments(connection_of(course).course)}
    lessons = course.lessons()
    for lesson, key in by_hand.items():
        if lesson not in lessons:
            raise CourseError(f"{lesson} is no lesson here. They are: {', '.join(lessons)}.")
        if key not in assignments:
            raise CourseError(f"There is no assignment {key}. They are:{_listed(assignments)}")
    for lesson, key in by_hand.items():
        _pair(course, lesson, assignments[key])
    for lesson in lessons:
        if lesson not in _assignments_by_lesson(course, assignments):
            _find_assignment(course, lesson, assignments, choose, asks_always=False)
    paired = _assignments_by_lesson(course, assignments)
    lines = [f'  {name}: "{one.title}" ({one.id})' for name, one in sorted(paired.items())]
    if others := [lesson for lesson in lessons if lesson not in paired]:
        lines.append(f"Not paired yet: {', '.join(others)}. Import looks again, or asks.")
    return lines


def open_assignment(course: OpenCourse, lesson: str, choose: Choose) -> AssignmentApi:
    """Return a lesson's assignment in the LMS. Pair the two first, if they are not yet."""
    sync(course, lesson)  # which refuses a name that is no lesson's
    api, connection = site_of(course), connection_of(course)
    pair = f"mlp-course connect --pair {lesson}=ID"
    if course.database.pairings.get(TERM, lesson) is None:
        assignments = {one.id: one for one in api.assignments(connection.course)}
        if not _find_assignment(course, lesson, assignments, choose, asks_always=True):
            raise CourseError(
                f"{lesson} has no assignment in {api.lms.title} yet. Name one with `{pair}`. "
                f"Those that take files are:{_listed(assignments)}"
            )
    pairing = course.database.pairings.all(TERM)[lesson]
    opened = api.open(connection.course, pairing.assignment)
    if opened is None:
        assignments = {one.id: one for one in api.assignments(connection.course)}
        raise CourseError(
            f'{api.lms.title} no longer shows you "{pairing.title}". If it was replaced, name the '
            f"new one with `{pair}`. Those that take files are:{_listed(assignments)}"
        )
    return opened


def _assignments_by_lesson(
    course: OpenCourse, assignments: Mapping[str, Assignment]
) -> dict[str, Assignment]:
    """Return each lesson's assignment, as it is now or was last seen."""
    return {
        lesson: assignments.get(one.assignment) or Assignment(one.assignment, one.title)
        for lesson, one in course.database.pairings.all(TERM).items()
    }


def _find_assignment(
    course: OpenCourse,
    lesson: str,
    assignments: Mapping[str, Assignment],
    choose: Choose,
    asks_always: bool,
) -> bool:
    """Pair a lesson by its name, or else by asking. Return whether it is paired now."""
    taken = {pairing.assignment for pairing in course.database.pairings.all(TERM).values()}
    free = {key: one.title for key, one in assignments.items() if key not in taken}
    key, likely = match_title(lesson, free, course.lessons())
    if not key and free and (likely or asks_always):
        choices = free if asks_always else {key: free[key] for key in likely}
        key = choose(f"Which assignment is {lesson}?", choices)
    if key:
        _pair(course, lesson, assignments[key])
    return bool(key)


def match_title(
    lesson: str, titles: Mapping[str, str], lessons: list[str]
) -> tuple[str, list[str]]:
    """Return the id of the title that is clearly the lesson's, if any, and of those that may be.

    For 02-mlp-scratch, "Lab 2: MLP from scratch" is clear. "Lab 2" and "MLP" only may be.
    """
    exact = [key for key, title in titles.items() if squeeze(title) == squeeze(lesson)]
    if len(exact) == 1:
        return exact[0], exact
    own = _words_in(lesson)
    others = [_words_in(name) for name in lessons if name != lesson]
    likely = [key for key, title in titles.items() if own & _words_in(title)]
    full = [key for key in likely if own <= _words_in(titles[key])]
    if len(full) == 1 and not any(other <= _words_in(titles[full[0]]) for other in others):
        return full[0], likely
    return "", likely


def _words_in(text: str) -> set[str]:
    return {normalised_id(word) for word in words(text)} - {"a", "and", "of", "the", "to", "your"}


def _pair(course: OpenCourse, lesson: str, assignment: Assignment) -> None:
    pairings = course.database.pairings.all(TERM)
    old = pairings.get(lesson)
    if old and old.assignment == assignment.id:
        return
    with course.database.transaction():
        for other, pairing in pairings.items():
            if other == lesson or pairing.assignment == assignment.id:
                _unpair(course, other)
        course.database.pairings.put(TERM, {lesson: Pairing(assignment.id, assignment.title)})
    take_due_date(course, sync(course, lesson).timeline, assignment.due)
    publish(course, lesson)


def _unpair(course: OpenCourse, lesson: str) -> None:
    """Undo a lesson's pairing, and forget its statuses and what was sent.

    What was read from an assignment, or sent to it, says nothing about another one.
    """
    database = course.database
    if database.pairings.all(TERM)[lesson].was_imported:
        tables: list[Table[Any]] = [
            database.sent_grades,
            database.deliveries,
            database.lms_statuses,
        ]
        for table in tables:
            table.replace_all(lesson, {})
    database.pairings.put(TERM, {lesson: None})


def _listed(assignments: Mapping[str, Assignment]) -> str:
    return "".join(f"\n  {one.id}  {one.title}" for one in assignments.values()) or " none."
