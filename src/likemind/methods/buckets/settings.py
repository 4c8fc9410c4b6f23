"""The limits and settings that the bucket methods have in common. Each method adds its own."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from likemind.limits import DAY
from likemind.methods.buckets.perturbation import NoiseKind, Perturbation
from likemind.methods.spaces import SpaceName
from likemind.protocol.accounting import Privacy

MOST_BUCKETS = 4_096
MOST_FUNCTIONS = 200  # for each method, in a community's life: each makes members disclose a few more bits
MOST_PLANE_CELLS = 2**24  # bits times dimensions
MOST_MATES = 1_000  # a larger bucket is cut into circles, whose members compare only with each other
HIGHEST_NOISE_LEVEL = 10
MOST_ANSWERS = 100_000  # the highest that a charter may set either limit of private-knn
MOST_WANTED_ITEMS = 1_000  # a member's latest estimates, which it asks its mates about
MESSAGE_BYTES = 512  # for each mate, before its questions and answers
QUESTION_BYTES = 12


Rule = Literal["bits", "java-lsh"]
StarRange = tuple[float, float]
Positive = Annotated[int, Meta(ge=1, le=10**6)]
Seconds = Annotated[int, Meta(ge=0, le=365 * DAY)]
Amount = Annotated[float, Meta(ge=0, le=1000)]


class BucketSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    space: SpaceName = "taste"
    imputation: Literal["middle", "member-mean", "item-mean", "none"] = "middle"
    """What stands in for a missing rating when ratings are hashed. Item means come from the model."""
    family: Literal["super-bit", "independent"] = "super-bit"
    rule: Rule = "bits"
    """How a member's bits give a bucket. Under `bits` the count is rounded to a power of two."""
    buckets: Annotated[int, Meta(ge=1, le=MOST_BUCKETS)] | None = None
    """By default, as many as give each about `bucket_size` members."""
    bucket_size: Positive = 50
    smallest: Annotated[int, Meta(ge=2, le=10_000)] = 2
    """The members of a smaller bucket move to the nearest one that is large enough."""
    baseline: Literal["model", "none"] = "model"
    """What the bucket's ratings are added to."""
    shrinkage: Amount = 10.0
    """How many bucket mates' ratings the model's predicted stars are worth."""
    pull: Amount = 0.0
    """How far the bucket moves the model's list."""


class CellSettings(BucketSettings, frozen=True, kw_only=True):
    """For the methods that show single ratings."""

    noise: NoiseKind = "randomised-response"
    amount: Amount | None = None
    """The strength of the noise. By default it is sized to the charter's ε."""
    fills_unrated: bool = True
    """Whether Gaussian or Laplace noise of a set `amount` also covers the items that are not rated."""
    neighbours: Positive = 20

    def perturbation(self, scale: StarRange, privacy: Privacy) -> Perturbation:
        if self.amount is None:
            return Perturbation.sized(self.noise, scale, privacy.epsilon, privacy.delta)
        return Perturbation(self.noise, self.amount, scale, self.fills_unrated)


AS_PUBLISHED = {"space": "ratings", "rule": "java-lsh", "buckets": 300, "baseline": "none"}
