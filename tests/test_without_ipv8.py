"""A plain install has no IPv8. Only `neighbours` minds, and it says in one line what to install."""

import sys
from importlib.metadata import requires

import pytest
from click.testing import CliRunner

from likemind.cli import app
from likemind.errors import NotReady
from likemind.lab.demo import demo
from likemind.methods.registry import method_class, method_on

CURE = "pip install '.[neighbours]'"


@pytest.fixture(autouse=True)
def no_ipv8(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipv8", None)


@pytest.fixture
def sharer(club, monkeypatch):
    """A member who turned `neighbours` on, in a community that allowed it, before IPv8 went."""
    member = club.found(seats=False).join()
    with monkeypatch.context() as earlier:
        for module in ("methods.registry", "member.consent"):
            earlier.setattr(f"likemind.{module}.runnable", method_class)
        club.organiser.amend(allow=["neighbours"])
        member.share("neighbours")
    return member


def refused(action, *arguments, **options):
    with pytest.raises(NotReady) as caught:
        action(*arguments, **options)
    [line] = str(caught.value).splitlines()
    assert CURE in line


def test_only_an_extra_asks_for_ipv8():
    asked = [line for line in requires("likemind") if "ipv8" in line]
    assert asked and all("extra ==" in line for line in asked)


def test_it_cannot_be_allowed_and_nothing_changes(club):
    other = club.node()
    refused(other.create, "Club", allow=["neighbours"])
    assert other.status().community is None
    refused(club.found(seats=False).organiser.amend, allow=["neighbours"])
    assert not club.state.charter.methods


def test_a_newcomer_cannot_turn_it_on_but_is_otherwise_untroubled(club, sharer):
    newcomer, invite = club.node(), club.organiser.invite()
    refused(newcomer.join, invite, share=["neighbours"])
    newcomer.join(invite)
    refused(newcomer.share, "neighbours")
    with method_on(newcomer.device, "neighbours").serving():
        assert newcomer.sync().problems == []
    assert newcomer.status().methods["neighbours"] == newcomer.privacy().sharing == []


def test_whoever_has_it_on_is_told_and_can_turn_it_off(club, sharer):
    for node in (club.organiser, sharer):
        with method_on(node.device, "neighbours").serving():
            [problem] = node.sync().problems
        [line] = node.status().methods["neighbours"]
        assert CURE in problem and CURE in line
    refused(club.organiser.refresh_hash_functions)
    sharer.unshare("neighbours")
    assert sharer.sync().problems == []
    assert sharer.privacy().disclosed["neighbours"]


def test_the_demo_says_what_it_left_out():
    shown = CliRunner().invoke(app, ["demo", "--members", "5"], catch_exceptions=False).stdout
    assert "picks by model" in shown and "picks by neighbours" not in shown
    assert shown.splitlines()[-1].startswith("Left out: neighbours") and CURE in shown
    refused(demo, methods=["neighbours"])
