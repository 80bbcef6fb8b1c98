"""`mlp-course import`: from an LMS's download and roster to submitted/ and the record."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...plumbing.errors import CourseError
from ..course import Course
from ..grades.columns import likely_column
from ..grades.deadlines import check_zone, local, set_lms_zone
from ..grades.final import FinalGrade
from ..grades.lateness import Calendar
from ..grades.publishing import publish, publish_from
from ..lms import canvas, moodle
from ..lms.archive import Archive, open_archive
from ..lms.download import Context, Placed, latest_attempts
from ..lms.sheet import Person, Sheet
from ..lms.systems import place, read_groups, read_sheet
from ..lms.text import fold, loosely, squeeze
from ..outputs import KnownFiles
from ..record.books import open_books
from ..record.facts import Sender, Standing
from ..record.ledger import Ledger
from .enrolment import Enrolment
from .files import MAX_MB, Incoming, read_files
from .identity import Links, link
from .staging import Offer, Staging, staging_folder
from .standings import record_sheet
from .ties import Ties

MAX_TOTAL_GB = 4
KEPT = "Not taken (--force takes them)"
NOT_MATCHED = "Not matched"
NOT_PLACED = "Not placed"
PASSED_OVER = "Passed over"
REFUSED = "Refused"
STALE_ROSTER = (
    "The roster is older than a sheet that was read before, so its statuses and grades were not "
    "taken. --force takes them."
)


@dataclass(frozen=True)
class Options:
    roster: Path | None = None
    groups: Path | None = None
    encoding: str | None = None
    zone: str | None = None
    system: str | None = None
    matches: Mapping[str, str] = field(default_factory=dict)  # the id in the sheet, by work
    force: bool = False


@dataclass
class Outcome:
    system: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    notes: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    remarks: list[str] = field(default_factory=list)
    grades: list[FinalGrade] = field(default_factory=list)


def import_download(course: Course, lesson: str, download: Path, options: Options) -> Outcome:
    if options.zone:
        check_zone(options.zone)
    with open_books(course) as books, open_archive(download) as archive:
        publish(Ledger(books, lesson))  # which records the marks on what is about to be replaced
        run = _Import(Ledger(books, lesson), archive, options)
        with staging_folder(course.root) as folder:
            run.save(run.stage(run.enrol(), folder))
        run.outcome.grades = publish_from(books, lesson)
        run.remark_on_times(Ledger(books, lesson))
    return run.outcome


class _Import:
    def __init__(self, ledger: Ledger, archive: Archive, options: Options):
        self.ledger, self.options, self.outcome = ledger, options, Outcome()
        self.enrolment = Enrolment(ledger)
        self.ties = Ties(self.enrolment)
        self.sheet: Sheet | None = None
        self.members: list[Person] = []
        self.students: list[str] = []  # of the sheet's rows
        if options.roster:
            self.sheet = read_sheet(options.roster, options.encoding)
            self.outcome.remarks += self.sheet.notes
        if options.groups:
            self.members, notes = read_groups(options.groups, options.encoding)
            self.outcome.remarks += notes
        self.attempts = self._attempts(archive)
        if self.sheet:
            names = [files[0].name for files in self.attempts.values()]
            self.sheet = moodle.with_groups(self.sheet, names)

    @property
    def people(self) -> list[Person]:
        return self.sheet.people if self.sheet else []

    def _attempts(self, archive: Archive) -> dict[str, list[Placed]]:
        notes, everyone = self.outcome.notes, [*self.people, *self.members]
        known = {*self.enrolment.known, *(key for p in everyone for key in (*p.ids, p.group))}
        context = Context(self.ledger.lesson, set(map(fold, known)))
        self.outcome.system, placed = place(archive.entries, context, self.options.system)
        attempts = latest_attempts([file for file in placed if not self._is_a_test(file)])
        owned = {file.entry.name for file in placed}
        taken = {file.entry.name for files in attempts.values() for file in files}
        notes[REFUSED].update(archive.refused)
        for entry in (entry for entry in archive.entries if entry.name not in owned):
            why = entry.refusal or "its name does not say whose it is"
            notes[REFUSED if entry.refusal else NOT_PLACED][entry.name] = why
        for file in (file for file in placed if file.entry.name not in taken):
            if self._is_a_test(file):
                notes[PASSED_OVER][file.entry.name] = "it is from Canvas's test student"
            elif file.path or file.key not in attempts:
                why = "another attempt counts" if file.path else "the attempt has no file"
                notes[PASSED_OVER][file.entry.name] = why
        sizes = (sum(file.entry.size for file in files) for files in attempts.values())
        if sum(size for size in sizes if size <= MAX_MB * 2**20) > MAX_TOTAL_GB * 2**30:
            raise CourseError(
                f"The download unpacks to over {MAX_TOTAL_GB} GB. Import it in parts."
            )
        return attempts

    def _is_a_test(self, file: Placed) -> bool:
        if self.sheet:
            return file.key in self.sheet.not_students
        return self.outcome.system == "canvas" and squeeze(file.name) in canvas.TEST_STUDENT

    def enrol(self) -> list[Offer]:
        enrolment, system = self.enrolment, self.outcome.system
        senders = [Sender(key, f[0].name, system, f[0].lasting) for key, f in self.attempts.items()]
        earlier = [s for s in self.ties.earlier_senders() if s.key not in self.attempts]
        groups = {*enrolment.groups(), *(p.group for p in [*self.people, *self.members])} - {""}
        links, earlier_links = (link(some, self.people, groups) for some in (senders, earlier))
        self._refuse_misfit(senders, links)
        reserved = [s.work for key, s in enrolment.senders.items() if key in links.groups]
        self.students = enrolment.seat(self.people, True, reserved)
        self._seat_groups()
        uploads = {key: max(file.upload for file in files) for key, files in self.attempts.items()}
        self.ties.give_works(senders, links, self.students, uploads)
        self.ties.tie(senders, links, self.students, anew=True)
        self.ties.tie(earlier, earlier_links, self.students, anew=False)
        self.ties.match(self.options.matches)
        matches = self.ledger.owners.matches | dict(self.options.matches)
        for key, doubt in links.doubts.items() if self.sheet else ():
            work = enrolment.senders[key].work
            if work not in matches and not canvas.is_anonymous(key):
                self.outcome.notes[NOT_MATCHED][work] = doubt
        if any(map(canvas.is_anonymous, self.attempts)):
            self.outcome.remarks.append(canvas.ANONYMOUS)
        return self._offers(links, matches)

    def _seat_groups(self) -> None:
        strangers = self.enrolment.seat_groups(self.members, may_enrol=not self.sheet)
        if 2 * len(strangers) > len(self.members):
            raise CourseError(
                f"Nothing was imported. Most of {self.options.groups} is not in the roster, such "
                f"as {strangers[0].keys[0]}. Take both from the same course."
            )
        for member in strangers:
            self.outcome.notes[PASSED_OVER][member.keys[0]] = (
                "a group's member, but not in the roster"
            )
        if groups := self.enrolment.groups():
            members = sum(map(len, groups.values()))
            self.outcome.remarks.append(f"Groups: {len(groups)}. Students in them: {members}.")

    def _refuse_misfit(self, senders: list[Sender], links: Links) -> None:
        named = [sender for sender in senders if not canvas.is_anonymous(sender.key)]
        strangers = [sender.name or sender.key for sender in named if sender.key in links.strangers]
        matched = len({*self.options.matches, *self.ledger.owners.matches})
        if not self.sheet or self.options.force:
            return
        if links.contradictions:
            why = f"in the download, {links.contradictions[0]}"
        elif 2 * (len(strangers) - matched) > len(named):
            why = f"it lacks {len(strangers)} of the {len(named)} senders, such as {strangers[0]}"
            why += ". For work in groups, add --groups" * (self.sheet.system == "blackboard")
        else:
            return
        raise CourseError(
            f"Nothing was imported. {self.options.roster} does not fit this download: {why}. "
            "Take both from the same assignment, or add --force."
        )

    def _offers(self, links: Links, matches: Mapping[str, str]) -> list[Offer]:
        rows = {loosely(key): p for p in reversed(self.people) for key in (p.group, *p.keys) if key}
        works = {key: self.enrolment.senders[key].work for key in self.attempts}
        uses, offers = Counter(works.values()), []
        for key, work in works.items():
            files, group = self.attempts[key], links.groups.get(key, "")
            person = self.people[links.rows[key]] if key in links.rows else None
            person = rows.get(loosely(matches.get(work) or group)) or person
            seat = self.enrolment.seats.get(work)
            group = group or (seat.group if seat else "")
            if uses[work] == 1:
                row = person.standing if person else Standing()
                offers.append(Offer(work, self.outcome.system, files, group, row))
            else:
                self.outcome.notes[NOT_PLACED][files[0].entry.name] = (
                    f"another sender is {work} too"
                )
        return offers

    def stage(self, offers: list[Offer], folder: Path) -> Staging:
        options, ledger, notes = self.options, self.ledger, self.outcome.notes
        if options.zone:
            ledger.lms = replace(ledger.lms, zone=options.zone)
        has_other_roster = any(
            (row := ledger.standings.get(student))
            and row.participant not in ("", person.participant)
            for student, person in zip(self.students, self.people, strict=True)
            if person.participant
        )
        withdrawn, has_zone = self.ties.withdrawn, bool(options.zone)
        staging = Staging(ledger, folder, withdrawn, options.force, has_zone, has_other_roster)
        lessons: Counter[str] = Counter()
        for offer in offers:
            incoming, name = read_files(offer.files), offer.files[0].entry.name
            lessons[staging.other_lesson(incoming.notebooks)] += bool(incoming.notebooks)
            notes[NOT_PLACED].update(incoming.skipped)
            notes[REFUSED].update(incoming.refused)
            if objection := staging.objection(offer, incoming):
                notes[KEPT][name] = objection
            elif problem := incoming.problem or self._take(staging, offer, incoming):
                staging.problems[offer.work] = notes[REFUSED][offer.work] = problem
        if 2 * lessons[""] < lessons.total() and not options.force:
            other = max(filter(None, lessons), key=lessons.__getitem__)
            raise CourseError(
                f"Nothing was imported: {lessons[other]} of the {lessons.total()} hand-ins are of "
                f"{other}, not {ledger.lesson}. Import it as that lesson, or add --force."
            )
        return staging

    def _take(self, staging: Staging, offer: Offer, incoming: Incoming) -> str:
        """Returns what went wrong, if anything did."""
        if incoming.files:
            try:
                change, hand_in = staging.take(offer, incoming)
            except OSError as error:
                shutil.rmtree(staging.root / offer.work, ignore_errors=True)
                return f"It could not be written ({error.strerror or error}). Import it again."
            marks = {"marked late": hand_in.late, "with no time": not hand_in.time}
            self.outcome.counts.update([change, *(mark for mark in marks if marks[mark])])
        return ""

    def save(self, staging: Staging) -> None:
        ledger, options = self.ledger, self.options
        hand_ins = ledger.hand_ins | staging.confirmed | staging.staged
        arrived = {self.enrolment.senders[key].work for key in self.attempts}
        self.ties.share_in_groups(arrived, hand_ins)
        self.enrolment.save()
        if self.sheet and options.roster:
            column = likely_column(self.sheet, ledger)
            if not record_sheet(
                ledger, options.roster, self.sheet, column, self.students, options.force
            ):
                self.outcome.remarks.append(STALE_ROSTER)
        for path in filter(None, (options.roster, options.groups)):
            KnownFiles(ledger.store).add_input(path)
        staging.commit()
        if options.zone:
            set_lms_zone(ledger, options.zone, was_given=True)

    def remark_on_times(self, ledger: Ledger) -> None:
        remarks, theirs = self.outcome.remarks, Calendar(ledger).usual_due
        if self.outcome.system == "moodle" and not self.sheet:
            remarks.append("Moodle's ids, times and groups are in its worksheet: add --roster.")
        if theirs and ledger.due and theirs != ledger.due:
            zone = ledger.policy.zone
            remarks.append(
                f"The worksheet's due date is {local(theirs, zone)}. This course's, "
                f"{local(ledger.due, zone)}, is the one that counts."
            )
