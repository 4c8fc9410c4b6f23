"""Askers who work together put the same question many times, and then every question once."""

from collections.abc import Callable

import numpy as np

from likemind.lab.audit.finding import Finding, one_rating_each, read_by_chance, read_rightly, victims
from likemind.lab.trial import Trial
from likemind.maths.profiles import Floats, Ints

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
