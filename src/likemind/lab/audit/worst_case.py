"""A lower bound on ε, from telling two worlds apart that differ in one rating.

The attacker chose the member's ratings, knows everyone else's, sees every round of the rating's life, and
holds one trustee seat. The vectors come from the real encoder, or from whole nodes, and the noise from the
real sampler; the test takes nothing from the accounting that it checks.
"""

import math
import tempfile
import time
from contextlib import ExitStack
from itertools import combinations, starmap
from pathlib import Path

import numpy as np

from likemind import limits
from likemind.adapters.server import listen_on
from likemind.catalogue.formats import Mention
from likemind.catalogue.item import Item, make_item
from likemind.lab.audit.results import GUESSES, Bound, bound_from
from likemind.lab.demo.stage import Unwatched
from likemind.maths.profiles import LIKED, Floats, Ints, Profiles
from likemind.methods.model.model import Model
from likemind.methods.model.planning import contribute, plan_round
from likemind.methods.model.simulation import private_rounds
from likemind.methods.simulation import Trial, seeded
from likemind.node import Node
from likemind.organiser.gateway import hosting
from likemind.protocol.charter import DEFAULT_MIN_BATCH
from likemind.protocol.crypto import WORD, add_streams
from likemind.protocol.invites import join_address
from likemind.protocol.layout import Layout
from likemind.protocol.state import MAIN_TOPIC, Round
from likemind.secure_sum.contributor import RENEWAL
from likemind.secure_sum.masking import seed_context, unmask
from likemind.secure_sum.noise import trustee_noise

_LATER_ROUNDS = 3
_OTHER_RATINGS = (0, 12)
# The attacker reads the cells that hold this much of the difference. The rest would only cost noise to draw.
_SHARE_READ = 0.98

# As a service's export gives them, with ids that show them to be different works.
_LISTED, _UNLISTED, *_KNOWN = (
    make_item(title=title, year=2020, kind="film", ids=[f"letterboxd:{title}"])
    for title in ("Listed", "Secret", "Ash", "Birch", "Cedar", "Elm")
)
_WORLDS = {
    "absent": [],
    "loved": [Mention(_LISTED, 5)],
    "hated": [Mention(_LISTED, 1)],
    "unlisted": [Mention(_UNLISTED, 5)],
}
_COMPARED = {
    "loved or absent": ("loved", "absent"),
    "loved or hated": ("loved", "hated"),
    "crafted catalogue": ("unlisted", "absent"),
}
_NAMESAKES = 39


def lower_bounds(trial: Trial, noise_shares: list[float]) -> list[Bound]:
    layouts = [release.layout for release in private_rounds(trial).releases]
    layouts += layouts[-1:] * _LATER_ROUNDS
    differences = max(_candidates(trial, layouts), key=lambda each: _signal(each, layouts))
    return _guess(trial, differences, layouts, noise_shares)


def node_bounds(trial: Trial, noise_share: float) -> dict[str, Bound]:
    """The same through whole nodes. Empty if no community could have these terms."""
    privacy = trial.privacy
    if not limits.SMALLEST_EPSILON <= privacy.epsilon <= limits.LARGEST_EPSILON:
        return {}
    with tempfile.TemporaryDirectory(prefix="likemind-audit-") as folder, ExitStack() as stack:
        layouts, sent = _Club(trial, Path(folder), stack).live()
    bounds = {}
    for name, (one, other) in _COMPARED.items():
        [bounds[name]] = _guess(trial, _differences(sent[one], sent[other]), layouts, [noise_share])
    return bounds


def _guess(
    trial: Trial, differences: list[Ints], layouts: list[Layout], noise_shares: list[float]
) -> list[Bound]:
    least = _smallest_read(np.concatenate(_unscaled(differences, layouts)) ** 2)
    randomness = seeded(int(trial.random("worst case").integers(2**63)))
    signal, noise = 0.0, np.zeros((2, GUESSES))
    for layout, difference in zip(layouts, _unscaled(differences, layouts), strict=True):
        read = difference[difference**2 >= least]
        needed = noise.size * len(read)
        # Every cell of a round gets its noise alike, so one round's vector serves many guesses.
        for _ in range(trial.trustees - 1 if needed else 0):
            vectors = math.ceil(needed / layout.length)
            draws = [trustee_noise(layout, trial.privacy, trial.trustees, randomness) for _ in range(vectors)]
            noise += np.concatenate(draws)[:needed].reshape(2, GUESSES, -1) @ read / layout.scale
        signal += float(read @ read)
    return [bound_from(share, signal, share * noise, trial.privacy) for share in noise_shares]


def _candidates(trial: Trial, layouts: list[Layout]) -> list[list[Ints]]:
    """How two worlds differ in each round: in one rating of an item that is in every block, or in all."""
    size, (lowest, highest) = trial.train.catalogue_size, trial.scale
    items = np.array(layouts[-1].head or range(size))
    candidates: list[list[Ints]] = []
    for others in _OTHER_RATINGS:
        rated, spare = items[: others + 1], items[others + 1 : 2 * others + 2]
        likes = [highest] * (len(rated) - 1)
        worlds = [Profiles.single(rated, [stars, *likes], size) for stars in (lowest, LIKED, highest)]
        worlds.append(Profiles.single(rated[1:], likes, size))
        if trial.privacy.unit == "member":
            worlds.append(Profiles.single(spare, [highest] * len(spare), size))
        candidates += starmap(_differences, combinations([lifetime(trial, w, layouts) for w in worlds], 2))
    return candidates


def _differences(one: list[Ints], other: list[Ints]) -> list[Ints]:
    return [(a - b).astype(np.int32) for a, b in zip(one, other, strict=True)]


def lifetime(trial: Trial, member: Profiles, layouts: list[Layout]) -> list[Ints]:
    """What the real encoder sends for one member in each of these rounds."""
    spent = np.zeros(1 if trial.privacy.unit == "member" else len(member.items))
    vectors: list[Ints] = []
    for layout in layouts:
        sent = contribute(member, spent, layout, trial.privacy, trial.scale[0])
        spent = spent + sent.costs
        vectors.append(sent.vector)
    return vectors


def club_layout(trial: Trial) -> Layout:
    """The first round of a club of the least size."""
    size = trial.train.catalogue_size
    return plan_round(Model.empty(), size, DEFAULT_MIN_BATCH, trial.privacy, trial.trustees)


def _unscaled(differences: list[Ints], layouts: list[Layout]) -> list[Floats]:
    return [cells[cells != 0] / layout.scale for cells, layout in zip(differences, layouts, strict=True)]


def _signal(differences: list[Ints], layouts: list[Layout]) -> float:
    return sum(float(cells @ cells) for cells in _unscaled(differences, layouts))


def _smallest_read(squares: Floats) -> float:
    ordered = np.sort(squares)[::-1]
    enough = np.searchsorted(np.cumsum(ordered), _SHARE_READ * ordered.sum())
    return float(ordered[enough]) if len(ordered) else math.inf


class _Club:
    """A host on loopback, its trustees, and a member's home for each world."""

    def __init__(self, trial: Trial, folder: Path, stack: ExitStack) -> None:
        def node(name: str) -> Node:
            return stack.enter_context(Node(folder / name, lambda: self._now, platform=Unwatched()))

        self._now, privacy = time.time(), trial.privacy
        self._organiser, listener = node("organiser"), stack.enter_context(listen_on("127.0.0.1:0"))
        self._organiser.create(
            "Audit",
            listen=join_address(*listener.getsockname()),
            catalogue=[_LISTED],
            epsilon=privacy.epsilon,
            delta=privacy.delta,
            unit=privacy.unit,
            trustees=trial.trustees,
            min_batch=len(_WORLDS),
        )
        stack.enter_context(hosting(self._organiser.device, listener))
        self._trustees = [self._organiser, *(node(f"trustee-{seat}") for seat in range(1, trial.trustees))]
        for trustee in self._trustees[1:]:
            trustee.join(self._organiser.invite(trustee=True))
        self._members = {world: node(world) for world in _WORLDS}
        known = [Mention(item, 5) for item in _KNOWN if privacy.unit == "rating"]
        for world, member in self._members.items():
            member.join(self._organiser.invite())
            member.device.library.record([*known, *_WORLDS[world]], self._now)
        self._settle()

    def live(self) -> tuple[list[Layout], dict[str, list[Ints]]]:
        """The layout of each round, and what it summed from each world."""
        layouts: list[Layout] = []
        sent: dict[str, list[Ints]] = {world: [] for world in _WORLDS}
        for number in range(1 + _LATER_ROUNDS):
            # The catalogue changes between a contribution and its renewal.
            for bait in ([], _bait(number)):
                self._organiser.add_items(bait)
                self._now += RENEWAL
                for member in self._members.values():
                    member.sync(ready=True)
            with self._organiser.device.session() as session:
                round = session.state.live_round(MAIN_TOPIC)
            assert round, "the host opens a round when the last is released"
            layouts.append(round.layout)
            for world, member in self._members.items():
                sent[world].append(self._unmasked(round, member))
            self._organiser.close_round()
            self._settle()
        return layouts, sent

    def _settle(self) -> None:
        while any(report.done or report.new_entries for report in [node.sync() for node in self._trustees]):
            pass

    def _unmasked(self, round: Round, member: Node) -> Ints:
        """The vector that reached the host, opened with every trustee's key."""
        with member.device.session() as session:
            key, contribution = session.key, round.contributions[session.key]
            blob = session.blobs.get(contribution.blob, round.layout.length * WORD.itemsize)
        seeds, context = [], seed_context(round, key, contribution.blob)
        for trustee in self._trustees:
            with trustee.device.session() as session:
                secret = session.database.value("SELECT secret FROM round_keys WHERE round = ?", round.id)
                sealed = contribution.seeds[round.trustees.index(session.key)]
                seeds.append(session.crypto.unseal(sealed, secret, context))
        masks = add_streams(session.crypto, np.zeros(round.layout.length, WORD), seeds)
        return unmask(blob, [masks.tobytes()], len(masks))


def _bait(number: int) -> list[Item]:
    """An entry that fits both a known film and the secret one, and namesakes that hide the earlier entries.

    A node that let two works contend for an entry would leak the secret in each round, and never charge it.
    """
    creator = f"z{'yxwvutsr'[number]}"
    both = Item(f"bait-{number}", _KNOWN[number].title, creator=creator, other_titles=(_UNLISTED.title,))
    namesakes = (
        Item(f"namesake-{number}-{n}", _UNLISTED.title, 1900, creator=creator) for n in range(_NAMESAKES)
    )
    return [both, *namesakes]
