"""A community's life from founding to its first model, with a fault at every step."""

import multiprocessing
import signal
from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

from likemind import Node
from likemind.errors import LikemindError
from likemind.methods.model.planning import contribute
from likemind.methods.simulation import seeded
from likemind.secure_sum.budget import Budget
from likemind.secure_sum.masking import fetch_release
from likemind.secure_sum.noise import trustee_noise
from tests import faults
from tests.clubs import FOLD

SEEDS = {"organiser": 0, "trustee": 1, "member": 9}


def killed(places, *step):
    """Whether the step died, at a place that is now among `places`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["tests.faults", "likemind.member.sync", "likemind.catalogue.formats.exports"]
    )
    ours, theirs = context.Pipe()
    process = context.Process(target=faults.run_until_killed, args=(theirs, places, *step))
    process.start()
    theirs.close()
    with suppress(EOFError):
        places.update(ours.recv())
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def failed(watcher, places, *step):
    watcher.places, before = places, len(places)
    try:
        faults.run_step(watcher, *step)
    except LikemindError:
        if len(places) == before:
            raise
    return len(places) > before


@pytest.mark.parametrize("fault", ["killed", "full disk", "lost and repeated requests"])
def test_nothing_is_lost_repeated_or_refunded(club, tmp_path, monkeypatch, fault):
    watcher = faults.Faults(faults.fill_disk if fault == "full disk" else faults.lose)
    (watcher.watch_disk if fault == "full disk" else watcher.watch_network)(monkeypatch)
    attempt = killed if fault == "killed" else partial(failed, watcher)
    club.found(seats=False)
    club.organiser.device.randomness = seeded(SEEDS["organiser"])
    steady = club.join(trustee=True, node=club.node(randomness=seeded(2)))
    struck = []

    def stored(home):
        with Node.open(tmp_path / home) as node:
            ratings = {rated.id: rated.stars for rated in node.ratings()}
            return ratings, Budget(node.device.home.database, "model").charges()

    def persist(home, method, *arguments):
        """Repeat until it succeeds. Each failure leaves the old ratings or the new, and every charge."""
        places, states = set(), [stored(home)]
        while attempt(places, tmp_path / home, club.clock(), SEEDS[home], method, arguments):
            states.append(stored(home))
        ratings, charges = stored(home)
        assert all(found in (states[0][0], ratings) for found, _ in states)
        counts = [len(paid) for _, paid in states]
        assert counts == sorted(counts) and all(paid == charges[: len(paid)] for _, paid in states)
        struck.append(len(places))

    (tmp_path / "ratings.csv").write_text("item,rating\nf1,4\nf2,1\nf3,3\n")
    persist("trustee", "join", club.organiser.invite(trustee=True))
    persist("organiser", "sync")
    persist("trustee", "sync")
    steady.sync()
    persist("member", "join", club.organiser.invite())
    persist("member", "rate", "f0", 5)
    persist("member", "import_file", tmp_path / "ratings.csv")
    persist("member", "sync", True)
    members, round = [club.node("member"), *club.contributors(2)], club.round
    club.clock.skip(60)
    for _ in range(3):
        persist("organiser", "sync")
        steady.sync()
        persist("trustee", "sync")
    persist("member", "sync")

    assert sum(struck) >= (30 if "requests" in fault else 100)
    assert stored("member")[0] == {"f0": 5, "f1": 4, "f2": 1, "f3": 3}
    assert members[0].status().rounds_in_model == 1
    bodies = [FOLD.read(record.entry) for record in club.organiser.device.public.replica.records(0)]
    steps = Counter(
        (b.author, type(b.action)) for b in bodies if getattr(b.action, "round", None) == round.id
    )
    assert list(steps.values()) == [1] * (3 + 3 + 1 + 3 + 3)

    expected = sum(trustee_noise(round.layout, round.privacy, 3, seeded(seed)) for seed in range(3))
    for member in members:
        profile = member.device.library.profile()
        plain = contribute(profile, np.zeros(len(profile.items)), round.layout, round.privacy, 0.5)
        expected += plain.vector.view(np.int32)
    with club.organiser.device.session() as session:
        assert np.array_equal(fetch_release(session.state.rounds[round.id], session.blobs).total, expected)
