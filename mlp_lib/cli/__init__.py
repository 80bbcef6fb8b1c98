"""The `mlp-course` command. Each sub-command imports what it needs, so `--help` is quick."""

import argparse
import io
import os
import sys
import sysconfig
from pathlib import Path

from .. import __version__
from ..plumbing import runtime
from ..plumbing.errors import CourseError, database_errors
from . import grades, pages
from .common import Commands, Options, say, this_course


def start(options: Options) -> bool:
    from ..workspace.start import open_lab, split_arguments
    from ..workspace.update import prepare

    folder, lab_options = split_arguments(options.more)
    prepare(folder)
    if not options.copy_only:
        open_lab(folder, lab_options)
    return True


def update(options: Options) -> bool:
    from ..workspace import update as updating
    from ..workspace.start import default_folder

    return updating.update(default_folder(), options.handout)


def check(options: Options) -> bool:
    from ..workspace.check_command import print_json, print_text

    return (print_json if options.json else print_text)(options.notebooks)


def doctor(options: Options) -> bool:
    from ..workspace.doctor import examine

    return examine(options.grading)


def init(options: Options) -> bool:
    from ..classroom.new_course import init_course

    added = init_course(options.dir, options.solutions)
    print(f"{options.dir} is a course. Lessons added: {', '.join(added) or 'none'}.")
    print("There, run `mlp-course import LESSON DOWNLOAD.zip` and `nbgrader autograde LESSON`.")
    return True


def handout(options: Options) -> bool:
    from ..classroom.handout.build import build_handout

    course = this_course().directory
    say(build_handout(course, options.dir, options.lessons, options.wheel_url).lines())
    return True


def gradescope(options: Options) -> bool:
    from ..classroom.gradescope.build import build_zip

    out = options.out or Path(f"{options.lesson}-gradescope.zip")
    build_zip(this_course(), options.lesson, out)
    print(f"Wrote {out}. It holds any hidden tests, so keep it from students.")
    return True


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mlp-course", description="An MLP from scratch, in MXNet."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = Commands(parser)
    command = commands.add

    # DIR is not declared, or argparse would take the 8812 of `--port 8812` for it.
    starter = command(start, "copy the lessons into DIR and open JupyterLab", False)
    starter.usage = "%(prog)s [DIR] [--copy-only] [JUPYTERLAB'S OPTIONS]"
    starter.epilog = "DIR is the folder of lessons that you are in, or else `lessons`."
    starter.allow_abbrev = False
    starter.set_defaults(takes_more=True)
    add = starter.add_argument
    add("--copy-only", action="store_true", help="do not open JupyterLab")

    add = command(update, "take a newer handout, and keep your work", False).add_argument
    add("handout", type=Path, metavar="HANDOUT", help="its zip, or its folder")

    add = command(check, "show what the autograder would give", False).add_argument
    add(
        "notebooks",
        type=Path,
        nargs="+",
        metavar="NOTEBOOK",
        help="a notebook, or a folder of them",
    )
    add("--json", action="store_true", help="print each exercise's points and mistakes as JSON")

    add = command(doctor, "say whether the installation is in order", False).add_argument
    add("--grading", action="store_true", help="also, whether students' code can be confined")

    add = command(init, "make a course folder, for an instructor", False).add_argument
    add("dir", type=Path, metavar="DIR")
    add("--solutions", type=Path, metavar="PATH", help="the reference notebooks, to edit lessons")

    add = command(handout, "build what students are given, from this course", False).add_argument
    add("dir", type=Path, metavar="DIR", help="the handout's folder; DIR.zip is written beside it")
    add("--lessons", metavar="01,02", help="default: all")
    add("--wheel-url", default="", metavar="ADDRESS", help="where Colab will find its .whl file")

    grades.add_to(commands)
    pages.add_to(commands)

    add = command(gradescope, "build the autograder zip for Gradescope").add_argument
    add("--out", type=Path, metavar="FILE", help="default: LESSON-gradescope.zip")
    return parser


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows has no ✓ in a pipe's or file's encoding
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # As if the environment were active: nbgrader runs `alembic`, and students run `mlp-course`.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    parser = build_parser()
    options, unknown = parser.parse_known_args(arguments)
    if unknown and not options.takes_more:
        parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    options.more = unknown
    try:
        if options.run is not doctor:
            runtime.require()
        with database_errors():
            sys.exit(0 if options.run(options) else 1)
    except BrokenPipeError:  # whoever read the output, such as `head`, has enough
        os._exit(141)
    except OSError as error:
        sys.exit(f"mlp-course: {error.filename or 'a file'}: {error.strerror or error}")
    except CourseError as error:
        sys.exit(f"mlp-course: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
