"""The sample exports, and a member whose catalogue the test fills directly."""

import io
import json
import zipfile
from pathlib import Path

from likemind import Node
from likemind.catalogue.formats.exports import read_export
from likemind.catalogue.item import make_item

EXPORTS = Path(__file__).with_name("exports")
EXPECTED = json.loads((EXPORTS / "expected.json").read_bytes())
MORE = EXPORTS / "more"
PERSONAL = [name for name in EXPECTED if name != "research_ratings.csv"]
GROUPS = json.loads((EXPORTS / "matching.json").read_bytes())["groups"]
NOW = 1_800_000_000.0

FILMS = [
    make_item(
        id, title, year, genres.split("|"), kind="video", ids=[imdb and f"imdb:{imdb}"], other_titles=others
    )
    for id, title, year, genres, imdb, *others in [
        ("1", "Toy Story", 1995, "Animation|Comedy", "tt0114709"),
        ("47", "Seven", 1995, "Thriller", "tt0114369", "Se7en"),
        ("260", "Star Wars: Episode IV - A New Hope", 1977, "Sci-Fi", "tt0076759"),
        ("300", "Quiz Show", 1994, "Drama", "tt0110932"),
        ("1196", "Star Wars: Episode V - The Empire Strikes Back", 1980, "Sci-Fi", "tt0080684"),
        ("2021", "Dune", 1984, "Sci-Fi", "tt0087182"),
        ("2571", "The Matrix", 1999, "Action|Sci-Fi", "tt0133093"),
        ("4973", "Amelie", 2001, "Comedy", "tt0211915"),
        ("51662", "300", 2007, "Action", "tt0416449"),
        ("62834", "Dune", 2000, "Drama", "tt0142032"),
        ("838", "Emma", 1996, "Comedy", "tt0116191"),
        ("26958", "Emma", 1996, "Romance", "tt0118308"),
    ]
]


def member(folder, catalogue=()):
    node = Node(folder, lambda: NOW)
    node.catalogue.extend(catalogue)
    return node


def stars_of(node):
    return {rated.label: rated.stars for rated in node.ratings()}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def states(path, **options):
    """What a file says of each item: its stars, or else that it was seen or is wanted."""
    return {
        entry.item.label: entry.stars or "+".join(["seen"] * entry.seen + ["wanted"] * entry.wanted)
        for entry in read_export(path, **options).entries
    }
