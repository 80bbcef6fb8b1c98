"""Every command line in the manual is one that the commands take."""

import re

import pytest
from support import ROOT, mlp

from mlp_lib.cli.commands import mlp_course

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
USES = re.findall(r"(?:^|`|\$ )mlp-course ([a-z-]{4,})([^`#\n]*)", TEXT, re.MULTILINE)


def options_of(command):
    return {name for parameter in command.params for name in parameter.opts if name[:2] == "--"}


def test_each_documented_command_and_option_exists():
    assert len(USES) > 40
    for name, rest in USES:
        if name != "start" and not name.startswith("--"):  # `start` passes options on to JupyterLab
            assert set(re.findall(r"--[a-z-]+", rest)) <= options_of(mlp_course.commands[name])


@pytest.mark.parametrize("name", mlp_course.commands)
def test_each_command_and_option_is_documented(name, tmp_path):
    assert f"mlp-course {name}" in TEXT
    assert [option for option in options_of(mlp_course.commands[name]) if option not in TEXT] == []
    assert f"Usage: mlp-course {name}" in mlp(tmp_path, name, "--help")
