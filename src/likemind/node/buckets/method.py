"""What the three bucket methods do alike on a node: hash, post, withdraw, and score from stored evidence.

`recommend` loads this file, so whatever needs the ledger is imported where it is used.
"""

from typing import TYPE_CHECKING, ClassVar

import msgspec
import numpy as np
from msgspec import Struct

from likemind.community.charter import Settings
from likemind.errors import BadInput, NotReady
from likemind.items.scale import TOP_STARS
from likemind.limits import buckets as limits
from likemind.maths.profiles import Ints, Profiles
from likemind.methods.buckets.scoring import Evidence, Scorer
from likemind.methods.buckets.settings import BucketSettings, CellSettings
from likemind.node.home import Consent
from likemind.node.methods import LiveMethod, Opinion

if TYPE_CHECKING:
    from likemind.community.buckets import Method
    from likemind.community.state import State
    from likemind.node.buckets.place import Place
    from likemind.roles.party import Party


class Gathered(Struct, frozen=True):
    """`source` is a digest of all that the evidence came from, which spares working it out again."""

    community: bytes
    settings: Settings
    source: bytes
    evidence: bytes


class BucketMethod[S: BucketSettings](LiveMethod):
    name: ClassVar[Method]
    default: S
    paper: S

    @classmethod
    def settings(cls, given: Settings) -> Settings:
        changes = dict(given)
        presets = {"default": cls.default, "paper": cls.paper}
        if (preset := presets.get(str(changes.pop("preset", "default")))) is None:
            raise BadInput(f"{cls.name} has no such preset; choose `default` or `paper`.")
        settings = cls.read({**msgspec.structs.asdict(preset), **changes})
        cls.check(settings)
        return msgspec.structs.asdict(settings)

    @classmethod
    def read(cls, settings: Settings) -> S:
        try:
            return msgspec.convert(settings, type(cls.default), strict=False)
        except msgspec.ValidationError as error:
            known = ", ".join(cls.default.__struct_fields__)
            raise BadInput(f"A setting of {cls.name} cannot be used ({error}); it has {known}.") from error

    @classmethod
    def check(cls, settings: S) -> None:
        """Refuse settings that a live community cannot run."""

    @classmethod
    def bucket_disclosure(cls, settings: S) -> str:
        source = "your tastes" if settings.space == "taste" else "your ratings"
        return (
            "Every member sees which bucket you are in, and when that changes. A bucket is a few bits "
            f"worked out from {source} without noise, and each new hash function tells a few more."
        )

    def organise(self, party: Party) -> None:
        from likemind.node.buckets.functions import issue_function

        issue_function(party, self.name, self.scorer(party.state.charter.methods[self.name]))

    def sync(self, party: Party, consent: Consent | None) -> None:
        from likemind.node.buckets.place import find_place, withdraw

        if consent is None:
            withdraw(self.node, party, self.name)
            return
        settings = self.read(consent.settings)
        self.check(settings)
        if place := find_place(self.node, party, self.name, self.scorer(consent.settings)):
            self.take_part(place, settings, consent)

    def take_part(self, place: Place, settings: S, consent: Consent) -> None:
        """Post if anything has changed, and otherwise gather."""
        raise NotImplementedError

    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        consent = self.node.consent(self.name)
        if consent is None:
            raise NotReady(f"{self.name} is off; turn it on with `likemind share {self.name}`.")
        if (gathered := self.gathered(consent)) is None:
            raise NotReady(
                f"{self.name} has heard nothing from your bucket yet; run `likemind sync --ready`, and see "
                "`likemind status` for what it awaits."
            )
        scorer = self.scorer(consent.settings)
        stored = np.frombuffer(gathered.evidence, "<f4").reshape(3, 1, -1)
        evidence = Evidence(*np.pad(stored, ((0, 0), (0, 0), (0, scorer.items - stored.shape[2]))))
        items = np.arange(scorer.items)
        stars = scorer.stars(profile, np.zeros_like(items), items, evidence.raters[0], evidence.residuals[0])
        return Opinion(scorer.scores(profile, evidence)[0], stars)

    def status(self, state: State) -> list[str]:
        from likemind.node.buckets.place import describe_place

        consent = self.node.consent(self.name)
        return describe_place(self.node, state, self.name, self.read(consent.settings)) if consent else []

    def disclosed(self) -> list[str]:
        from likemind.node.buckets.place import buckets_disclosed

        return buckets_disclosed(self.node, self.name)

    def scorer(self, settings: Settings) -> Scorer:
        scale = self.node.scale.lowest, TOP_STARS
        return Scorer(self.node.model, scale, self.read(settings), len(self.node.catalogue))

    def gathered(self, consent: Consent) -> Gathered | None:
        home = self.node.home
        gathered: Gathered | None = home.recall(f"{self.name} evidence", Gathered)
        if gathered and gathered.community == home.joined.community and gathered.settings == consent.settings:
            return gathered
        return None

    def is_gathered(self, consent: Consent, source: bytes) -> bool:
        gathered = self.gathered(consent)
        return gathered is not None and gathered.source == source

    def store(self, consent: Consent, source: bytes, evidence: Evidence) -> None:
        rows = np.array(np.broadcast_arrays(evidence.raters, evidence.residuals, evidence.mates), "<f4")
        gathered = Gathered(self.node.home.joined.community, consent.settings, source, rows.tobytes())
        self.node.home.remember(f"{self.name} evidence", gathered)


class CellMethod[C: CellSettings](BucketMethod[C]):
    """A method that shows single ratings through noise, which a member may make stronger."""

    @classmethod
    def check(cls, settings: C) -> None:
        if settings.noise == "substitution" and settings.amount is None:
            raise BadInput(f"Substitution cannot be sized to an ε; set `{cls.name}.amount`, such as 0.1.")

    @classmethod
    def options(cls, settings: Settings, given: Settings) -> Settings:
        level = str(given.get("level", 1))
        if given.keys() - {"level"} or level not in map(str, range(1, limits.NOISE_LEVEL + 1)):
            raise BadInput(
                f"{cls.name} has one option, how many times its noise is applied; use `--set level=N` "
                f"with a whole number from 1 to {limits.NOISE_LEVEL}."
            )
        return {"level": int(level)}

    @classmethod
    def level(cls, consent: Consent) -> int:
        return int(consent.options.get("level") or 1)

    @classmethod
    def noise_disclosure(cls, consent: Consent) -> str:
        settings, level = cls.read(consent.settings), cls.level(consent)
        noise = {
            "randomised-response": "randomised response",
            "gaussian": "Gaussian noise",
            "laplace": "Laplace noise",
            "substitution": "substitution of rare values",
        }[settings.noise]
        strength = (
            "sized to the community's ε for each item (at ε = 4, up to nine ratings in ten come out true)"
            if settings.amount is None
            else f"of strength {settings.amount:g}, which promises no ε and may hide almost nothing"
        )
        return f"{noise} {strength}" + (f", applied {level} times over at your wish" if level > 1 else "")
