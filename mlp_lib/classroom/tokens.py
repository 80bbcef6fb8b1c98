"""The instructor's tokens for LMS sites, in a file that only they can read.

It lies outside any course, since a course folder is copied, shared and backed up.
"""

import json
import os
import re
from pathlib import Path

import platformdirs

from ..plumbing.errors import CourseError
from ..plumbing.files import write_atomically

VARIABLE = "MLP_COURSE_TOKEN"
MAX_LENGTH = 4096


def token_file() -> Path:
    """Return the path of the file of tokens, in the user's configuration folder."""
    return platformdirs.user_config_path("mlp-course", appauthor=False) / "tokens" / "tokens.json"


def from_environment() -> str:
    """Return the token in $MLP_COURSE_TOKEN, or "" if there is none."""
    return os.environ.get(VARIABLE, "").strip()


def checked(token: str) -> str:
    """Return a pasted token without any quotes. Refuse what cannot be one, and never show it."""
    token = token.strip().strip("\"'")
    if len(token) > MAX_LENGTH or not re.fullmatch(r"[!-~]+", token):
        raise CourseError("That is no token: one has no spaces or accents. Copy it again.")
    return token


def stored() -> dict[str, str]:
    """Return the stored tokens, by site and owner."""
    try:
        return dict(json.loads(token_file().read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise CourseError(
            f"{token_file()} is damaged. Run `mlp-course connect --forget`, and connect again."
        ) from None


def stored_for(site: str, owner: str) -> str:
    """Return the stored token of one account on one site, or "" if there is none."""
    return stored().get(f"{site} {owner}", "")


def store(site: str, owner: str, token: str, course: Path) -> None:
    """Save an account's token. Raise CourseError if the file would lie inside `course`."""
    path = token_file()
    if path.resolve().is_relative_to(course.resolve()):
        raise CourseError(
            f"The token would be kept inside the course, in {path.parent}. Move the course to a "
            "folder of its own, or set XDG_CONFIG_HOME to one outside it."
        )
    tokens = stored() | {f"{site} {owner}": token}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    write_atomically(path, json.dumps(tokens).encode(), mode=0o600)


def forget() -> bool:
    """Remove every stored token, and return whether there was one."""
    folder = token_file().parent
    files = list(folder.iterdir()) if folder.is_dir() else []
    for file in files:  # a killed run can have left half of one
        file.unlink()
    return bool(files)


def refuse_unconfined(why: str) -> None:
    """Raise CourseError if there is a token, which unconfined students' code could read.

    `why` starts the message, and says why the code would run unconfined.
    """
    if from_environment():
        step = f"Unset {VARIABLE}"
    elif token_file().exists():
        step = "Run `mlp-course connect --forget`, and connect again afterwards"
    else:
        return
    raise CourseError(f"{why}, so students' code could read your token for the LMS. {step}.")
