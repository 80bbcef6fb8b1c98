"""Names and numbers, as the systems and spreadsheets write them."""

import re
import unicodedata

from bs4 import UnicodeDammit

from ..plumbing.errors import CourseError


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, without any BOM, and an encoding that turns it back into the same bytes."""
    if not data:  # which the library would log as a failure
        return "", "utf-8"
    likely = [encoding] if encoding else ["utf-8", "windows-1252", "iso-8859-1"]
    found = UnicodeDammit(data, user_encodings=likely)
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def check_encoding(name: str | None) -> None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise CourseError(f"{name} is no encoding. Write it like windows-1250.") from None


def fold(text: str) -> str:
    """For comparing: the same whatever the case, the spacing or the way accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text.casefold()).split())


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(text))


def squeeze(name: str) -> str:
    """What is left of a name once an LMS has made a file's name of it."""
    return "".join(words(name))


def loosely(key: str) -> str:
    """A spreadsheet turns the id 00123 into 123, or into 123.0."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", key)
    return number[1] if number else fold(key)


def parse_number(text: str) -> float | None:
    """Raises ValueError for 1,000, which is a thousand in one country and one in another."""
    text = fold(text).replace(" ", "")
    if re.fullmatch(r"\d(?:[.,]\d+)?e[+-]\d\d?", text):
        return float(text.replace(",", "."))
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise ValueError(text)
    match = re.fullmatch(r"(\d+|\d{1,3}(?:[.,]\d{3})+)(?:[.,](\d+))?", text)
    return float(f"{re.sub('[.,]', '', match[1])}.{match[2] or 0}") if match else None


def two_decimals(value: float) -> str:
    """With a half rounded up, as people do."""
    return without_zeros(f"{value + 1e-9:.2f}")


def without_zeros(number: str) -> str:
    """Return "87.50" as "87.5", and "80.00" as "80"."""
    return number.rstrip("0").rstrip(".") if "." in number else number


def counted(number: int, noun: str) -> str:
    """Return "1 day" or "2 days"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
