"""Planted ratings as the files that a researcher would bring."""

import csv


def rows_of(profiles):
    ratings = zip(profiles.owners.tolist(), profiles.items.tolist(), profiles.stars.tolist(), strict=True)
    return [(f"m{member}", f"i{item}", int(stars)) for member, item, stars in ratings]


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("user", "item", "rating", "time")[: len(rows[0]) if rows else 3], *rows])
    return path
