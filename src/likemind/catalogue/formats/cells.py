"""Numbers, years and dates as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal

from likemind.limits import DAY

_EXPONENT = re.compile(r"\d(?:[.,]|(?=E))(\d{0,24})E\+(\d\d)", re.I | re.ASCII)
_BLANKS = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "<na>"})
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_OUT_OF = re.compile(r"([\d.,½]{1,6}) ?(?:/|out of) ?(5|10|100)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"[T ,]+(\d{1,2}):(\d\d)(?::(\d\d))?(?:\.\d+)?\s*([ap]m)?(?:\s*[+-]\d\d:?\d\d)?", re.I)
_SPREADSHEET_DAYS = range(20_000, 80_000)
_SPREADSHEET_DAY_OF_1970 = 25_569
_LONGEST_DATE = 80
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in _BLANKS


def unwrap(cell: str) -> str:
    """Goodreads writes `="0123"`, which keeps a spreadsheet from dropping the zero."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def whole_id(cell: str) -> str:
    """One missing id makes pandas write the others as `2571.0`, and a spreadsheet may write `2.571E+03`."""
    if (short := _EXPONENT.fullmatch(cell)) and len(short[1]) >= int(short[2]):
        number = Decimal(cell.replace(",", "."))
        return str(int(number)) if number == int(number) else cell
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell


def is_rounded(id: str) -> bool:
    """Whether a spreadsheet has cut digits off an id, as in `9.78044E+12`. Other ids may now equal it."""
    return "E+" in id and _EXPONENT.fullmatch(whole_id(id)) is not None


def defuse(text: str) -> str:
    """A spreadsheet shows the result as text, and never runs it."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text[:1].isspace() else text


def parse_number(cell: str) -> float:
    """`4.5`, `4,5`, `4½` or `★★★★½`. NaN for anything else."""
    text = unwrap(cell.strip()).lstrip("'").replace("−", "-")
    if text and not text.strip("★½"):
        return text.count("★") + text.count("½") / 2
    text = unicodedata.normalize("NFKC", text.replace("½", ".5"))
    try:
        number = float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def parse_rating(cell: str, top: float) -> float:
    """A number, `4 stars`, or a fraction such as `8/10` of the scale's `top`. NaN for anything else."""
    if found := _OUT_OF.fullmatch(cell.strip()):
        return parse_number(found[1]) * top / int(found[2])
    return parse_number(cell.strip().lower().removesuffix("stars").removesuffix("star"))


def parse_count(cell: str) -> float:
    """A count is whole, so a mark before three digits groups thousands."""
    return parse_number(re.sub(r"(?<=\d)[,.'\s](?=\d{3}(?![\dEe]))", "", cell))


def parse_year(cell: str) -> int | None:
    """From a year or a date."""
    if found := _YEAR.search(whole_id(cell)):
        return int(found[0]) * (-1 if cell == f"-{found[0]}" else 1) or None
    number = parse_count(cell)
    return int(number) if 0 < abs(number) < 3000 else None


def parse_time(cell: str, day_first: bool) -> float:
    """Seconds since 1970, or NaN. `day_first` decides only dates such as 01/02/2024."""
    text = cell.strip()[:_LONGEST_DATE]
    number = parse_count(text)
    if not math.isnan(number) and not (len(text) == 8 and text.startswith(("19", "20"))):
        if int(number) in _SPREADSHEET_DAYS:
            return (number - _SPREADSHEET_DAY_OF_1970) * DAY
        return number / 1000 if number > 1e11 else number
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        try:
            moment = _spelt_date(text, day_first)
        except ValueError, OverflowError:
            return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def date_orders(cells: Iterable[str]) -> list[bool]:
    """The values of `day_first` that make most sense of a column: both, if it could be read either way."""
    unclear = {cell for cell in cells if re.match(r"\s*\d\d?[/.-]\d\d?[/.-]\d", cell)}
    if all("." in cell[:3] for cell in unclear):
        return [True]
    failures = {
        order: sum(math.isnan(parse_time(cell, order)) for cell in unclear) for order in (True, False)
    }
    return [order for order, count in failures.items() if count == min(failures.values())]


def _spelt_date(text: str, day_first: bool) -> datetime:
    hour = minute = second = 0
    if clock := _CLOCK.search(text):
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
        hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
        if clock[4]:
            hour = hour % 12 + 12 * (clock[4].lower() == "pm")
    numbers = re.findall(r"\d+", text)
    named = next((number for number, name in enumerate(_MONTHS, 1) if name in text.lower()), None)
    if named:
        day, year = map(int, reversed(numbers) if numbers and len(numbers[0]) == 4 else numbers)
        month = named
    elif numbers and len(numbers[0]) == 4:
        year, month, day = map(int, numbers)
    elif day_first:
        day, month, year = map(int, numbers)
    else:
        month, day, year = map(int, numbers)
    if year < 100:
        year += 2000 if year < 70 else 1900
    return datetime(year, month, day, hour, minute, second)
