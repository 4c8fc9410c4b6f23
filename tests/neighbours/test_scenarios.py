"""The first paper's five scenarios, between real nodes."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from likemind.errors import NotReady, Refused
from likemind.maths.profiles import Profiles
from likemind.methods.model.model import stored_model
from likemind.methods.neighbours import simulation as simulated
from likemind.methods.neighbours.cache import NeighbourCache
from likemind.methods.neighbours.entries import HashTables
from likemind.methods.neighbours.functions import buckets_of
from likemind.methods.neighbours.settings import NeighboursSettings
from likemind.methods.simulation import Trial
from likemind.methods.spaces import TasteSpace
from tests.clubs import eventually, raises_on_the_command_line
from tests.neighbours.village import TASTES, labels, loving, status_of, tips_heard

EXAMPLES = Path(__file__).parents[2] / "examples"
OURS, THEIRS = TASTES


def example(file, name):
    return runpy.run_path(str(EXAMPLES / file))[name]


def sync(*nodes):
    for node in nodes:
        assert node.sync().problems == []


def twins(village, **options):
    """Two members whom every function puts together, since the model knows nothing of recent films."""
    pair = village.join(loving(*OURS[:5]), loving(*OURS[:5], "r0", "r1"), **options)
    sync(*reversed(pair))
    return pair


def test_members_find_neighbours_and_get_their_tips(village):
    reader, twin = twins(village)

    assert len(reader.neighbours()) == 4
    assert tips_heard(reader) == labels([*OURS[:5], "r0", "r1"])
    picks = reader.recommend(2, method="neighbours")
    assert {(pick.id, pick.source, pick.score) for pick in picks} == {
        (id, "neighbours", 1) for id in ("r0", "r1")
    }
    assert not any(
        pick.because for pick in reader.recommend(30, method="neighbours") if pick.source != "model"
    )
    assert [pick.score for pick in reader.estimate(["r1", THEIRS[0]], method="neighbours")] == [1, 0]
    assert [pick.id for pick in reader.recommend(10) if pick.source == "neighbours"] == ["r0", "r1"]
    assert "Records published: 4 of 4. Aliases found: 4." in status_of(reader)
    with pytest.raises(NotReady, match="No neighbours have been found"):
        twin.recommend(method="neighbours")

    twin.unrate("r0")
    sync(twin, reader)
    assert tips_heard(reader) == labels([*OURS[:5], "r1"])

    twin.unshare("neighbours")
    sync(twin, reader)
    assert reader.neighbours() == []
    assert "Recent 0" in twin.privacy().disclosed["neighbours"][-1]
    with raises_on_the_command_line(NotReady, "likemind share neighbours"):
        twin.recommend(method="neighbours")


def test_live_scores_are_those_of_the_simulation_for_the_same_hash_functions(village_with, monkeypatch):
    settings = {"tables": 4, "bits": 2, "aliases": "one", "tips": 50, "similarity": "overlap"}
    village, random = village_with(**settings), np.random.default_rng(0)
    rated = [random.choice(40, 8, replace=False) for _ in range(6)]
    members = village.join(*(loving(*(f"f{item}" for item in items)) for items in rated))
    sync(*members, *members)

    functions = list(village.club.state.part(HashTables).functions.values())
    monkeypatch.setattr(simulated, "due_functions", lambda *_: functions)
    train = Profiles.from_ratings(np.repeat(range(6), 8), np.concatenate(rated), [5] * 48, 6, 46)
    simulation = simulated.NeighboursSimulation(
        Trial(train), NeighboursSettings(**settings), TasteSpace.of(stored_model(village.host.device.public))
    )
    expected = np.maximum(simulation.scores(np.arange(6)), 0)
    everything = [item.id for item in village.host.catalogue.get(range(46))]
    assert expected.any()
    for member, scores in zip(members, expected, strict=True):
        if member.neighbours():
            assert [pick.score for pick in member.estimate(everything, method="neighbours")] == pytest.approx(
                scores, abs=1e-6
            )
        else:
            assert not scores.any()


def test_a_member_whose_taste_changes_leaves_the_old_buckets(village):
    reader, mover = twins(village)
    for item in OURS[:5]:
        mover.unrate(item)
    for item in THEIRS[:5]:
        mover.rate(item, 5)
    sync(mover, reader)

    space, functions = (
        TasteSpace.of(stored_model(reader.device.public)),
        village.club.state.part(HashTables).functions.values(),
    )
    buckets = [
        [buckets_of(node.device.library.profile(), each, space)[0] for each in functions]
        for node in (reader, mover)
    ]
    assert len(reader.neighbours()) == np.equal(*buckets).sum()
    assert not tips_heard(reader) & labels(OURS)


def test_nodes_on_older_functions_still_find_those_that_have_refreshed(village):
    reader, twin = twins(village)
    with reader.device.session() as session:
        before = dict(session.state.part(HashTables).functions)
    with pytest.raises(Refused, match="Only the organiser"):
        reader.refresh_hash_functions()
    [successor] = village.host.refresh_hash_functions()
    assert village.club.state.part(HashTables).functions == before | {0: successor}

    sync(twin)
    NeighbourCache(reader.device.home.database, reader.device.home.joined.community).clear()
    village.club.stop_host()
    old_aliases = {neighbour.alias for neighbour in reader.find_neighbours()}
    assert len(old_aliases) == 4

    village.club.start_host()
    sync(reader)
    assert len(old_aliases & {neighbour.alias for neighbour in reader.neighbours()}) == 3
    assert tips_heard(reader) == labels([*OURS[:5], "r0", "r1"])


def test_the_new_list_travels_anonymously_when_it_is_long_or_old_enough(village):
    [keen], [shy] = village.join({}, proposals=True), village.join({})
    for node in (keen, shy):
        node.rate("Stalker (1979)" if node is keen else "Solaris (1972)", 5, new=True)
    sync(keen, shy, village.host)
    assert village.host.proposals() == []
    assert "Items to propose: 1." in status_of(keen)

    village.club.clock.skip(days=7)
    sync(keen, shy, village.host)
    assert [(each.item.label, each.by) for each in village.host.proposals()] == [("Stalker (1979)", None)]
    for n in range(10):
        keen.rate(f"Short {n} (2001)", 3, new=True)
    sync(keen, keen, village.host)
    assert len(village.host.admit()) == 11

    sync(keen)
    assert keen.status().new_list == 0
    assert keen.privacy().disclosed["neighbours"][-1].startswith("Items proposed, anonymously (11)")


def test_live_answers_come_from_the_extension_points_and_stop_at_the_limit(village_with):
    class Both(example("answer_estimates.py", "Guessing"), example("answer_requests.py", "NewestOnly")):
        pass

    village = village_with(tables=1, tips=0, answers=4)
    [asker] = village.join(loving(*OURS[:5]))
    [twin] = village.join(loving(*OURS[:5], "r0", "r1", "r2", "r3") | {"r5": 1}, kind=Both, live=True)
    sync(twin, asker)
    with pytest.raises(NotReady, match="No neighbour answers live"):
        asker.ask_neighbours()

    with twin.serve(every=0.2):
        eventually(lambda: asker.sync() and tips_heard(asker))
        assert tips_heard(asker) == labels(["r3", "r2"])
        assert [(each.id, each.stars) for each in asker.ask_neighbours().advice] == [("r2", 5), ("r3", 5)]

        guessed = twin.recommend(1, method="model")[0]
        assert guessed.stars >= 4
        answers = asker.ask_neighbours(["r5", guessed.id, "r0", "r3"])
        assert (answers.answered, [each.score for each in answers.advice]) == (1, [0, 1, 1, 1])
        assert [each.score for each in asker.ask_neighbours(["r1", "r0"]).advice] == [0, 1]

    assert tips_heard(asker) == labels(["r3", "r2", "r0", guessed.id])
    assert (
        twin.privacy()
        .disclosed["neighbours"][-1]
        .startswith("Likes given in live answers, under aliases (4)")
    )
    assert asker.privacy().disclosed["neighbours"][-1].startswith("Items asked about, anonymously (5)")


def test_a_member_can_start_relaying_while_the_ledger_is_out_of_reach(village_with):
    village = village_with(relays=0)
    [member] = village.join({})
    village.club.stop_host()
    with member.serve(every=60):
        eventually(lambda: "Only 0 of the 6 relays" in status_of(member))
