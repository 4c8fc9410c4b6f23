"""Everything that a simulated method may know. Held-out ratings are not in it, so none can reach training."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import msgspec
import numpy as np

from likemind.errors import BadInput
from likemind.items.item import Item
from likemind.maths.profiles import Profiles
from likemind.privacy.accounting import Privacy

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

    def with_settings(self, method: str, **changes: object) -> Self:
        """The same trial with more overrides. The private model is kept unless they are its own."""
        overrides = {**self.overrides, method: {**self.overrides.get(method, {}), **changes}}
        changed = replace(self, overrides=overrides)
        if method != "model":
            object.__setattr__(changed, "_built", self._built)
        return changed


def changed_settings[S: msgspec.Struct](method: str, settings: S, changes: Mapping[str, object]) -> S:
    """Values may be text, as they come from the command line."""
    known = msgspec.structs.asdict(settings)
    if unknown := sorted(changes.keys() - known.keys()):
        raise BadInput(f"{method} has no setting {unknown[0]!r}; choose from {', '.join(known)}.")
    try:
        return msgspec.convert({**known, **changes}, type(settings), strict=False) if changes else settings
    except msgspec.ValidationError as error:
        raise BadInput(f"A setting of {method} cannot be used ({error}); correct its value.") from error
