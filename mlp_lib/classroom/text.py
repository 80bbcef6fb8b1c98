"""Read, compare and write names and numbers, as LMSs and spreadsheets have them."""

import re
import unicodedata

from bs4 import UnicodeDammit

from ..plumbing.errors import CourseError


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text, without any BOM, and an encoding that turns it back into the same bytes."""
    if not data:  # UnicodeDammit would log this as a failure
        return "", "utf-8"
    likely = [encoding] if encoding else ["utf-8", "windows-1252", "iso-8859-1"]
    found = UnicodeDammit(data, user_encodings=likely)
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def check_encoding(name: str | None) -> None:
    """Raise CourseError if Python knows no encoding of this name."""
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise CourseError(f"{name} is no encoding. Write it like windows-1250.") from None


def fold(text: str) -> str:
    """Return a text in a form for comparing, whatever its case, spacing or form of accents."""
    return " ".join(unicodedata.normalize("NFKC", text.casefold()).split())


def words(text: str) -> list[str]:
    """Return a text's words, folded: "O'Brien, Ann" gives ["o", "brien", "ann"]."""
    return re.findall(r"[^\W_]+", fold(text))


def squeeze(name: str) -> str:
    """Return a name's letters and digits alone, folded: "O'Brien, Ann" gives "obrienann".

    That is all that is sure to be left once an LMS has made a file's name of it.
    """
    return "".join(words(name))


def normalised_id(key: str) -> str:
    """Return an id in a form for comparing, in which 00123, 123 and 123.0 are the same.

    A spreadsheet turns the first into either of the others.
    """
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", key)
    return number[1] if number else fold(key)


def parse_number(text: str) -> float | None:
    """Return the number in a text, with a decimal point or comma, or None if it is no number.

    Raise ValueError for one such as 1,000, which is a thousand in one country and one in another.
    """
    text = fold(text).replace(" ", "")
    if re.fullmatch(r"\d(?:[.,]\d+)?e[+-]\d\d?", text):
        return float(text.replace(",", "."))
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise ValueError(text)
    match = re.fullmatch(r"(\d+|\d{1,3}(?:[.,]\d{3})+)(?:[.,](\d+))?", text)
    return float(f"{re.sub('[.,]', '', match[1])}.{match[2] or 0}") if match else None


def two_decimals(value: float) -> str:
    """Return a number with at most two decimals, and a half rounded up: 0.125 gives "0.13"."""
    return without_zeros(f"{value + 1e-9:.2f}")


def without_zeros(number: str) -> str:
    """Return "87.50" as "87.5", and "80.00" as "80"."""
    return number.rstrip("0").rstrip(".") if "." in number else number


def counted(number: int, noun: str) -> str:
    """Return "1 day" or "2 days"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
