"""What members say when mates ask about items.

A member has one answer for an item, for life and for every asker, even after the rating changes. Asking
again therefore neither averages the noise away nor shows when a rating was made. "Not rated" is an answer
like any other, so whether a question is refused never depends on a rating.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from likemind.maths.profiles import Ints
from likemind.methods.private_knn.settings import Settings
from likemind.privacy.perturbation import Cells

SILENT = 255
"""In the place of a cell: nothing has been said."""


@dataclass(eq=False)
class Answerers:
    """The memory and the limits of some members, each a row. A node stores it before it sends an answer."""

    cells: Cells
    noisy: Cells
    said: Cells
    spoken: Ints
    """How many items each has spoken of, in any community."""
    settings: Settings
    answered: Counter[tuple[int, int]] = field(default_factory=Counter)
    """By member and asker."""

    def answer(self, members: Ints, askers: Ints, items: Ints) -> Cells:
        """Questions are taken in order. Those beyond a limit get `SILENT`."""
        pairs, pair_of = np.unique(members.astype(np.int64) << 32 | askers, return_inverse=True)
        keys = [divmod(pair, 1 << 32) for pair in pairs.tolist()]
        before = np.array([self.answered[key] for key in keys], np.int64)
        allowed = before[pair_of] + _turns(pair_of) < self.settings.answers_each
        self._decide(members[allowed], items[allowed])
        answers = np.where(allowed, self.said[members, items], SILENT).astype(np.uint8)
        given = np.bincount(pair_of[answers != SILENT], minlength=len(keys))
        self.answered.update(dict(zip(keys, given.tolist(), strict=True)))
        return answers

    def _decide(self, members: Ints, items: Ints) -> None:
        new = np.flatnonzero(self.said[members, items] == SILENT)
        _, firsts = np.unique(members[new] * self.said.shape[1] + items[new], return_index=True)
        new = new[np.sort(firsts)]
        turns = self.spoken[members[new]] + _turns(members[new])
        within = turns < self.settings.answers_in_all
        members, items, turns = members[new[within]], items[new[within]], turns[within]
        exact, noisy = self.cells[members, items], self.noisy[members, items]
        self.said[members, items] = np.where(turns < self.settings.exact_answers, exact, noisy)
        self.spoken += np.bincount(members, minlength=len(self.spoken))


def _turns(groups: Ints) -> Ints:
    """For each element, how many of its group came before it."""
    order = np.argsort(groups, kind="stable")
    turns = np.empty(len(groups), np.int64)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns
