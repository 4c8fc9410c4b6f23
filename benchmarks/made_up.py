"""Made-up films and ratings of any size."""

import csv

import numpy as np
from msgspec.structs import replace

from benchmarks.imports import films
from likemind.catalogue.formats.datasets import Dataset
from likemind.catalogue.scale import Scale
from tests.planted import planted

GENRES = 12


def made_up(members, items, ratings_each=40):
    random = np.random.default_rng(0)
    described = [
        replace(film, genres=tuple(f"Genre {n}" for n in random.choice(GENRES, 2, replace=False)))
        for film in films(items, random)
    ]
    profiles = planted(members=members, items=items, ratings_each=ratings_each).profiles
    return Dataset([str(member) for member in range(members)], described, profiles, None, Scale(1, 5))


def save(folder, items, profiles):
    """As a MovieLens folder."""
    folder.mkdir(exist_ok=True)
    with (folder / "ratings.csv").open("w", newline="") as file:
        rows = zip(profiles.owners, profiles.items, profiles.stars, strict=True)
        csv.writer(file).writerows([("userId", "movieId", "rating"), *rows])
    with (folder / "movies.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(at, item.label, "|".join(item.genres)) for at, item in enumerate(items)]
        csv.writer(file).writerows([("movieId", "title", "genres"), *rows])
    return str(folder)
