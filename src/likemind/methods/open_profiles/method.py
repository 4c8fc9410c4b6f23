"""`open-profiles` on a node: publishing a noisy profile, and reading those of the bucket."""

from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from likemind.device.device import Device
from likemind.device.home import Consent
from likemind.methods.buckets.entries import Post
from likemind.methods.buckets.lasting_noise import LastingNoise, Outcome
from likemind.methods.buckets.method import CellMethod
from likemind.methods.buckets.perturbation import Cells, Perturbation, read_cells
from likemind.methods.buckets.place import Place, Wrapper
from likemind.methods.buckets.scoring import BucketEvidence, Reader
from likemind.methods.open_profiles import knn
from likemind.methods.open_profiles.knn import NAME, OpenProfilesSettings
from likemind.protocol.wire import cid_of, encode

if TYPE_CHECKING:
    from likemind.methods.buckets.place import Place
    from likemind.methods.simulation import Simulation, Trial


class OpenProfiles(CellMethod[OpenProfilesSettings]):
    name = "open-profiles"
    demo_steps = ("read their buckets",)
    default, paper = OpenProfilesSettings(), knn.PAPER

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        return (
            "Treat your ratings as public. Every member can read and keep your whole profile, under your "
            f"name, with {cls.noise_disclosure(consent)}. Anyone who knows some of your ratings can "
            "recognise it and guess most of the rest. An unchanged rating keeps its noise for ever, so "
            "publishing again shows which items you have rated since. "
            f"{cls.bucket_disclosure(cls.parse(consent.settings))}"
        )

    def take_part(self, place: Place, settings: OpenProfilesSettings, consent: Consent) -> None:

        noise = settings.perturbation(place.scorer.scale, self.device.home.joined.terms.privacy)
        if publish(place, noise, self.level(consent)):
            return
        profiles = collect(place)
        ratings = place.profile.items.tobytes(), place.profile.stars.tobytes()
        source = place.digest(place.board.function, [post for post, _ in profiles], ratings)
        if profiles and not self.is_stored(consent, source):
            self.store(consent, source, gather(place, profiles, noise, settings))

    def disclosed(self) -> list[str]:

        return super().disclosed() + profiles_disclosed(self.device)

    @classmethod
    def simulate(cls, trial: Trial) -> Simulation:
        from likemind.methods.open_profiles.simulation import simulate

        return simulate(trial)


Remembered = dict[str, dict[int, Outcome]]
"""By item name and true cell. A rating that is changed back gets its old noise back."""


class Publication(Struct, frozen=True):
    """`source` is a digest of the true cells and the noise."""

    source: bytes
    blob: bytes
    ratings: int
    versions: int


def publish(place: Place, perturbation: Perturbation, level: int) -> bool:
    """Returns whether a post was queued."""
    home, noise = place.device.home, LastingNoise(place, perturbation, level)
    source = sha256(encode([place.session.key, noise.terms, level, noise.cells.tobytes()])).digest()
    with home.database.transaction():
        last = home.recall(f"{NAME} publication", Publication) or Publication(b"", b"", 0, 0)
        if last.source != source:
            blob = _noisy(place, noise)
            last = Publication(source, blob, len(place.profile.items), last.versions + (blob != last.blob))
            home.remember(f"{NAME} publication", last)
        return place.post(Post(place.bucket, cid_of(last.blob), len(last.blob), level), [last.blob])


def collect(place: Place) -> list[tuple[Post, Cells]]:
    wrapper, posts, profiles = Wrapper(place.device, place.session, NAME), place.mates(), []
    wrapper.expect(post.blob for post in posts.values())
    for mate, post in posts.items():
        read = partial(read_cells, count=post.items, scale=place.scorer.scale)
        if (cells := wrapper.collect(mate, "profile", post.blob, post.items, read)) is not None:
            profiles.append((post, cells))
    wrapper.finish()
    return profiles


def gather(
    place: Place, profiles: list[tuple[Post, Cells]], noise: Perturbation, settings: OpenProfilesSettings
) -> BucketEvidence:
    """The last row stands for this member, whom nobody counts as their own neighbour."""
    scorer = place.scorer
    readers = {level: Reader(noise.raised(level), scorer) for level in {post.level for post, _ in profiles}}
    raters, residuals = np.zeros((2, len(profiles) + 1, scorer.items), np.float32)
    for row, (post, cells) in enumerate(profiles):
        covered = np.arange(min(len(cells), scorer.items))
        raters[row, covered], residuals[row, covered] = readers[post.level].read(cells[covered], covered)
    own_row = np.array([len(profiles)])
    return knn.gather(place.profile, own_row, raters, residuals, place.space, settings, scorer)


def profiles_disclosed(device: Device) -> list[str]:
    if (last := device.home.recall(f"{NAME} publication", Publication)) is None:
        return []
    return [
        f"Your whole profile with noise (versions: {last.versions}; ratings in the last: {last.ratings})."
    ]


def _noisy(place: Place, noise: LastingNoise) -> bytes:
    home, items, true = place.device.home, np.arange(noise.cells.size), noise.cells[0].tolist()
    remembered = home.recall(f"{NAME} noise", Remembered) or {}
    known = [remembered.setdefault(name, {}) for name in noise.names(items)]
    new = items[[true[item] not in known[item] for item in items.tolist()]]
    for item, cell in zip(new.tolist(), noise.first(new).tolist(), strict=True):
        known[item][true[item]] = Outcome(noise.terms, cell)
    home.remember(f"{NAME} noise", remembered)
    return noise.shown(items, [known[item][true[item]] for item in items.tolist()]).tobytes()
