"""Find code that asks about the machine, and so can take another path on the student's own.

`if os.path.exists("helpers.py"): ...` raises no error where the file is missing. So this goes by
the code's text, as checking/obstacles.py goes by its errors. An answer that rests on such code,
and loses points, is held for a person to look at.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from ...running.files import Files
from .analysis import WORD, Statement
from .statements import statements_of

# Attributes and modules, by what they tell of.
QUESTIONS = {
    "environment variables": "environ getenv argv",
    "the operating system or its user": "platform uname getlogin getpass gethostname",
    "which libraries are there": "modules find_spec pkgutil version_info __version__",
    "which files are there": (
        "exists isfile isdir is_file is_dir glob rglob listdir iterdir scandir getcwd "
        "configparser shelve"
    ),
    "a shell command": "getoutput system popen",
    "a GPU": "gpu",
}
GPU_GUARDS = {"num_gpus", "list_gpus"}  # code that asks these first works without a GPU too
# What would start a process, as IPython rewrites it. None of these runs in the grader.
SHELL_COMMAND = re.compile(
    r"\.(system|getoutput|popen)\(|\bsubprocess\.|%%(bash|sh|script)\b|_magic\('(cp|mv|rm|bash|sh)'"
)


def machine_uses(statements: Iterable[Statement], files: Files) -> Iterator[tuple[Statement, str]]:
    """Yield each statement that asks about the machine, or imports a file that does, and how."""
    for statement in statements:
        imported = list(_imported_code(statement, files))
        subjects = [_subject(one) for one in (statement, *imported)]
        # Only for modules. In a cell, an import that fails is found by its error.
        if any(map(_is_optional_import, imported)):
            subjects.append("a library that a helper file tries to import")
        for subject in filter(None, subjects):
            yield statement, f"something that may differ on the student's machine: {subject}"


def changed_by_shell(
    statements: Iterable[Statement], notebook: Iterable[Statement], files: Files
) -> Iterator[tuple[Statement, str]]:
    """Yield each statement that uses a file which one of the notebook's shell commands names.

    `statements` are those behind an answer, and `notebook` all of the student's.
    """
    commands = "\n".join(one.source for one in notebook if SHELL_COMMAND.search(one.source))
    named = [path for path in map(PurePosixPath, files.contents) if path.name in commands]
    if not named:
        return
    for statement in statements:
        code = "\n".join(one.source for one in (statement, *_imported_code(statement, files)))
        modules = WORD.findall(statement.source) if statement.is_import else []
        for path in named:
            if path.name in code or path.stem in modules:
                yield statement, f"{path.name} as a shell command leaves it, and none runs here"


def _is_optional_import(statement: Statement) -> bool:
    return statement.is_compound and {"try", "import"} <= set(WORD.findall(statement.source))


def _imported_code(statement: Statement, files: Files) -> Iterator[Statement]:
    """Yield the statements, except imports, of any submitted module that a statement imports."""
    if not statement.is_import:
        return
    names = {f"{word}.py" for word in WORD.findall(statement.source)}
    for path, source in files.contents.items():
        if PurePosixPath(path).name in names:  # the grader finds a module in any folder
            code = statements_of(source.decode(errors="replace"))
            yield from (one for one in code if not one.is_import)


def _subject(statement: Statement) -> str:
    """Return what a statement asks about the machine, in words, or "" if it asks nothing."""
    words = set(WORD.findall(statement.source) if statement.is_import else statement.attributes)
    if words & GPU_GUARDS:
        words.discard("gpu")
    for subject, signs in QUESTIONS.items():
        if found := sorted(words.intersection(signs.split())):
            return f"{subject} (`{found[0]}`)"
    if "os" in statement.reads and "name" in words:
        return "the operating system (`os.name`)"
    if statement.is_magic and "run_line_magic('store'" in statement.source:
        return "what `%store` kept"
    return ""
