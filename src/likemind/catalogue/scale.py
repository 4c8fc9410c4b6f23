"""Rating scales. Inside Likemind every rating is in stars, on a scale to 5."""

import math
from typing import Self

import msgspec
import numpy as np

from likemind.errors import BadInput
from likemind.maths.profiles import Floats

TOP_STARS = 5.0


class Scale(msgspec.Struct, frozen=True):
    """7 of 10 is 3.5 stars. A scale that starts below zero is stretched over 0 to 5 stars."""

    low: float = 0.5
    high: float = TOP_STARS

    def __post_init__(self) -> None:
        if not (self.low < self.high and math.isfinite(self.high - self.low)):
            raise _BadScale(f"{self} is not a scale; give the lowest rating first, such as 1:10.")

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}"

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            low, high = (float(end.replace(",", ".")) for end in text.split(":"))
        except ValueError:
            raise BadInput(f"'{text}' is not a scale; write it as LOW:HIGH, such as 1:10.") from None
        return cls(low, high)

    @property
    def lowest(self) -> float:
        """The bottom of the scale, in stars."""
        return self.to_stars(self.low)

    def to_stars(self, value: float) -> float:
        if not self.low <= value <= self.high:
            raise BadInput(
                f"The rating {value:g} is off the scale; give a number from {self.low:g} to {self.high:g}."
            )
        return float(self.stretch(np.float64(value)))

    def stretch[Values: (float, Floats)](self, values: Values) -> Values:
        """`to_stars` without its check, for whole arrays too."""
        if self.high == TOP_STARS and self.low >= 0:
            return values
        zero = min(self.low, 0.0)
        return (values - zero) * TOP_STARS / (self.high - zero)

    def from_stars[Values: (float, Floats)](self, stars: Values) -> Values:
        zero = min(self.low, 0.0)
        return stars * ((self.high - zero) / TOP_STARS) + zero


def plays_to_stars(plays: Floats) -> Floats:
    """Whatever was played is liked: 4 stars for one play, 5 for 10,000. No other row has a say."""
    return 4 + np.clip(np.log10(plays) / 4, 0, 1)


class _BadScale(BadInput, ValueError):
    """Also a ValueError, which msgspec reports as a malformed message when a peer sent the scale."""


DEFAULT_SCALE = Scale()
