"""The one reader of tables: any usual separator, with or without a header, and anything above the header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from likemind.errors import BadInput
from likemind.limits import MAX_COLUMNS, MAX_LINE_LENGTH, MAX_LINES_ABOVE_HEADER

SEPARATORS = ("::", "\t", ";", ",", "|")
SPACES = " "

_SAMPLE_CHARACTERS = 100_000
# Blocks this small stay in the processor's cache, which halves the time.
_BLOCK_CHARACTERS = 30_000
_BLOCK_ROWS = 1_000
_FOOTER = re.compile(r"\n(```|\"?(grand )?totals?:?\"?[,;\t|][^\n]*)[\s,;]*\Z", re.I)
_FOOTER_CHARACTERS = 2_000
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

Row = tuple[int, list[str]]
Block = tuple[Sequence[int], Sequence[Sequence[str]]]


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]  # as written; empty where there is none
    width: int
    separator: str
    text: str
    first_line: int  # of the rows

    @property
    def columns(self) -> list[str]:
        return [column_name(cell) for cell in self.header]

    def rows(self) -> Iterator[Row]:
        """Each row that is not empty or a repeat of the header, with the line on which it starts."""
        return self._rows_in(self.text, self._start(), self.first_line)

    def blocks(self) -> Iterator[Block]:
        """The rows in blocks of line numbers and columns, for millions of them. Cells keep their padding."""
        start, line = self._start(), self.first_line
        while start < len(self.text):
            end = self.text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(self.text)
            block = self.text[start:end].rstrip("\n")
            # A quoted cell may run on into the next block.
            if '"' in block or len(block) > MAX_LINE_LENGTH:
                break
            if columns := self._even_columns(block):
                yield range(line, line + len(columns[0])), columns
            else:
                yield from self._in_blocks(self._rows_in(block, 0, line))
            start, line = end, line + self.text.count("\n", start, end)
        yield from self._in_blocks(self._rows_in(self.text, start, line))

    def _even_columns(self, block: str) -> list[list[str]]:
        """The columns, if every line has one cell for each."""
        count, step = block.count("\n") + 1, self.width + 1
        # Each line's end becomes a cell, so that a row of another width shows.
        cells = block.replace("\n", f"{self.separator}\n{self.separator}").split(self.separator)
        is_even = len(cells) == count * step - 1 and cells[self.width :: step].count("\n") == count - 1
        is_padded = self.separator == SPACES and "" in cells
        if not is_even or is_padded or (self.header and self.header[0] in cells[::step]):
            return []
        return [cells[column::step] for column in range(self.width)]

    def _in_blocks(self, rows: Iterator[Row]) -> Iterator[Block]:
        while some := list(islice(rows, _BLOCK_ROWS)):
            if long := [line for line, cells in some if any(cells[self.width :])]:
                raise BadInput(
                    f"{self.name}, line {long[0]} has more than {self.width} cells; give one rating a row, "
                    f"and quote any cell that holds '{self.separator}'."
                )
            lines, by_row = zip(*some, strict=True)
            yield lines, list(zip(*by_row, strict=False))

    def _start(self) -> int:
        return sum(len(line[0]) for line in islice(_LINE.finditer(self.text), self.first_line - 1))

    def _rows_in(self, text: str, start: int, first_line: int) -> Iterator[Row]:
        for line, cells in _split(text, start, self.separator, first_line):
            if any(cells) and cells != self.header:
                yield line, cells + [""] * (self.width - len(cells))


def column_name(cell: str) -> str:
    """`Your Rating`, `your_rating`, `YOUR-RATING` and RecBole's `your_rating:float` are one name."""
    return "".join(filter(str.isalnum, _RECBOLE_TYPE.sub("", cell.casefold())))


def read_table(name: str, text: str, known: Collection[str], separators: Sequence[str] = SEPARATORS) -> Table:
    """The header is the first row with two `known` column names, or a first full row with one."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if footer := _FOOTER.search(text, max(0, len(text) - _FOOTER_CHARACTERS)):
        text = text[: footer.start()]
    samples = {separator: _sample(text, separator) for separator in separators}
    headers = [
        (line, -count, separator, cells)
        for separator, rows in samples.items()
        for line, cells in rows
        if (count := len({column_name(cell) for cell in cells}.intersection(known))) > 1
        and (separator != SPACES or count > len(cells) / 2)
    ]
    if headers:
        # A sentence above the table may well hold the words `user` and `rating`.
        line, _, separator, cells = min(headers, key=lambda each: (each[2] == SPACES, each[1], each[0]))
        return _checked(Table(name, cells, len(cells), separator, text, line + 1))

    line, cells = next(iter(samples[separators[0]]), (0, []))
    if len(cells) == 1 and cells[0].replace(" ", "_").isidentifier() and column_name(cells[0]) in known:
        # Under a single heading, a comma is part of a title.
        return Table(name, cells, 1, "\t", text, line + 1)

    separator = max(samples, key=lambda separator: _evenness(samples[separator], separator))
    rows = [(line, cells[: MAX_COLUMNS + 1]) for line, cells in samples[separator]]
    if not rows:
        raise BadInput(f"{name} is empty; check that it is the right file.")
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    while width > 1 and not any(any(cells[width - 1 :]) for _, cells in rows):
        width -= 1
    line, cells = next((row for row in rows if sum(map(bool, row[1])) >= min(width, 2)), rows[0])
    # `Time,4` is a row, although a column can be called `time`.
    if any(column_name(cell) in known for cell in cells) and not any(cell[:1].isdigit() for cell in cells):
        return _checked(Table(name, cells, len(cells), separator, text, line + 1))
    return _checked(Table(name, [], width, separator, text, line))


def _checked(table: Table) -> Table:
    if table.width > MAX_COLUMNS:
        raise BadInput(f"{table.name} has over {MAX_COLUMNS:,} columns; give a table with one rating a row.")
    return table


def _sample(text: str, separator: str) -> list[Row]:
    rows = _split(text[:_SAMPLE_CHARACTERS], 0, separator, 1)
    return list(islice((row for row in rows if any(row[1])), MAX_LINES_ABOVE_HEADER))


def _evenness(rows: list[Row], separator: str) -> tuple[float, int]:
    """How many rows split into the same number of cells, and that number."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    # Titles and dates hold spaces too, so spaces separate only where nothing else does.
    return count / 2 if separator == SPACES else count, width


def _split(text: str, start: int, separator: str, line: int) -> Iterator[Row]:
    """A row with a stray quote is read from its own line alone, so that it cannot swallow the next."""
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        if end - start > MAX_LINE_LENGTH:
            raise BadInput(
                f"Line {line} has over {MAX_LINE_LENGTH:,} characters; check that it is the right file."
            )
        written = text[start:end]
        cells, length = written.split(None if separator == SPACES else separator), 1
        # MovieLens quotes nothing between its double colons, and some titles open with a quote.
        if '"' in written and len(separator) == 1:
            lines = (found[0] for found in _LINE.finditer(text, start))
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                cells, length = next(reader), reader.line_num
                for _ in range(length - 1):
                    end = text.find("\n", end) + 1 or len(text)
            except csv.Error:
                if written.count('"') % 2 == 0 and len(written) < csv.field_size_limit():
                    cells = next(csv.reader([written], delimiter=separator, skipinitialspace=True))
        yield line, [cell.strip() for cell in cells]
        start, line = end, line + length
