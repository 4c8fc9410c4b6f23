"""A club of 25 with a starter, and titles about which its taste is known. For tests and benchmarks."""

from dataclasses import replace

import numpy as np

from likemind.catalogue.item import Item
from likemind.maths.profiles import Profiles, likes_of
from likemind.maths.ranking import top_lists
from likemind.methods.model.simulation import Life, simulate
from likemind.methods.model.starter import fit_starter
from likemind.methods.simulation import Trial

CLUB, NEW_TITLES, SEASON = 25, 100, 90


class SmallClub:
    """Titles are listed after the starter's. Nobody rates any of them but those that a trial names."""

    def __init__(self, own, public, items, lowest, seed):
        self._own, self._lowest, self._seed = own, lowest, seed
        self._random, self._starter = np.random.default_rng(seed), fit_starter(public, lowest)
        self._new = own.catalogue_size + self._random.permutation(NEW_TITLES)
        self._items = [*items, *(Item(f"new-{n}") for n in range(NEW_TITLES))]
        self._favourite = int(np.bincount(likes_of(public).items).argmax())

    def first_season(self):
        """7 love a new film, and 20 hate the starter's favourite."""
        loved, hated = self._new[0], self._favourite
        lovers, haters = (self._random.permutation(CLUB)[:count] for count in (7, 20))
        trial = self._live([*((m, loved, 5, 0) for m in lovers), *((m, hated, 1, 0) for m in haters)], 1)
        lists, others = self._lists(trial), np.setdiff1d(np.arange(CLUB), haters)
        stars = simulate(trial).predict(others, np.full(len(others), hated))
        return {
            "a new film that 7 loved is in most top 50s": self._reaches_most(lists, loved, lovers),
            "a favourite that 20 hated is in no top 20": hated not in lists[others, :20],
            "and is predicted under 3 stars": stars.mean() < 3,
            "a title that nobody rated is in some top 10": np.isin(lists[:, :10], self._new[1:]).any(),
        }

    def ten_seasons(self):
        """Two more members love each of ten films in each season."""
        films = {film: self._random.permutation(CLUB)[:20] for film in self._new[:10].tolist()}
        added = [(m, film, 5, SEASON * (k // 2)) for film in films for k, m in enumerate(films[film])]
        lists = self._lists(self._live(added, 10))
        reached = sum(self._reaches_most(lists, film, lovers) for film, lovers in films.items())
        return {
            "of ten films that 20 came to love, those in most top 50s": reached,
            "after ten seasons, an unrated title is in some top 10": np.isin(
                lists[:, :10], self._new[10:]
            ).any(),
        }

    def _live(self, added, seasons):
        """`added` has further ratings as (member, item, stars, day). They replace any of the same items."""
        own = self._own.where(~np.isin(self._own.items, [item for _, item, _, _ in added]))
        columns = own.owners, own.items, own.stars, np.zeros(len(own.items), int)
        owners, items, stars, days = map(np.append, columns, np.transpose(added), strict=True)
        profiles = Profiles.from_ratings(owners, items, stars, CLUB, len(self._items))
        days = Profiles.from_ratings(owners, items, days, CLUB, len(self._items)).stars.astype(int)
        trial = replace(Trial(profiles, (self._lowest, 5), seed=self._seed), items=self._items)
        return Life(trial, days, self._starter, len(self._items)).after(
            SEASON * seasons if seasons > 1 else 14
        )

    @staticmethod
    def _lists(trial):
        return top_lists(simulate(trial).scores(np.arange(CLUB)), 50, trial.train)

    @staticmethod
    def _reaches_most(lists, film, lovers):
        return (np.delete(lists, lovers, axis=0) == film).any(axis=1).mean() > 0.5
