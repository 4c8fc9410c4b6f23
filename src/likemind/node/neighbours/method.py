"""`neighbours` behind the interface of an opt-in method. Recommending loads none of its network code."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import asdict

from likemind.community import charter
from likemind.errors import NotReady
from likemind.maths.profiles import Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.neighbours.disclosure import disclosure
from likemind.methods.neighbours.settings import METHOD, Options, Settings, checked
from likemind.node.home import Consent
from likemind.node.methods import LiveMethod, Opinion
from likemind.node.neighbours.gathered import Gathered, Met

if TYPE_CHECKING:
    from likemind.community.state import State
    from likemind.node.neighbours.duties import Duties
    from likemind.roles.party import Party

_TIPS_OFFERED = 100
_INSTALL = (
    "neighbours needs IPv8; with Python 3.14, run `pip install '.[neighbours]'` in your clone of Likemind."
)


class Neighbours(LiveMethod):
    @classmethod
    def lacking(cls) -> str | None:
        return None if find_spec("ipv8") else _INSTALL

    @classmethod
    def settings(cls, given: charter.Settings) -> charter.Settings:
        return asdict(checked(Settings, given))

    @classmethod
    def options(cls, settings: charter.Settings, given: charter.Settings) -> charter.Settings:
        return asdict(checked(Options, given))

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        return disclosure(checked(Settings, consent.settings), checked(Options, consent.options))

    @cached_property
    def duties(self) -> Duties:
        if lacking := self.lacking():
            raise NotReady(lacking)
        from likemind.node.neighbours.duties import Duties

        return Duties(self.node)

    def organise(self, party: Party) -> None:
        self.duties.organise(party)

    def sync(self, party: Party, consent: Consent | None) -> None:
        if consent or (party.key in party.state.hashing.overlay_keys and not self.lacking()):
            self.duties.sync(party, consent)

    @contextmanager
    def serving(self) -> Iterator[None]:
        with ExitStack() as stack:
            if not self.lacking():  # otherwise each sync tells those who need it
                stack.enter_context(self.duties.standing(in_background=True))
                self.carry_on()
            yield

    def carry_on(self) -> list[str]:
        """What a sync does for this method, on the ledger as last seen: members need no host to meet."""
        with self.node.party() as party:
            if party.key in party.state.hashing.overlay_keys and not self.node.is_paused(METHOD):
                self.duties.sync(party, self.node.consent(METHOD))
        return party.notes

    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        gathered, settings = self._stored()
        if (scores := gathered.scores(profile, settings)) is None:
            raise NotReady(
                "No neighbours have been found yet; run `likemind sync`, and see `likemind status`."
            )
        # To an estimate, that no neighbour recommends an item is an answer too.
        return Opinion(scores if asked is not None else np.where(scores > 0, scores, -np.inf))

    def tips(self, profile: Profiles) -> list[int]:
        gathered, settings = self._stored()
        if (scores := gathered.scores(profile, settings)) is None:
            return []
        known = np.flatnonzero(self.node.model.rows[: len(scores)] >= 0)
        excluded = np.concatenate([known, profile.items])
        best: list[int] = top_items(np.where(scores > 0, scores, -np.inf), _TIPS_OFFERED, excluded).tolist()
        return best

    def met(self) -> list[Met]:
        gathered, settings = self._stored()
        return gathered.neighbours(self.node.library.profile(), settings)

    def status(self, state: State) -> list[str]:
        from likemind.community.keys import Signer
        from likemind.node.neighbours.reports import status
        from likemind.node.neighbours.sharing import Sharing

        organises = Signer(self.node.home.joined.secret).public == state.organiser
        sharing = Sharing(self.node, self.node.consent(METHOD))
        if lacking := self.lacking():
            return [lacking] if organises or sharing.consent or sharing.aliases.all() else []
        return status(sharing, state, organises)

    def disclosed(self) -> list[str]:
        from likemind.node.neighbours.reports import disclosed

        return disclosed(self.node)

    def _stored(self) -> tuple[Gathered, Settings]:
        membership = self.node.home.joined
        if (consent := membership.sharing.get(METHOD)) is None:
            raise NotReady("You have not turned neighbours on; run `likemind share neighbours`.")
        return Gathered(self.node.home.database, membership.community), checked(Settings, consent.settings)
