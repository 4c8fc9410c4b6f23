import csv

import numpy as np

from likemind.catalogue.item import Item
from likemind.lab.demo.films import FILMS, made_up_members
from likemind.maths.ranking import top_lists
from likemind.methods.model.simulation import Rounds, seeded_noise
from likemind.methods.simulation import seeded
from likemind.protocol.accounting import Privacy
from tests.planted import planted


def test_the_demo_runs_real_ratings_and_saves_every_members_list(terminal, tmp_path):
    profiles = planted(members=12, items=30, groups=2, ratings_each=8).profiles
    rows = [
        f"u{owner},i{item},{stars:g}"
        for owner, item, stars in zip(profiles.owners, profiles.items, profiles.stars, strict=True)
    ]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating", *rows]))
    shown = terminal.json(
        "unused", "demo", "--ratings", tmp_path / "ratings.csv", "--save", tmp_path / "lists"
    )

    assert (shown["made_up"], shown["members"], len(shown["picks"]["model"])) == (False, 12, 5)
    assert 0 < shown["privacy"]["epsilon_spent"] <= 4
    with (tmp_path / "lists" / "model.recommendations.csv").open() as file:
        listed = {(row["user"], row["item"]) for row in csv.DictReader(file)}
    assert {user for user, _ in listed} == {f"u{member}" for member in range(12)}
    assert not listed & {tuple(row.split(",")[:2]) for row in rows}
    assert not (tmp_path / "unused").exists()


def test_made_up_members_love_one_genre():
    dataset = made_up_members(50, np.random.default_rng(0))
    own = dataset.profiles.rows([0])
    assert {dataset.items[item].genres for item in own.items[own.stars == 5]} == {(next(iter(FILMS)),)}


def test_the_live_network_and_evaluate_give_the_same_lists_for_the_same_noise(club):
    profiles = planted(members=24, items=24, groups=2, ratings_each=14).profiles
    items, privacy = [Item(f"i{n}") for n in range(24)], Privacy(100.0)
    club.found(seats=False, catalogue=items, epsilon=privacy.epsilon, min_batch=24, take_seat=False)
    # The trustees draw from one stream, as the simulation does. Their order does not change the sum.
    stream = seeded(7)
    members = []
    for member in range(24):
        own = profiles.rows([member])
        members.append(
            club.join({f"i{item}": stars for item, stars in zip(own.items, own.stars.tolist(), strict=True)})
        )
    club.trustees = [club.join(trustee=True, node=club.node(randomness=stream)) for _ in range(3)]
    club.settle()
    while True:
        for member in members:
            member.agree()
            member.sync(ready=True)
        if not (round := club.finish_round()).layout.preliminary:
            break
    assert "pairs" in [block.kind for block in round.layout.blocks]

    simulated = Rounds(profiles, 0.5, privacy, 3, seeded_noise(privacy, 3, 7), items=items).update()
    expected = top_lists(simulated.scores(profiles), 8, profiles)
    for member, positions in zip(members, expected, strict=True):
        member.sync()
        assert [pick.id for pick in member.recommend(8)] == [f"i{item}" for item in positions]
