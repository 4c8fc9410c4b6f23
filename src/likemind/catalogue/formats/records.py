"""CSV, JSON, JSON Lines and XML as the same thing: flat records, each with its line."""

import json
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple
from xml.parsers import expat

from likemind.catalogue.formats.files import refuse_rows
from likemind.catalogue.formats.tables import Table, column_name
from likemind.catalogue.item import storable
from likemind.errors import BadInput

# A comment, or the fence around text that was copied from a page.
_ASIDE = r"(?://|#|```)[^\n]*+"
_JSON_START = re.compile(rf"(?:\s|{_ASIDE})*+(\[\s*+(\{{|\]\s*$)|\{{\s*\")")
_XML_START = re.compile(r"\s*<(\?xml|!|myanimelist|html)", re.I)
_BETWEEN_VALUES = re.compile(rf"(?:[\s,\[\]]|{_ASIDE})*+")
_DEEPEST_FIELD = 3
_RECORD_DEPTH = 2

_name = lru_cache(maxsize=1024)(column_name)


class Record(NamedTuple):
    line: int
    cells: dict[str, str]  # by column name; nested JSON keys are joined, as in `movieidsimdb`
    fault: str = ""


def is_table(text: str) -> bool:
    return not (_JSON_START.match(text) or _XML_START.match(text))


def from_table(table: Table, columns: Collection[str]) -> Iterator[Record]:
    for line, cells in table.rows():
        if any(cells[table.width :]):
            yield Record(line, {}, "It has more cells than there are columns; quote any that holds a comma.")
        else:
            yield Record(line, dict(zip(columns, cells, strict=False)))


def from_document(name: str, text: str) -> Iterator[Record]:
    return _from_json(name, text) if _JSON_START.match(text) else iter(_from_xml(name, text))


def _from_json(name: str, text: str) -> Iterator[Record]:
    decoder = json.JSONDecoder()
    has_a_value_a_line = re.match(rf"(?:\s|{_ASIDE})*+\{{.*\}}[ \r]*+\n\s*+\{{", text) is not None
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            if has_a_value_a_line:
                end = text.find("\n", start) + 1 or len(text)
                value = decoder.decode(text[start:end])
            else:
                value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if not has_a_value_a_line:
                at = getattr(error, "lineno", line)
                raise BadInput(f"{name} is not valid JSON at line {at}; download it again.") from error
            yield Record(line, {}, "It is not valid JSON.")
            continue
        for entry in _unwrapped(value):
            yield Record(line, dict(_flatten(entry, "", _DEEPEST_FIELD)))


def _unwrapped(value: object) -> list[object]:
    """An API's answer holds the entries in lists, as in `{"count": 2, "feedback": [...]}`."""
    if not isinstance(value, dict):
        return [value]
    if any(isinstance(each, dict) for each in value.values()):
        # LibraryThing files each book under its number.
        return list(value.values()) if all(map(str.isdigit, value)) else [value]
    lists = (each for each in value.values() if isinstance(each, list))
    return [entry for each in lists for entry in each if isinstance(entry, dict)] or [value]


def _flatten(value: object, name: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items() if depth else ():
            yield from _flatten(inner, name + _name(key), depth - 1)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        # Only the entry's own lists, such as its authors, become a column for each key.
        columns: dict[str, list[str]] = {}
        for each in value if depth == _DEEPEST_FIELD - 1 else ():
            for column, text in _flatten(each, name, 1):
                columns.setdefault(column, []).append(text)
        yield from ((column, "|".join(texts)) for column, texts in columns.items())
    else:
        parts = value if isinstance(value, list) else [value]
        text = "|".join(str(part) for part in parts if isinstance(part, str | int | float))
        yield name, storable(text.strip())


def _from_xml(name: str, text: str) -> list[Record]:
    records: list[Record] = []
    path: list[str] = []
    pieces: list[str] = []
    parser = expat.ParserCreate()

    def start(tag: str, _attributes: object) -> None:
        refuse_rows(name, len(records) + len(path))
        path.append(tag)
        pieces.clear()
        if len(path) == _RECORD_DEPTH:
            records.append(Record(parser.CurrentLineNumber, {}))

    def end(tag: str) -> None:
        if len(path) == _RECORD_DEPTH + 1:
            records[-1].cells[_name(tag)] = "".join(pieces).strip()
        path.pop()

    def refuse_entity(*_declaration: object) -> None:
        raise BadInput(
            f"{name} declares XML entities, which no export does; check that it is the right file."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = pieces.append, refuse_entity
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise BadInput(f"{name} is not valid XML ({error}); download it again.") from error
    # An export also describes its owner.
    return [record for record in records if "userexporttype" not in record.cells]
