"""A file's time span, replayed as the seasons of a community's life."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from likemind.catalogue.formats.datasets import Dataset
from likemind.errors import BadInput, Parameter
from likemind.lab.measure import Split
from likemind.limits import DAY
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods.model.simulation import Life
from likemind.methods.simulation import Trial
from likemind.secure_sum.scheduler import SEASON

_DAYS = SEASON // DAY


@dataclass(frozen=True, eq=False)
class Season:
    """The community at a season's end. Its catalogue is in the order in which the titles arrived."""

    trial: Trial
    split: Split
    items: Ints
    """For each position, the item's number in the data set."""
    members: Ints
    """Those who have arrived."""
    seconds: float
    """The CPU time of the season's rounds."""


class Calendar:
    """The day of each rating, once the span of the data set's times is cut into seasons."""

    def __init__(self, dataset: Dataset, tested: Dataset, seasons: int) -> None:
        if dataset.times is None or not np.isfinite(dataset.times).all():
            raise BadInput(
                t"Seasons need a time for every rating, and not all the same; "
                t"name that column with {Parameter('columns')}, or leave out {Parameter('seasons')}."
            )
        self._dataset, self._tested, self._seasons = dataset, tested, seasons
        self._first, self._span = dataset.times.min(), np.ptp(dataset.times)

    def replay(self, trial: Trial, split: Split) -> Iterator[Season]:
        """A held-out rating counts once it is made or, if it has no time, once its member and title exist."""
        train, test = split.train, split.test
        days, last = self._days(train, self._dataset), self._seasons * _DAYS - 1
        joined, listed = (
            _firsts(owners, days, size, last)
            for owners, size in ((train.owners, test.members), (train.items, test.catalogue_size))
        )
        held = self._days(test, self._tested)
        held = np.where(np.isnan(held), np.maximum(joined[test.owners], listed[test.items]), held)
        items = np.argsort(listed, kind="stable")
        (train, days), (test, held) = _renumbered(train, days, items), _renumbered(test, held, items)
        described = [trial.items[item] for item in items.tolist() if item < len(trial.items)]
        life = Life(replace(trial, train=train, items=described), days.astype(np.int64))
        for end in range(_DAYS, last + 2, _DAYS):
            started = time.process_time()
            now, judged = life.after(end), test.where(held < end)
            arrived = np.union1d(np.flatnonzero(joined < end), judged.owners)
            yield Season(now, Split(now.train, judged), items, arrived, time.process_time() - started)

    def _days(self, part: Profiles, whole: Dataset) -> Floats:
        """For each rating in `part`, which `whole` holds too. NaN where it has no time."""
        if whole.times is None:
            return np.full(len(part.items), np.nan)
        times, days = whole.times[whole.profiles.places_of(part)], self._seasons * _DAYS
        return np.asarray(np.floor((times - self._first) / self._span * days).clip(0, days - 1))


def _firsts(owners: Ints, days: Floats, size: int, last: int) -> Floats:
    """The day of each one's first rating. Those without any come at the very end."""
    firsts = np.full(size, last + 0.5)
    np.minimum.at(firsts, owners, days)
    return firsts


def _renumbered(profiles: Profiles, days: Floats, items: Ints) -> tuple[Profiles, Floats]:
    positions = np.argsort(items)[profiles.items].astype(np.int32)
    order = np.lexsort((positions, profiles.owners))
    return replace(profiles, items=positions[order], stars=profiles.stars[order]), days[order]
