"""The rounds that a live community runs, without the masks, which cancel exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from likemind.catalogue.item import Item
from likemind.limits import DAY
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods import DEFAULT_METHOD
from likemind.methods.model.building import build_model
from likemind.methods.model.model import Model
from likemind.methods.model.planning import ModelSettings, contribute, plan_round
from likemind.methods.simulation import Simulation, Trial, seeded
from likemind.protocol.accounting import Privacy
from likemind.protocol.charter import DEFAULT_MIN_BATCH
from likemind.protocol.layout import Layout
from likemind.secure_sum.encoding import Release
from likemind.secure_sum.noise import trustee_noise
from likemind.secure_sum.scheduler import Outset

Noise = Callable[[Layout], Ints]
"""All trustees' noise for a round, added up."""

_MEMBERS_AT_ONCE = 512
_NEVER = 2**62


def seeded_noise(privacy: Privacy, trustees: int, seed: int) -> Noise:
    randomness = seeded(seed)
    return lambda layout: np.add.reduce(
        [trustee_noise(layout, privacy, trustees, randomness) for _ in range(trustees)]
    )


@dataclass(eq=False)
class Rounds:
    """A community whose members are the rows of `profiles`, with its budgets, releases and model."""

    profiles: Profiles
    lowest: float
    privacy: Privacy
    trustees: int
    noise: Noise
    starter: bytes | None = None
    items: Sequence[Item] = ()
    releases: list[Release] = field(default_factory=list)
    spent: Floats = field(init=False)
    model: Model = field(init=False)

    def __post_init__(self) -> None:
        by_member = self.privacy.unit == "member"
        self.spent = np.zeros(self.profiles.members if by_member else len(self.profiles.items))
        self.build()

    def update(self, members: Ints | None = None) -> Model:
        """One round among `members`, or everyone, and the rounds that follow it at once."""
        members = np.arange(self.profiles.members) if members is None else members
        while self.run(members).layout.preliminary:
            pass
        return self.model

    def grow(self, profiles: Profiles) -> None:
        """Go on with more ratings, or a larger catalogue. The earlier ratings keep what they have spent."""
        if self.privacy.unit == "rating":
            spent = np.zeros(len(profiles.items))
            spent[profiles.places_of(self.profiles)] = self.spent
            self.spent = spent
        self.profiles = profiles

    def plan(self, members: int) -> Layout:
        return plan_round(self.model, self.profiles.catalogue_size, members, self.privacy, self.trustees)

    def run(self, members: Ints, layout: Layout | None = None) -> Release:
        """`layout` is the round's, if it was opened earlier."""
        layout, size = layout or self.plan(len(members)), self.profiles.catalogue_size
        total = self.noise(layout)
        for first in range(0, len(members), _MEMBERS_AT_ONCE):
            total = total + self._contribute(members[first : first + _MEMBERS_AT_ONCE], layout)
        self.releases.append(
            Release(layout, self.privacy, self.trustees, len(members), size, total.astype(np.int32))
        )
        self.build()
        return self.releases[-1]

    def _contribute(self, members: Ints, layout: Layout) -> Ints:
        rows, payers = self.profiles.rows(members), members
        if self.privacy.unit == "rating":
            payers = (self.profiles.starts[members] - rows.starts[:-1])[rows.owners] + np.arange(
                len(rows.items)
            )
        sent = contribute(rows, self.spent[payers], layout, self.privacy, self.lowest)
        self.spent[payers] += sent.costs
        return sent.vector

    def build(self) -> None:
        size = self.profiles.catalogue_size
        self.model = build_model(self.starter, self.releases, size, self.lowest, self.items[:size])


class Life:
    """A community that a host schedules, day by day. Every member is in touch, with their latest ratings.

    `days` has the day of each training rating. Members exist from their first, and titles from their first or
    that of a later position. The starter's are there from the beginning.
    """

    def __init__(self, trial: Trial, days: Ints, starter: bytes | None = None, listed: int = 0) -> None:
        self._trial, self._days, self._today = trial, days, 0
        never = int(days.max(initial=0)) + 1
        self._joined, sizes = np.full(trial.train.members, never), np.full(never, listed)
        np.minimum.at(self._joined, trial.train.owners, days)
        np.maximum.at(sizes, days, trial.train.items + 1)
        self._joined[self._joined == never], self._sizes = _NEVER, np.maximum.accumulate(sizes)
        self.rounds = _founded(replace(trial, train=self._ratings()), trial.random("model"), starter)
        self._open(0)

    def after(self, days: int) -> Trial:
        """Live on until so many days have passed. The trial has the ratings and the model of that evening."""
        for day in range(self._today, days):
            self._today = day
            members, now = np.flatnonzero(self._joined <= day), (day + 1) * DAY
            last_join = (int(self._joined[members].max(initial=0)) + 1) * DAY
            while len(members) >= self._outset.wanted(now, len(members), last_join):
                self.rounds.grow(self._ratings())
                self.rounds.run(members[: self._layout.largest_batch], self._layout)
                self._open(now)
        self.rounds.grow(ratings := self._ratings())
        if self.rounds.model.size != ratings.catalogue_size:
            self.rounds.build()
        trial = replace(self._trial, train=ratings, items=self._trial.items[: ratings.catalogue_size])
        trial.remember(_run_rounds, self.rounds)
        return trial

    def _ratings(self) -> Profiles:
        size = int(self._sizes.take(self._today, mode="clip"))
        return replace(self._trial.train.where(self._days <= self._today), catalogue_size=size)

    def _open(self, now: int) -> None:
        members = int(np.count_nonzero(self._joined <= self._today))
        self._layout = self.rounds.plan(max(members, DEFAULT_MIN_BATCH))
        sums = [(release.layout, release.members) for release in self.rounds.releases]
        self._outset = Outset.after(sums, 0, now, DEFAULT_MIN_BATCH)


class ModelSimulation(Simulation):
    def __init__(self, rounds: Rounds, settings: ModelSettings | None = None) -> None:
        self._rounds, self.settings = rounds, settings
        self.bytes_sent = sum(release.total.nbytes for release in rounds.releases)
        # A member checks each sum from the masked total and every trustee's share.
        self.bytes_received = self.bytes_sent * (1 + rounds.trustees) + len(rounds.starter or b"")

    def scores(self, members: Ints) -> Floats:
        return self._rounds.model.scores(self._rounds.profiles.rows(members))

    def predict(self, members: Ints, items: Ints) -> Floats:
        return self._rounds.model.stars(self._rounds.profiles, members, items)

    def figures(self) -> dict[str, float]:
        return {"rounds": len(self._rounds.releases), "dimensions": self._rounds.model.dimensions}


def private_rounds(trial: Trial) -> Rounds:
    return trial.once(_run_rounds)


def private_model(trial: Trial) -> Model:
    """The model that every method of a trial stands on."""
    return private_rounds(trial).model


def simulate(trial: Trial) -> Simulation:
    return ModelSimulation(private_rounds(trial), trial.settings(DEFAULT_METHOD, ModelSettings()))


def _founded(trial: Trial, random: np.random.Generator, starter: bytes | None = None) -> Rounds:
    noise = seeded_noise(trial.privacy, trial.trustees, int(random.integers(2**63)))
    return Rounds(trial.train, trial.scale[0], trial.privacy, trial.trustees, noise, starter, trial.items)


def _run_rounds(trial: Trial) -> Rounds:
    rounds = _founded(trial, random := trial.random("model"))
    arrivals = random.permutation(trial.train.members)
    for doublings_to_come in reversed(range(trial.settings(DEFAULT_METHOD, ModelSettings()).rounds)):
        rounds.update(arrivals[: max(1, len(arrivals) >> doublings_to_come)])
    return rounds
