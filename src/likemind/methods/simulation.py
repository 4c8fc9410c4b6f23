"""What a simulated method may know, which excludes held-out ratings, and what it gives back."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import msgspec
import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from likemind.catalogue.item import Item
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods import DEFAULT_METHOD
from likemind.protocol.accounting import Privacy
from likemind.protocol.charter import changed_settings
from likemind.secure_sum.noise import Randomness

Preset = Literal["default", "paper"]


@dataclass(frozen=True, eq=False)
class Trial:
    """One community's training ratings, and the terms under which methods run on them."""

    train: Profiles
    scale: tuple[float, float] = (1.0, 5.0)
    """The fewest and the most stars that a rating can have."""
    privacy: Privacy = field(default_factory=Privacy)
    seed: int = 0
    preset: Preset = "default"
    overrides: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """Changed settings, by method."""
    trustees: int = 3
    items: Sequence[Item] = ()
    """The public catalogue by position, if the items are described."""
    _built: dict[Callable[..., object], Any] = field(default_factory=dict, init=False, repr=False)

    def settings[S: msgspec.Struct](self, method: str, default: S, paper: S | None = None) -> S:
        """The preset's settings with the method's overrides applied."""
        preset = paper if paper is not None and self.preset == "paper" else default
        return changed_settings(method, preset, self.overrides.get(method, {}))

    def random(self, purpose: str) -> np.random.Generator:
        """A stream that depends on the seed and the purpose alone, whatever else the trial has drawn."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def once[T](self, build: Callable[[Self], T]) -> T:
        """`build(self)`, remembered, so that all methods stand on one private model as they do live."""
        if build not in self._built:
            self._built[build] = build(self)
        result: T = self._built[build]
        return result

    def remember[T](self, build: Callable[[Self], T], result: T) -> None:
        """Let `once(build)` give what was built elsewhere, such as a model with a history."""
        self._built[build] = result

    def with_settings(self, method: str, **changes: object) -> Self:
        """The same trial with more overrides. The private model is kept unless they are its own."""
        overrides = {**self.overrides, method: {**self.overrides.get(method, {}), **changes}}
        changed = replace(self, overrides=overrides)
        if method != DEFAULT_METHOD:
            object.__setattr__(changed, "_built", self._built)
        return changed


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


def seeded(seed: int) -> Randomness:
    """Repeatable bytes, for evaluation and tests only."""
    stream = Cipher(algorithms.AES((seed % 2**128).to_bytes(16)), modes.CTR(bytes(16))).encryptor()
    return lambda count: stream.update(bytes(count))


class Waiting(Simulation):
    """A method that cannot start on these ratings. As on a live node, it has nothing to say."""

    def __init__(self, trial: Trial, reason: str) -> None:
        self._catalogue_size, self.reason = trial.train.catalogue_size, reason

    def scores(self, members: Ints) -> Floats:
        return np.full((len(members), self._catalogue_size), -np.inf, np.float32)
