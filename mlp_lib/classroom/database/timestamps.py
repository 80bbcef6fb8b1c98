"""Read and write timestamp.txt, in which the exchange or an instructor says when work came in."""

from dataclasses import replace
from pathlib import Path

from ...plumbing.files import write_atomically
from ..records import FROM_FOLDER, Attempt
from ..text import decode
from ..times import in_utc, parse_moment

FILE_NAME = "timestamp.txt"
MAX_BYTES = 200


def read_timestamp(folder: Path) -> str:
    """Return the text of a folder's timestamp.txt, or nothing if it has none."""
    path = folder / FILE_NAME
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return decode(file.read(MAX_BYTES))[0].strip()


def with_timestamp(attempt: Attempt, text: str, lms_zone: str) -> Attempt:
    """Return the attempt with the time that a timestamp.txt gives.

    A bare clock is in UTC, as nbgrader has it, unless the attempt came from an LMS.
    """
    zone = "UTC" if attempt.source == FROM_FOLDER else lms_zone
    attempt = replace(attempt, timestamp_text=text, zone=zone)
    try:
        return replace(
            attempt, time=parse_moment(text).isoformat() if text else "", time_problem=""
        )
    except ValueError:
        return replace(attempt, time="", time_problem="timestamp-unreadable")


def write_timestamp(attempt: Attempt, folder: Path) -> Attempt:
    """Write an attempt's time for nbgrader's own use, and return the attempt with that noted."""
    moment = in_utc(attempt.time, attempt.zone)
    text = f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else attempt.time.replace("T", " ")
    if not text or text == attempt.timestamp_text or not folder.is_dir():
        return attempt
    write_atomically(folder / FILE_NAME, text.encode())
    return replace(attempt, timestamp_text=text)
