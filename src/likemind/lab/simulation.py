"""What a simulated method gives back: scores, stars, costs, and what it lets other people see."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from likemind.maths.profiles import Floats, Ints, Profiles

_CELLS_IN_A_BLOCK = 2**22


@dataclass(frozen=True)
class Records:
    """Items shown under aliases, one row for each alias. `owners` is the truth that attackers lack."""

    shown: Profiles
    owners: Ints


@dataclass(frozen=True)
class Hashing:
    """The hash bits that an observer can tie to one member or one alias."""

    bits: Callable[[Profiles], NDArray[np.bool_]]
    """Any profiles under the published functions: members by bits."""
    directions: Floats
    """Bits by items: how far liking an item pushes a profile towards each bit being set."""


@dataclass(frozen=True)
class Published:
    """What a method discloses beyond the community's noisy sum. The audit attacks each part that is set."""

    profiles: Callable[[Ints], Floats] | None = None
    """Members by items, in stars: the public vector that stands for each, noisy profile or bucket average."""
    records: Records | None = None
    hashing: Hashing | None = None
    ask: Callable[[Ints, Ints, int], Floats] | None = None
    """(members, items, asker): each member's answer in stars, or NaN. Limits and memory last across calls."""


class Simulation(ABC):
    """One method, trained on one trial. Members are rows of the trial's training ratings."""

    settings: object = None
    """The settings in force, for the report."""
    bytes_sent: float | None = None
    bytes_received: float | None = None
    """Means for one member, to take part once."""

    @abstractmethod
    def scores(self, members: Ints) -> Floats:
        """A new array of members by items: higher is better, minus infinity where there is nothing to say."""

    def order(self, members: Ints) -> Ints:
        """The places of `members` in the order that is quickest to score."""
        return np.arange(len(members))

    def predict(self, members: Ints, items: Ints) -> Floats | None:
        """Stars for each (member, item) pair, NaN where there is no answer. None if it only ranks."""
        return None

    def figures(self) -> Mapping[str, float]:
        """Measures that are particular to the method, such as its number of neighbours."""
        return {}

    def controls(self) -> Mapping[str, Simulation]:
        """Variants that show what one ingredient adds. Each is measured like the method itself."""
        return {}

    def published(self) -> Published:
        return Published()


def blocks(members: Ints, width: int) -> Iterator[Ints]:
    """`members` in runs short enough that a dense array with `width` columns stays small."""
    rows = max(1, _CELLS_IN_A_BLOCK // max(1, width))
    return (members[start : start + rows] for start in range(0, len(members), rows))
