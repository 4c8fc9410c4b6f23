"""Can the host tell two members apart by when their requests arrive? `python -m benchmarks.timing [ROUNDS]`

The host grows the catalogue and opens a round before every sync, so that each one matches, encodes and pays.
It then sees when each request begins and when the connection closes. The control does without the slot.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from likemind import Item
from likemind.adapters.native import Native
from likemind.catalogue.formats import Mention
from likemind.cli.output import say, table
from likemind.lab.demo.stage import Unwatched
from likemind.organiser.curating import publish_items
from likemind.protocol.layout import Block, Layout
from likemind.protocol.rounds import AbandonRound, OpenRound
from likemind.protocol.state import MAIN_TOPIC
from tests.clubs import Club

MANY, UNLISTED, HEAD, SHUFFLES = 10_000, 1_000, 1_000, 2_000
FILMS = [Item(f"f{n}", f"Film {n}", 1900 + n % 120) for n in range(MANY)]
# Titles that are slow to compare, under the name of a film that the catalogue lacks.
COSTLY = tuple(f"Other{chr(97 + n)} " + "\ufdfa" * 380 + " (x)" for n in range(12))
NAMESAKES = [Item(f"pad{n}", "Secret Film", 1900, other_titles=COSTLY) for n in range(40)]


class Tap:
    def __init__(self, transport, moments):
        self._transport, self._moments = transport, moments

    def request(self, *arguments, **options):
        self._moments.append(time.perf_counter())
        return self._transport.request(*arguments, **options)

    def close(self):
        self._transport.close()
        self._moments.append(time.perf_counter())


def tapped(platform):
    class Tapped(platform):
        moments = ()

        def transport(self, *arguments):
            self.moments = []
            return Tap(super().transport(*arguments), self.moments)

    return Tapped()


def few():
    return [Mention(film, 4) for film in FILMS[:20]]


PAIRS = {
    "One title with 40 costly namesakes": (few(), [*few(), Mention(Item("s", "Secret Film", 2019), 5)]),
    f"{MANY + UNLISTED:,} ratings against none": (
        [],
        [Mention(film, 1 + n % 5) for n, film in enumerate(FILMS)]
        + [Mention(Item(f"u{n}", f"Unlisted {n}", 2020), 4) for n in range(UNLISTED)],
    ),
}


def open_another_round(club, number):
    with club.organiser.device.organising() as session:
        charter = session.state.charter
        publish_items(session, [Item(f"new{number}", f"New {number}")])
        session.post(AbandonRound(club.round.id))
        blocks = [Block("counts", 0.1), Block("sums", 0.3), Block("pairs", 0.6, tuple(range(HEAD)))]
        layout = Layout.scaled(blocks, 0.5, 2 * MANY, 100, charter.privacy, charter.seats)
        session.post(OpenRound(MAIN_TOPIC, layout, charter.privacy, charter.min_batch, club.state.trustees))
    club.settle()


def observe(libraries, platform, rounds):
    """For each round and member, the seconds from each request to the next, or to the close."""
    with tempfile.TemporaryDirectory() as folder, closing(Club(Path(folder))) as club:
        club.found(catalogue=FILMS, min_batch=30)
        with club.organiser.device.organising() as session:
            publish_items(session, NAMESAKES)
        members = [club.join(node=club.node(platform=tapped(platform))) for _ in libraries]
        for member, library in zip(members, libraries, strict=True):
            member.device.library.record(library, club.clock())
        gaps, random = [], np.random.default_rng()
        for number in range(rounds):
            open_another_round(club, number)
            for place in random.permutation(2):
                members[place].sync(ready=True)
            assert len(club.round.contributions) == 2
            gaps.append([np.diff(member.device.platform.moments) for member in members])
        return gaps


def aligned(gaps):
    """Whoever syncs second has one more entry to read, and so the last gaps are the comparable ones."""
    shortest = min(len(each) for pair in gaps for each in pair)
    return np.array([[each[-shortest:] for each in pair] for pair in gaps])


def best_guess(gaps):
    """The share of syncs that the best threshold on the best gap assigns rightly, chosen with hindsight."""
    seen = gaps.reshape(-1, gaps.shape[2])
    signs = np.tile([1, -1], len(gaps))[np.argsort(seen, axis=0)]
    return 0.5 + np.abs(np.cumsum(signs, axis=0)).max() / len(seen)


def judge(gaps):
    """Hindsight finds something even in noise. Chance is what it finds when the members are shuffled."""
    random = np.random.default_rng(0)
    chance = np.array(
        [
            best_guess(np.where(random.random((len(gaps), 1, 1)) < 0.5, gaps, gaps[:, ::-1]))
            for _ in range(SHUFFLES)
        ]
    )
    guess, longest = best_guess(gaps), np.median(gaps.max(axis=2), axis=0)
    odds = (chance >= guess).mean()
    return f"{longest[0]:.2f}, {longest[1]:.2f}", f"{guess:.0%}", f"{chance.mean():.0%}", f"{odds:.3f}"


def main(rounds=30):
    rows = [
        (name, way, *judge(aligned(observe(libraries, platform, rounds))))
        for name, libraries in PAIRS.items()
        for way, platform in (("Likemind", Native), ("control", Unwatched))
    ]
    say(*table(["The members differ by", "", "Longest gaps, s", "Best guess", "Chance", "p"], rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
