"""Every command line in the manual is one that the commands take."""

import re

import pytest
from support import ROOT, mlp

from mlp_lib.cli.commands import mlp_course

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
USES = re.findall(r"(?:^|`|\$ )mlp-course ([a-z-]{4,})([^`#\n]*)", TEXT, re.MULTILINE)
REFERENCE = (ROOT / "docs/reference/commands.md").read_text()
SECTIONS = dict(re.findall(r"(?ms)^### `mlp-course ([a-z-]+)(.*?)(?=^#|\Z)", REFERENCE))


def options_of(command):
    return {name for parameter in command.params for name in parameter.opts if name[:2] == "--"}


def test_each_documented_command_and_option_exists():
    assert len(USES) > 40
    for name, rest in USES:
        if name != "start" and not name.startswith("--"):  # `start` passes options on to JupyterLab
            assert set(re.findall(r"--[a-z-]+", rest)) <= options_of(mlp_course.commands[name])


def test_the_reference_has_each_command():
    assert set(SECTIONS) == set(mlp_course.commands)


@pytest.mark.parametrize("name", mlp_course.commands)
def test_the_reference_has_a_commands_options_and_no_others(name, tmp_path):
    assert set(re.findall(r"`(--[a-z-]+)", SECTIONS[name])) == options_of(mlp_course.commands[name])
    assert f"Usage: mlp-course {name}" in mlp(tmp_path, name, "--help")
