"""What every method does, whichever it is. The last one here is a newcomer's: a class and one listing."""

from contextlib import ExitStack

import numpy as np
import pytest
from msgspec import Struct, field

from likemind import Node
from likemind.device.home import Consent
from likemind.errors import BadInput, NotReady
from likemind.lab.baselines import BASELINES
from likemind.lab.demo import demo
from likemind.lab.measure import measure, random_split, simulate
from likemind.maths.profiles import likes_of
from likemind.methods import registry
from likemind.methods.contract import Method, Opinion
from likemind.methods.simulation import Simulation, Trial
from likemind.protocol.entries import Action, Extension
from likemind.protocol.state import Part
from likemind.protocol.wire import Count
from tests.extras import need_ipv8
from tests.planted import planted


class Favourites(Part):
    by_member: dict[bytes, list[int]] = field(default_factory=dict)

    def forget(self, member):
        self.by_member.pop(member, None)


class NameFavourites(Action, frozen=True):
    items: list[Count]

    def apply(self, state, act):
        state.part(Favourites).by_member[act.author] = self.items


class ShoutSettings(Struct, frozen=True):
    most: int = 20


class ShoutSimulation(Simulation):
    def __init__(self, train):
        self._counts = np.bincount(likes_of(train).items, minlength=train.catalogue_size).astype(float)

    def scores(self, members):
        return np.tile(self._counts, (len(members), 1))


class Shout(Method[ShoutSettings]):
    name = "shout"
    default = paper = ShoutSettings()

    @classmethod
    def disclosure(cls, consent):
        return f"Every member sees up to {cls.parse(consent.settings).most} of your likes."

    @classmethod
    def extension(cls):
        return Extension(Favourites, (NameFavourites,))

    def sync(self, session, consent):
        liked = likes_of(self.device.library.profile()).items.tolist()
        liked = liked[: self.parse(consent.settings).most] if consent else []
        if liked != session.state.part(Favourites).by_member.get(session.key, []):
            self.device.home.remember("shouted", True)
            session.queue(NameFavourites(liked), method=self.name if consent else None)

    def opinion(self, profile, asked=None):
        if not self.device.consent(self.name):
            raise NotReady("It is off.")
        named = self.device.public.replica.state.part(Favourites).by_member.values()
        return Opinion(
            np.bincount([i for each in named for i in each], minlength=profile.catalogue_size) * 1.0
        )

    def disclosed(self):
        return ["Your likes."] if self.device.home.recall("shouted", bool) else []

    @classmethod
    def simulate(cls, trial):
        return ShoutSimulation(trial.train)


@pytest.fixture(params=[*registry.METHODS, "shout"])
def method(request, monkeypatch):
    monkeypatch.setitem(registry.METHODS, "shout", registry.Listing(f"{__name__}:Shout"))
    if (found := registry.method_class(request.param)).lacking():
        need_ipv8()
    assert found.name == request.param
    return found


def test_settings_are_whole_and_checked(method):
    for preset in ("default", "paper"):
        whole = method.settings({"preset": preset})
        assert whole.keys() == set(method.default.__struct_fields__)
        assert method.settings(whole) == whole
        assert method.disclosure(Consent(whole, method.options({}))).endswith(".")
    for check in (method.settings, method.options):
        with pytest.raises(BadInput):
            check({"no_such": 1})
    with pytest.raises(BadInput, match="cannot be used"):
        method.settings({method.default.__struct_fields__[0]: "nonsense"})


def test_its_simulation_beats_chance_and_bears_a_member_without_ratings(method):
    profiles = planted(members=400, items=80).profiles
    split = random_split(profiles.where(profiles.owners > 0))
    trial = Trial(split.train)
    simulation = simulate(method.name, trial)
    scores = simulation.scores(np.arange(3))
    assert scores.shape == (3, 80) and not np.isnan(scores).any()
    assert measure(simulation, split).ndcg.low > measure(BASELINES["random"](trial), split).ndcg.high


def test_live_it_discloses_nothing_until_agreed_to(club, method):
    member = club.found(seats=False, allow=[method.name]).join({"f0": 5, "f1": 4})
    with ExitStack() as stack:
        stack.enter_context(member.device.sync_lock())
        session, live = stack.enter_context(member.device.session()), member.device.part(method)
        live.sync(session, None)
        assert not session.queued()
    assert not any("like" in line or "contribution" in line for line in live.disclosed())
    assert member.privacy().disclosed == {}


def test_live_it_gives_picks_and_records_what_left(method, monkeypatch):
    opinions, privacy = [], Node.privacy

    def look_first(node):
        live, profile = node.device.part(method), node.device.library.profile()
        opinions.append((live.opinion(profile), profile, live.disclosed()))
        return privacy(node)

    monkeypatch.setattr(Node, "privacy", look_first)
    shown = demo(members=12, methods=[method.name])
    [(opinion, profile, disclosed)] = opinions
    assert opinion.scores.shape == (profile.catalogue_size,) and not np.isnan(opinion.scores).any()
    assert disclosed and shown.took_part[method.name] == 12
    rated = {favourite.id for favourite in shown.favourites}
    assert len(shown.picks[method.name]) == 5 and not rated & {pick.id for pick in shown.picks[method.name]}
