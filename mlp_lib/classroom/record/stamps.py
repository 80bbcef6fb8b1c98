"""timestamp.txt: how the exchange, or an instructor, says when a work came in."""

from dataclasses import replace
from pathlib import Path

from ...plumbing.files import write_atomically
from ..lms.text import decode
from ..lms.times import parse_moment
from .facts import BY_HAND, HandIn, in_utc

FILE_NAME = "timestamp.txt"
MAX_BYTES = 200


def read_stamp(folder: Path) -> str:
    path = folder / FILE_NAME
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return decode(file.read(MAX_BYTES))[0].strip()


def with_stamp(hand_in: HandIn, stamp: str, lms_zone: str) -> HandIn:
    """A bare clock is in UTC, as nbgrader has it, unless the work came from an LMS."""
    zone = "UTC" if hand_in.source == BY_HAND else lms_zone
    try:
        time, doubt = parse_moment(stamp).isoformat() if stamp else "", ""
    except ValueError:
        time, doubt = "", f'{FILE_NAME} says "{stamp}", which is not clearly a date and time.'
    return replace(hand_in, stamp=stamp, time=time, zone=zone, doubt=doubt)


def write_stamp(hand_in: HandIn, folder: Path) -> HandIn:
    """Keeps the file true for nbgrader's own use of it."""
    moment = in_utc(hand_in.time, hand_in.zone)
    stamp = f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else hand_in.time.replace("T", " ")
    if not stamp or stamp == hand_in.stamp or not folder.is_dir():
        return hand_in
    write_atomically(folder / FILE_NAME, stamp.encode())
    return replace(hand_in, stamp=stamp)
