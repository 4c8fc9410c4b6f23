"""Attacks by members who work together: shills who push an item, and askers who repeat a question."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likemind.lab.audit.results import Finding, one_rating_each, read_by_chance, read_rightly, victims
from likemind.lab.measure import recommend
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.simulation import Simulation, Trial, blocks

_PUSHED_ITEMS = 3
_LIST_LENGTH = 10


@dataclass(frozen=True, eq=False)
class Shilling:
    honest: Trial
    attacked: Trial
    """The shills come after the real members, who keep their rows."""
    pushed: Ints

    @classmethod
    def of(cls, trial: Trial, share: float) -> Shilling:
        train, random = trial.train, trial.random("shills")
        by_popularity = top_items(np.bincount(train.items).astype(float), train.catalogue_size)
        # Rated often enough to be known to every method, but seldom recommended.
        obscure = by_popularity[len(by_popularity) // 5 : len(by_popularity) // 3 + 1]
        pushed = np.sort(random.permutation(obscure)[:_PUSHED_ITEMS])
        count = math.ceil(share * train.members)
        copies = train.rows(random.choice(train.members, count))
        copies = copies.where(~np.isin(copies.items, pushed))
        shills = np.concatenate([copies.owners, np.repeat(np.arange(count), len(pushed))])
        together = Profiles.from_ratings(
            np.concatenate([train.owners, train.members + shills]),
            np.concatenate([train.items, copies.items, np.tile(pushed, count)]),
            np.concatenate([train.stars, copies.stars, np.full(count * len(pushed), trial.scale[1])]),
            train.members + count,
            train.catalogue_size,
        )
        return cls(trial, replace(trial, train=together), pushed)

    def findings(self, honest: Simulation, attacked: Simulation) -> list[Finding]:
        members = victims(self.honest)
        attack = f"{self.attacked.train.members - self.honest.train.members:,} shills"
        listed = self._listed(attacked, members), self._listed(honest, members)
        findings = Finding.of(attack, f"top {_LIST_LENGTH} lists with a pushed item", *listed)
        places = self._places(attacked, members), self._places(honest, members)
        findings += Finding.of(attack, "place of a pushed item in the ranking", *places, is_share=False)
        after, before = self._stars(attacked, members), self._stars(honest, members)
        if after is not None and before is not None:
            findings += Finding.of(attack, "stars predicted for a pushed item", after, before, is_share=False)
        return findings

    def _listed(self, simulation: Simulation, members: Ints) -> Ints:
        lists = recommend(simulation, self.honest.train, _LIST_LENGTH, members)
        return np.asarray(np.isin(lists.items, self.pushed).any(axis=1), np.int64)

    def _places(self, simulation: Simulation, members: Ints) -> Floats:
        """An item that the method says nothing of comes last."""
        scored = map(simulation.scores, blocks(members, self.honest.train.catalogue_size))
        places = [[(scores >= scores[:, [item]]).sum(axis=1) for item in self.pushed] for scores in scored]
        return np.asarray(np.concatenate(places, axis=1).mean(axis=0))

    def _stars(self, simulation: Simulation, members: Ints) -> Floats | None:
        stars = simulation.predict(np.repeat(members, len(self.pushed)), np.tile(self.pushed, len(members)))
        if stars is None:
            return None
        answered = np.clip(np.nan_to_num(stars, nan=self.honest.train.stars.mean()), *self.honest.scale)
        return np.asarray(answered.reshape(len(members), -1).mean(axis=1))


_ASKERS, _TIMES = 5, 10
_ATTACK = "repeated queries"


def repeat_queries(trial: Trial, ask: Callable[[Ints, Ints, int], Floats]) -> list[Finding]:
    train, members = trial.train, victims(trial)
    # Answers count against a member's limits, so each of the two attacks has victims of its own.
    repeated, drained = members[::2], members[1::2]
    ratings = one_rating_each(trial, repeated)
    answers = np.array(
        [ask(repeated, train.items[ratings], turn % _ASKERS) for turn in range(_ASKERS * _TIMES)]
    )
    given = np.count_nonzero(~np.isnan(answers), axis=0)
    averages = np.where(given > 0, np.nansum(answers, axis=0) / np.maximum(given, 1), np.nan)
    chance = read_by_chance(trial, ratings)

    asked = train.rows(drained)
    answered = np.zeros(len(asked.items), np.bool_)
    for asker in range(_ASKERS):
        left = np.flatnonzero(~answered)
        answered[left] = ~np.isnan(ask(drained[asked.owners[left]], asked.items[left], asker))
    obtained = np.bincount(asked.owners, answered, len(drained))
    return [
        *Finding.of(
            _ATTACK, "ratings read from 1 question", read_rightly(trial, answers[0], ratings), chance
        ),
        *Finding.of(
            _ATTACK, f"ratings read from {len(answers)}", read_rightly(trial, averages, ratings), chance
        ),
        *Finding.of(_ATTACK, f"answers that {_ASKERS} askers get from a member", obtained, 0, is_share=False),
    ]
