"""The items in any file that an organiser may fill the catalogue from."""

import os

from likemind.items.columns import KNOWN_NAMES
from likemind.items.datasets import locate, read_dataset
from likemind.items.descriptions import is_movielens, items_in
from likemind.items.files import files_in, is_bundle
from likemind.items.item import DEFAULT_KIND, Item, parse_item
from likemind.items.tables import read_table
from likemind.limits.files import MAX_EXPORT_BYTES


def read_catalogue(source: str | os.PathLike[str], kind: str = DEFAULT_KIND) -> list[Item]:
    path = locate(source)
    if is_bundle(path):
        return read_dataset(path).items
    text = files_in(path)[0].text(MAX_EXPORT_BYTES)
    table = read_table(path.name, text, KNOWN_NAMES)
    if table.header or is_movielens(table):
        return items_in(table, {})
    return [parse_item(line) for line in text.splitlines() if line.strip()]
