"""Each member is a `likemind serve` of its own, and one is killed halfway."""

import subprocess
import time
from contextlib import ExitStack, suppress

import pytest

from likemind.errors import NotReady
from tests.bucket_clubs import EXACT, camp, found, post_of, stars
from tests.clubs import eventually

FAN = camp(0) | {"f12": 5}
SETTINGS = {
    "bucket-average": {"smallest": 3, "patience": 0, "clip": 2},
    "private-knn": {"amount": 0, "noisy_taste": False, "ratings_wanted": 1, "patience": 0},
    "open-profiles": {"amount": 0},
}


@pytest.mark.parametrize("method", SETTINGS)
def test_the_bucket_carries_on_without_a_member_who_goes_offline(club, terminal, method):
    summed = method == "bucket-average"
    found(club, method, seats=summed, **EXACT, **SETTINGS[method])
    club.organiser.amend(epsilon=100)
    for trustee in club.trustees:
        trustee.sync(), trustee.agree()
    ratings = {
        "leaver": camp(0) | {"f14": 5},
        "reader": camp(0),
        "fan": FAN,
        **({"other": FAN} if summed else {}),
    }
    homes = {name: club.join(own, node=club.node(name), share=[method]) for name, own in ratings.items()}

    def serve(name):
        homes[name].device.home.change(ready=True)
        command = terminal.command(name, "serve", "--every", 0.2, "--port", 0)
        process = processes.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        processes.callback(process.kill)
        return process

    def has_learnt(name):
        club.clock.now = time.time()
        club.organiser.sync(), [trustee.sync() for trustee in club.trustees]
        with suppress(NotReady):
            return stars(homes[name], method, "f12")[0] > 4

    with ExitStack() as processes:
        leaver = serve("leaver")
        serve("reader")
        eventually(lambda: post_of(homes["leaver"], method) and post_of(homes["reader"], method))
        leaver.kill()
        leaver.wait()
        for name in list(homes)[2:]:
            serve(name)
        eventually(lambda: has_learnt("reader"))
        [estimate] = terminal.json("reader", "estimate", "f12", "--method", method)
        assert estimate["stars"] > 4 and estimate["source"] == method

        serve("leaver")
        eventually(lambda: has_learnt("leaver"))
