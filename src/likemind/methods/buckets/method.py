"""What the three bucket methods do alike on a node: hash, post, withdraw, and score from stored evidence.

`recommend` loads this file, so whatever needs the ledger is imported where it is used.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from msgspec import Struct

from likemind.catalogue.scale import TOP_STARS
from likemind.device.home import Consent
from likemind.errors import BadInput, NotReady, Step
from likemind.maths.profiles import Ints, Profiles
from likemind.methods.buckets.scoring import BucketEvidence, BucketScorer
from likemind.methods.buckets.settings import HIGHEST_NOISE_LEVEL, BucketSettings, CellSettings
from likemind.methods.contract import Method, Opinion, Stage
from likemind.methods.model.model import stored_model
from likemind.methods.spaces import hash_ratings_if_tasteless
from likemind.protocol.charter import Settings

if TYPE_CHECKING:
    from likemind.device.session import LedgerSession
    from likemind.methods.buckets.entries import BucketMethodName
    from likemind.methods.buckets.place import Place
    from likemind.protocol.entries import Extension
    from likemind.protocol.state import State


class StoredEvidence(Struct, frozen=True):
    """`source` is a digest of all that the evidence came from, which spares working it out again."""

    community: bytes
    settings: Settings
    source: bytes
    evidence: bytes


class BucketMethod[S: BucketSettings](Method[S]):
    name: ClassVar[BucketMethodName]
    demo_settings: ClassVar[Settings] = {"bucket_size": 50}

    @classmethod
    def bucket_disclosure(cls, settings: S) -> str:
        source = "your tastes" if settings.space == "taste" else "your ratings"
        return (
            "Every member sees which bucket you are in, and when that changes. A bucket is a few bits "
            f"worked out from {source} without noise, and each new hash function tells a few more."
        )

    @classmethod
    def extension(cls) -> Extension:
        from likemind.methods.buckets.entries import EXTENSION

        return EXTENSION

    @classmethod
    def perform(cls, stage: Stage) -> list[int]:
        hash_ratings_if_tasteless(stage, cls.name)
        return super().perform(stage)

    def organise(self, session: LedgerSession) -> None:
        from likemind.methods.buckets.place import issue_function

        issue_function(session, self.name, self.scorer(session.state.charter.methods[self.name]))

    def sync(self, session: LedgerSession, consent: Consent | None) -> None:
        from likemind.methods.buckets.place import find_place, withdraw

        if consent is None:
            withdraw(self.device, session, self.name)
            return
        settings = self.parse(consent.settings)
        self.check(settings)
        if place := find_place(self.device, session, self.name, self.scorer(consent.settings)):
            self.take_part(place, settings, consent)

    @abstractmethod
    def take_part(self, place: Place, settings: S, consent: Consent) -> None:
        """Post if anything has changed, and otherwise gather."""

    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        consent = self.device.consent(self.name)
        if consent is None:
            raise NotReady(t"{self.name} is off; {Step('share', self.name)}.")
        if (stored := self.stored(consent)) is None:
            raise NotReady(
                t"{self.name} has heard nothing from your bucket yet; {Step('ready')}, and "
                t"{Step('status')} for what it awaits."
            )
        scorer = self.scorer(consent.settings)
        rows = np.frombuffer(stored.evidence, "<f4").reshape(3, 1, -1)
        evidence = BucketEvidence(*np.pad(rows, ((0, 0), (0, 0), (0, scorer.items - rows.shape[2]))))
        items = np.arange(scorer.items)
        stars = scorer.stars(profile, np.zeros_like(items), items, evidence.raters[0], evidence.residuals[0])
        return Opinion(scorer.scores(profile, evidence)[0], stars)

    def status(self, state: State) -> list[str]:
        from likemind.methods.buckets.place import describe_place

        consent = self.device.consent(self.name)
        return describe_place(self.device, state, self.name, self.parse(consent.settings)) if consent else []

    def disclosed(self) -> list[str]:
        from likemind.methods.buckets.place import buckets_disclosed

        return buckets_disclosed(self.device, self.name)

    def scorer(self, settings: Settings) -> BucketScorer:
        scale = self.device.scale.lowest, TOP_STARS
        return BucketScorer(
            stored_model(self.device.public), scale, self.parse(settings), len(self.device.catalogue)
        )

    def stored(self, consent: Consent) -> StoredEvidence | None:
        home = self.device.home
        stored: StoredEvidence | None = home.recall(f"{self.name} evidence", StoredEvidence)
        if stored and stored.community == home.joined.community and stored.settings == consent.settings:
            return stored
        return None

    def is_stored(self, consent: Consent, source: bytes) -> bool:
        stored = self.stored(consent)
        return stored is not None and stored.source == source

    def store(self, consent: Consent, source: bytes, evidence: BucketEvidence) -> None:
        rows = np.array(np.broadcast_arrays(evidence.raters, evidence.residuals, evidence.mates), "<f4")
        stored = StoredEvidence(self.device.home.joined.community, consent.settings, source, rows.tobytes())
        self.device.home.remember(f"{self.name} evidence", stored)


class CellMethod[C: CellSettings](BucketMethod[C]):
    """A method that shows single ratings through noise, which a member may make stronger."""

    @classmethod
    def check(cls, settings: C) -> None:
        if settings.noise == "substitution" and settings.amount is None:
            raise BadInput(f"Substitution cannot be sized to an ε; set `{cls.name}.amount`, such as 0.1.")

    @classmethod
    def options(cls, given: Settings) -> Settings:
        level = str(given.get("level", 1))
        if given.keys() - {"level"} or level not in map(str, range(1, HIGHEST_NOISE_LEVEL + 1)):
            raise BadInput(
                f"{cls.name} has one option, how many times its noise is applied; set `level` to "
                f"a whole number from 1 to {HIGHEST_NOISE_LEVEL}."
            )
        return {"level": int(level)}

    @classmethod
    def level(cls, consent: Consent) -> int:
        return int(consent.options.get("level") or 1)

    @classmethod
    def noise_disclosure(cls, consent: Consent) -> str:
        settings, level = cls.parse(consent.settings), cls.level(consent)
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
