"""Blackboard: `title_username_attempt_time_file`, the Grade Center's sheet, and its groups' CSV."""

import os
import re
from dataclasses import replace

from .archive import UNREADABLE, Entry
from .download import Context, Placed, clock_in, inside
from .sheet import Column, Grid, Person, Sheet
from .text import decode, fold

# The word "attempt" is translated.
NAME = re.compile(r"(.+?_[^_]+?)_[^_\d]+_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))")
KEPT = "username", "student id", "last name", "first name", "last access", "availability"


def place(entries: list[Entry], context: Context) -> list[Placed]:
    matches = [(entry, m) for entry in entries if (m := NAME.fullmatch(entry.parts[0]))]
    # Both the assignment and the username can hold underscores. Each attempt's receipt settles it.
    receipts = {m[1]: _read_receipt(entry, m[1]) for entry, m in matches if not m[3]}
    shared = os.path.commonprefix([m[1] for _, m in matches]).rfind("_") + 1
    placed = []
    for entry, match in matches:
        endings = [match[1][i + 1 :] for i, letter in enumerate(match[1]) if letter == "_"]
        known = next((ending for ending in endings if fold(ending) in context.known_ids), None)
        name, username = receipts.get(match[1]) or ("", known or match[1][shared:])
        clock = clock_in("{}-{}-{} {}:{}:{}".format(*match[2].split("-")))
        placed.append(Placed(entry, username, inside(entry, match[3]), name=name, clock=clock))
    return placed


def _read_receipt(entry: Entry, prefix: str) -> tuple[str, str] | None:
    try:
        match = re.match(r"[^:：\n]*[:：] *(.*) \((\S+)\)", decode(entry.read())[0][:500])
    except UNREADABLE:
        return None
    return (match[1], match[2]) if match and prefix.endswith(f"_{match[2]}") else None


def read_sheet(grid: Grid) -> Sheet | None:
    if grid.find("username") is None:
        return None
    columns = [
        Column(i, m[0], m[1].strip(), m[2], fold(m[3]) in ("", "score"))
        for i, m in grid.matching(r"(.*)\[Total Pts: *([\d.,]+) *([^\]]*)\](?: *\|\w+)?")
    ]
    kept = grid.find_all(*KEPT, "child course id")
    return Sheet("blackboard", grid, grid.people("username", "student id"), columns, kept)


def read_groups(grid: Grid) -> list[Person] | None:
    if grid.find("group code") is None or grid.find("user name", "username") is None:
        return None
    people = grid.people("user name", "username", "student id")
    return [replace(person, group=grid.get(person.row, "group code")) for person in people]
