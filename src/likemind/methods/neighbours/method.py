"""`neighbours` on a node. Recommending loads none of its network code."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from msgspec.structs import asdict

from likemind.device.home import Consent
from likemind.errors import NotReady, Step
from likemind.maths.profiles import Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.contract import Method, Opinion, Stage
from likemind.methods.model.model import stored_model
from likemind.methods.neighbours.cache import Met, NeighbourCache
from likemind.methods.neighbours.entries import HashTables
from likemind.methods.neighbours.settings import NAME, PAPER, NeighboursSettings, Options, disclosure
from likemind.protocol import charter
from likemind.protocol.charter import changed_settings

if TYPE_CHECKING:
    from likemind.device.session import LedgerSession
    from likemind.methods.neighbours.calls import NeighbourCalls
    from likemind.methods.neighbours.duties import Duties
    from likemind.methods.simulation import Simulation, Trial
    from likemind.protocol.entries import Extension
    from likemind.protocol.state import State

_TIPS_OFFERED = 100
_INSTALL = (
    "neighbours needs IPv8; with Python 3.14, run `pip install '.[neighbours]'` in your clone of Likemind."
)


class Neighbours(Method[NeighboursSettings]):
    name = NAME
    default, paper = NeighboursSettings(), PAPER
    # One process does every node's cryptography, so the demo has fewer and fuller tables.
    demo_settings: ClassVar[charter.Settings] = {"tables": 8, "tips": 8, "bits": 4}
    # Once the relays have gone, each sync of a member who has this on waits for them.
    in_plain_demo = last_in_demo = True

    @classmethod
    def lacking(cls) -> str | None:
        return None if find_spec("ipv8") else _INSTALL

    @classmethod
    def options(cls, given: charter.Settings) -> charter.Settings:
        return asdict(changed_settings(NAME, Options(), given))

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        return disclosure(cls.parse(consent.settings), changed_settings(NAME, Options(), consent.options))

    @classmethod
    def extension(cls) -> Extension:
        from likemind.methods.neighbours.entries import EXTENSION

        return EXTENSION

    @cached_property
    def calls(self) -> NeighbourCalls:
        from likemind.methods.neighbours.calls import NeighbourCalls

        return NeighbourCalls(self.device, lambda: self.duties, self.met)

    @cached_property
    def duties(self) -> Duties:
        if lacking := self.lacking():
            raise NotReady(lacking)
        from likemind.methods.neighbours.duties import Duties

        return Duties(self.device)

    def organise(self, session: LedgerSession) -> None:
        self.duties.organise(session)

    def sync(self, session: LedgerSession, consent: Consent | None) -> None:
        if consent or (session.key in session.state.part(HashTables).overlay_keys and not self.lacking()):
            self.duties.sync(session, consent)

    @contextmanager
    def serving(self) -> Iterator[None]:
        with ExitStack() as stack:
            if not self.lacking():  # otherwise each sync tells those who need it
                stack.enter_context(self.duties.standing(in_background=True))
                self.duties.carry_on()
            yield

    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        cache, settings = self._stored()
        if (scores := cache.scores(profile, settings)) is None:
            raise NotReady(t"No neighbours have been found yet; {Step('sync')}, and {Step('status')}.")
        # To an estimate, that no neighbour recommends an item is an answer too.
        return Opinion(scores if asked is not None else np.where(scores > 0, scores, -np.inf))

    def tips(self, profile: Profiles) -> list[int]:
        cache, settings = self._stored()
        if (scores := cache.scores(profile, settings)) is None:
            return []
        known = np.flatnonzero(stored_model(self.device.public).rows[: len(scores)] >= 0)
        excluded = np.concatenate([known, profile.items])
        best: list[int] = top_items(np.where(scores > 0, scores, -np.inf), _TIPS_OFFERED, excluded).tolist()
        return best

    def met(self) -> list[Met]:
        cache, settings = self._stored()
        return cache.neighbours(self.device.library.profile(), settings)

    def status(self, state: State) -> list[str]:
        from likemind.methods.neighbours.reports import status
        from likemind.methods.neighbours.sharing import Sharing

        organises = self.device.key == state.organiser
        sharing = Sharing(self.device, self.device.consent(NAME))
        if lacking := self.lacking():
            return [lacking] if organises or sharing.consent or sharing.aliases.all() else []
        return status(sharing, state, organises)

    def disclosed(self) -> list[str]:
        from likemind.methods.neighbours.reports import disclosed

        return disclosed(self.device)

    @classmethod
    def simulate(cls, trial: Trial) -> Simulation:
        from likemind.methods.neighbours.simulation import simulate

        return simulate(trial)

    @classmethod
    def perform(cls, stage: Stage) -> list[int]:
        from likemind.methods.neighbours.demo import relaying

        with relaying(stage, lambda node: node.device.part(cls).duties) as relays:
            return list(relays)

    def _stored(self) -> tuple[NeighbourCache, NeighboursSettings]:
        membership = self.device.home.joined
        if (consent := membership.sharing.get(NAME)) is None:
            raise NotReady(t"The method is off; {Step('share', NAME)}.")
        return NeighbourCache(self.device.home.database, membership.community), self.parse(consent.settings)
