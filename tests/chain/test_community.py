"""Whole communities on Ethereum, on IPFS, and on both."""

from contextlib import ExitStack, closing

import pytest

from likemind.errors import NotReady
from likemind.lab.demo import demo
from tests.bucket_clubs import EXACT, SCALE, camp, converse
from tests.chain.clubs import ServedClub
from tests.extras import need_ipv8
from tests.servers import start_anvil

BUCKET_METHODS = ["bucket-average", "private-knn", "open-profiles"]


@pytest.mark.parametrize("where", ["on_chain", "on_ipfs"])
def test_a_round_runs_with_one_port_left_at_the_host(request, where):
    club = request.getfixturevalue(where).found(trustees=2, min_batch=2)
    member, _ = club.contributors(2)
    assert club.finish_round().phase == "released"
    member.sync()
    assert member.status().rounds_in_model == 1
    assert member.verify().faults == []


def test_without_the_organiser_members_read_contribute_and_use_buckets(tmp_path, anvil, swarm, monkeypatch):
    monkeypatch.setattr("likemind.device.replica.RECORDS_BETWEEN_SNAPSHOTS", 1)  # for `verify` to check
    plain = {"noisy_taste": False, "amount": 0, "ratings_wanted": 1, "candidates": 0}
    settings = [{"smallest": 3}, plain, {}]
    allow = {method: EXACT | own for method, own in zip(BUCKET_METHODS, settings, strict=True)}
    with closing(ServedClub(tmp_path, anvil, swarm)) as club, ExitStack() as stack:
        club.found(trustees=2, min_batch=3, scale=SCALE, allow=allow)
        members = [club.join(camp(0) | {f"f1{n}": 5}, share=BUCKET_METHODS) for n in range(3)]
        for member in members:
            member.sync(ready=True)
        club.settle()
        invite = club.organiser.invite()
        club.organiser.close()
        swarm[0].disconnect(swarm[1])
        stack.callback(swarm[0].connect, swarm[1])
        swarm[1]("repo/gc")

        newcomer = club.node()
        offer = newcomer.join(invite, ledger=anvil.url, ipfs=swarm[1].url, share=BUCKET_METHODS)
        assert "runs on Ethereum and IPFS. Anyone who can reach" in " ".join(offer.paragraphs())
        for item, stars in camp(0).items():
            newcomer.rate(item, stars)
        newcomer.sync(ready=True)
        with pytest.raises(NotReady):
            newcomer.estimate(["f10"], method="private-knn")
        assert converse([*members, newcomer]) == []

        rounds = [round for round in newcomer.rounds() if round.phase == "open"]
        assert [round.contributions for round in rounds] == [4, 4]  # the model's and the bucket's
        for method in ("private-knn", "open-profiles"):
            assert newcomer.recommend(3, method=method)[0].source == method
        assert club.node(newcomer.device.home.folder.name).verify(members[0].status().head).faults == []


def test_the_demo_runs_every_method_and_leaves_no_pins(swarm):
    need_ipv8()
    pins = swarm[0]("pin/ls", type="recursive")
    with start_anvil("--block-time", "0.05") as anvil:
        shown = demo(members=10, methods=[*BUCKET_METHODS, "neighbours"], ledger=anvil.url, ipfs=swarm[0].url)

    assert shown.picks["model"] and shown.privacy.contributions
    assert shown.privacy.disclosed["neighbours"]
    for method in BUCKET_METHODS:
        assert {pick.source for pick in shown.picks[method]} == {method}
    assert swarm[0]("pin/ls", type="recursive") == pins
