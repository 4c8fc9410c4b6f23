"""The rounds that a live community runs, without the masks, which cancel exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from likemind.catalogue.item import Item
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods import DEFAULT_METHOD
from likemind.methods.model.building import build_model
from likemind.methods.model.model import Model
from likemind.methods.model.planning import ModelSettings, contribute, plan_round
from likemind.methods.simulation import Simulation, Trial, seeded
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Layout
from likemind.secure_sum.encoding import Release
from likemind.secure_sum.noise import trustee_noise

Noise = Callable[[Layout], Ints]
"""All trustees' noise for a round, added up."""

_MEMBERS_AT_ONCE = 512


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
        self._build()

    def update(self, members: Ints | None = None) -> Model:
        """One round among `members`, or everyone, and the rounds that follow it at once."""
        members = np.arange(self.profiles.members) if members is None else members
        while self.run(members).layout.preliminary:
            pass
        return self.model

    def run(self, members: Ints) -> Release:
        size, privacy = self.profiles.catalogue_size, self.privacy
        layout = plan_round(self.model, size, len(members), privacy, self.trustees)
        total = self.noise(layout)
        for first in range(0, len(members), _MEMBERS_AT_ONCE):
            total = total + self._contribute(members[first : first + _MEMBERS_AT_ONCE], layout)
        self.releases.append(
            Release(layout, privacy, self.trustees, len(members), size, total.astype(np.int32))
        )
        self._build()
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

    def _build(self) -> None:
        self.model = build_model(
            self.starter, self.releases, self.profiles.catalogue_size, self.lowest, self.items
        )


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


def _run_rounds(trial: Trial) -> Rounds:
    privacy, random = trial.privacy, trial.random("model")
    noise = seeded_noise(privacy, trial.trustees, int(random.integers(2**63)))
    rounds = Rounds(trial.train, trial.scale[0], privacy, trial.trustees, noise, items=trial.items)
    arrivals = random.permutation(trial.train.members)
    for doublings_to_come in reversed(range(trial.settings(DEFAULT_METHOD, ModelSettings()).rounds)):
        rounds.update(arrivals[: max(1, len(arrivals) >> doublings_to_come)])
    return rounds
