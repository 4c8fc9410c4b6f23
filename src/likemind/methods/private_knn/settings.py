"""What a charter can choose for `private-knn`."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from likemind.limits import buckets as limits
from likemind.limits.units import DAY
from likemind.methods.buckets.settings import AS_PUBLISHED, Amount, CellSettings, Positive, Seconds

NAME = "private-knn"

Answers = Annotated[int, Meta(ge=0, le=limits.ANSWERS)]


class Settings(CellSettings, frozen=True, kw_only=True):
    noise: Literal["randomised-response", "gaussian", "laplace"] = "randomised-response"
    neighbours: Positive = 20
    pull: Amount = 0.1
    noisy_taste: bool = True
    """Whether similarities come from a noised vector. An asker who cheats can read that vector whole."""
    ratings_wanted: Positive = 10
    """Mates are asked about an item, nearest first, until this many have rated it."""
    candidates: Answers = 10
    """How many of the baseline's best items a member asks about, for its list."""
    answers_each: Answers = 25
    answers_in_all: Answers = 100
    exact_answers: Answers = 0
    """How many items a member speaks of before it starts to add noise."""
    patience: Seconds = DAY
    """How long a question waits for one mate before the next is asked as well."""


# The paper calls for limits and for noise after n answers, and gives no numbers.
PAPER = msgspec.convert(
    {
        **AS_PUBLISHED,
        "noisy_taste": False,
        "neighbours": limits.MATES,
        "ratings_wanted": 1,
        "candidates": 200,
        "answers_each": 1_000,
        "answers_in_all": 5_000,
        "exact_answers": 100,
        "noise": "gaussian",
        "amount": 0.25,
        "fills_unrated": False,
    },
    Settings,
)
