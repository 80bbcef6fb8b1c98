"""The commands that a student uses."""

from pathlib import Path

import click

from .common import PATH, exit_unless


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[DIR] [JUPYTERLAB'S OPTIONS]")
@click.option("--copy-only", is_flag=True, help="Do not open JupyterLab.")
def start(words: tuple[str, ...], copy_only: bool) -> None:
    """Copy the lessons into DIR and open JupyterLab.

    DIR is the folder of lessons that you are in, or else `lessons`.
    """
    from ..workspace.start import open_lab, split_arguments
    from ..workspace.update import prepare

    folder, lab_options = split_arguments(list(words))
    prepare(folder)
    if not copy_only:
        open_lab(folder, lab_options)


@click.command()
@click.argument("handout", type=PATH)
def update(handout: Path) -> None:
    """Take a newer handout, and keep your work.

    HANDOUT is its zip, or its folder.
    """
    from ..workspace import update as updating
    from ..workspace.start import default_folder

    exit_unless(updating.update(default_folder(), handout))


@click.command()
@click.argument("notebooks", type=PATH, nargs=-1, required=True, metavar="NOTEBOOK...")
@click.option(
    "--json", "as_json", is_flag=True, help="Print each exercise's points and mistakes as JSON."
)
def check(notebooks: tuple[Path, ...], as_json: bool) -> None:
    """Show what the autograder would give.

    A NOTEBOOK can also be a folder of them.
    """
    from ..workspace.check_command import print_json, print_text

    exit_unless(print_json(list(notebooks)) if as_json else print_text(list(notebooks)))


@click.command()
@click.option("--grading", is_flag=True, help="Also, whether students' code can be confined.")
def doctor(grading: bool) -> None:
    """Say whether the installation is in order."""
    from ..workspace.doctor import examine

    exit_unless(examine(grading))


COMMANDS = start, update, check, doctor
