"""The group that holds every sub-command."""

from typing import Any

import click

from .. import __version__
from ..plumbing import runtime
from . import grades, setup, student, term


class CommandsInOrder(click.Group):
    """A group that lists its commands in order of use, and exits quietly on Ctrl-C."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:
            context.exit(130)


@click.group(cls=CommandsInOrder, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.pass_context
def mlp_course(context: click.Context) -> None:
    """An MLP from scratch, in MXNet."""
    if context.invoked_subcommand != "doctor":
        runtime.require()


for command in (*student.COMMANDS, *setup.COMMANDS, *grades.COMMANDS, *term.COMMANDS):
    mlp_course.add_command(command)
