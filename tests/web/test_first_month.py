"""A club's first weeks under the default charter. Members only import, propose, sync and ask for picks."""

from collections import Counter

import numpy as np

from likemind import Node
from likemind.lab.demo.films import made_up_members
from likemind.methods.simulation import seeded

MEMBERS, JOINING_DAYS, DAYS = 40, 30, 44
DAYS_BETWEEN_VISITS = 6
TRUSTEES = (0, 1)
FROM_THE_STARTER, FROM_OUTSIDE = 12, 28

LOVED = [f"Loved Film {n} (2026)" for n in range(6)]
LOATHED = [f"Loathed Film {n} (2026)" for n in range(2)]
OBSCURE = [f"Obscure Film {n} (2025)" for n in range(400)]
UNRATED = [f"Unrated Film {n} (2026)" for n in range(60)]


def history(starter, random):
    """About half of the club has seen each loved or loathed film. The rest is a long tail."""
    stars = {film: random.choice([4.5, 5]) for film in LOVED if random.random() < 0.55}
    stars |= {film: 1 for film in LOATHED if random.random() < 0.55}
    for film in random.choice(OBSCURE, FROM_OUTSIDE - len(stars), replace=False):
        stars[str(film)] = random.integers(2, 6)
    for item in random.choice(len(starter.items), FROM_THE_STARTER, replace=False):
        stars[starter.items[item].label] = random.integers(2, 6)
    return stars


def live_through(club, seed):
    """Returns each member's ratings, and the last picks that they saw."""
    random = np.random.default_rng(seed)
    starter = made_up_members(400, random)
    histories = [history(starter, random) for _ in range(MEMBERS)]
    club.found(seats=False, starter=starter, catalogue=UNRATED[:30], min_batch=30)
    club.organiser.device.randomness = seeded(seed * 100 + 99)
    noise = [seeded(seed * 100 + member) for member in range(MEMBERS)]
    invite, picks = club.organiser.invite(MEMBERS), {}

    def visit(member, first):
        # Only one member's node exists at a time.
        with Node(club.folder / f"member-{member}", club.clock, noise[member]) as node:
            if first:
                node.join(club.organiser.invite(trustee=True) if member in TRUSTEES else invite)
                export = club.folder / f"{member}.csv"
                export.write_text(
                    "title,rating\n" + "".join(f'"{t}",{s}\n' for t, s in histories[member].items())
                )
                assert node.import_file(export).ratings == FROM_THE_STARTER + FROM_OUTSIDE
                node.propose()
            else:
                node.agree()
                assert node.sync().problems == []
            picks[member] = [pick.label for pick in node.recommend(10)]
        assert len(picks[member]) == 10
        assert not set(picks[member]) & set(histories[member])

    for day in range(DAYS):
        for member in range(MEMBERS):
            since = day - member * JOINING_DAYS // MEMBERS
            if since >= 0 and since % (2 if member in TRUSTEES else DAYS_BETWEEN_VISITS) == 0:
                visit(member, since == 0)
        club.clock.skip(days=1)
        club.organiser.admit()
        if day == 20:
            club.organiser.add_items(UNRATED[30:])
        club.organiser.sync()
    for member in range(MEMBERS):
        visit(member, False)
    return histories, picks


def test_what_the_club_loved_comes_to_be_recommended_and_what_nobody_rated_does_not(club):
    histories, picks = live_through(club, seed=1)

    assert club.organiser.status().rounds_in_model >= 1
    recommended = Counter(label for labels in picks.values() for label in labels)
    chances = sum(film not in history for film in LOVED for history in histories)
    assert recommended.keys() >= set(LOVED)
    assert sum(recommended[film] for film in LOVED) >= 0.8 * chances
    assert not recommended.keys() & {*UNRATED, *LOATHED}
