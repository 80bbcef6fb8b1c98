"""The files beside a lesson: which of them students may be given, and which grading needs."""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from ...notebook.cell import Cell
from ...plumbing.errors import CourseError
from ...plumbing.syllabus import EXPORTED_NETWORK

MAX_SUPPORT_MB = 32
SECRETS = re.compile(rb"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)")
HIDDEN_TESTS = re.compile(r"BEGIN HIDDEN TESTS(.*?)END HIDDEN TESTS", re.DOTALL)
# Such as "*.txt" or f"case{i}.txt".
NAME_PATTERN = re.compile(r"""["']([\w./-]*+)(?:\*|%\w|\{[^{}\n]*\})([\w.-]*)["']""")
LISTS_FILES = re.compile(r"\b(listdir|scandir|iterdir|walk|r?glob|iglob)\b")
# These hold pictures or numbers, and no text.
PLAIN_DATA = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".npy", ".params")


@dataclass(frozen=True)
class Support:
    """The files that go with a lesson: each one's contents, by its path from the notebook."""

    for_all: dict[str, bytes] = field(default_factory=dict)
    for_hidden_tests: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Mentions:
    """The text of an assignment's notebooks, in which a file can be named."""

    visible: str
    hidden: str

    @classmethod
    def of(cls, released: Iterable[Cell], full_sources: Iterable[str]) -> "Mentions":
        hidden = [test for source in full_sources for test in HIDDEN_TESTS.findall(source)]
        return cls("\n".join(cell.source for cell in released), "\n".join(hidden))

    def with_hidden_modules(self, files: Mapping[str, Path]) -> "Mentions":
        """Return a copy whose hidden text includes the modules that only hidden tests import.

        Such a module can name further files.
        """
        texts = [
            path.read_text(errors="replace")
            for name, path in files.items()
            if name.endswith(".py") and self.is_only_for_hidden_tests(name)
        ]
        return Mentions(self.visible, "\n".join([self.hidden, *texts]))

    def is_only_for_hidden_tests(self, name: str) -> bool:
        """Whether a hidden test may read this file, and the lesson does not ask for it."""
        if is_named(name, self.visible):
            return False
        if is_named(name, self.hidden) or _is_folder_quoted(name, self.hidden):
            return True
        # A test can put a name together, or find it by listing a folder.
        suffix = PurePosixPath(name).suffix
        has_ending = suffix and re.search(rf"""{re.escape(suffix)}["']""", self.hidden)
        if not has_ending and not LISTS_FILES.search(self.hidden):
            return False
        patterns = NAME_PATTERN.findall(self.visible)
        fits_pattern = any(end and fnmatchcase(name, f"{start}*{end}") for start, end in patterns)
        return not (fits_pattern or _is_folder_quoted(name, self.visible))


def _is_folder_quoted(name: str, text: str) -> bool:
    """Whether a text has one of the file's folders as a string, as `Path("cases")` does."""
    folders = map(re.escape, PurePosixPath(name).parts[:-1])
    return any(re.search(rf"""["'/]{folder}["']""", text) for folder in folders)


def is_named(name: str, text: str) -> bool:
    """Whether a text names a file, the module that it is, or its folder with a slash."""
    path = PurePosixPath(name)
    patterns = [re.escape(path.name), re.escape(path.name.replace(" ", "%20"))]
    if path.suffix == ".py":
        patterns.append(rf"(import|from) +[\w., ]*\b{re.escape(path.stem)}\b")
    patterns += [rf"{re.escape(folder)}/(?![\w.-])" for folder in path.parts[:-1]]
    return re.search(rf"(?<![\w.-])({'|'.join(patterns)})", text) is not None


def why_withheld(name: str, data: bytes, mentions: Mentions) -> str:
    """Say why a file beside a solution notebook must not go to students, if it must not."""
    if ".ipynb" in name or SECRETS.search(data):
        return "it may hold solutions or hidden tests"
    if name == EXPORTED_NETWORK:
        return "the solution notebook wrote it, and each student writes their own"
    if is_named(name, mentions.visible):
        return ""
    advice = "To hand it out, write its name anywhere in the lesson's text or code"
    if mentions.is_only_for_hidden_tests(name):
        return f"a hidden test may read it, and the lesson does not name it. {advice}"
    if not _can_be_checked(name, data):
        return f"it cannot be checked for solutions. {advice}"
    return ""


def _can_be_checked(name: str, data: bytes) -> bool:
    """Whether a file is text that can be searched for solutions, or plain data with none."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".npz" and zipfile.is_zipfile(io.BytesIO(data)):
        return all(one.endswith(".npy") for one in zipfile.ZipFile(io.BytesIO(data)).namelist())
    return suffix in PLAIN_DATA or not (b"\0" in data or data.startswith(b"%PDF"))


def read_support(released: Path, source: Path | None, mentions: Mentions) -> Support:
    """Read the released files. As in nbgrader, those in the source folder go over them.

    One that was not released reaches only the hidden tests, unless the lesson names it.
    """
    given, sources = files_in(released), files_in(source) if source else {}
    room = MAX_SUPPORT_MB * 2**20
    support = Support()
    mentions = mentions.with_hidden_modules(sources)

    def is_needed(name: str) -> bool:
        return name in given or is_named(name, mentions.visible + "\n" + mentions.hidden)

    paths = given | sources
    for name in sorted(paths, key=lambda name: (not is_needed(name), name)):
        size = paths[name].stat().st_size
        if size > room and is_needed(name):
            raise CourseError(
                f"The files beside the lesson in {released} are over {MAX_SUPPORT_MB} MB."
            )
        if size > room:
            continue
        data = paths[name].read_bytes()
        is_withheld = bool(why_withheld(name, data, mentions))
        if name in given:
            # Students' code can read it, so a source with solutions in it stays away.
            support.for_all[name] = given[name].read_bytes() if SECRETS.search(data) else data
        elif is_named(name, mentions.visible) and not is_withheld:
            support.for_all[name] = data
        elif mentions.hidden and (mentions.is_only_for_hidden_tests(name) or not is_withheld):
            support.for_hidden_tests[name] = data
        else:
            continue
        room -= size
    return support


def files_in(folder: Path) -> dict[str, Path]:
    """Return all but notebooks and caches, by their path in the folder."""
    return {
        path.relative_to(folder).as_posix(): path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix != ".ipynb" and "__pycache__" not in path.parts
    }
