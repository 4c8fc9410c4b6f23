"""What every part of a node stands on: its home, its community's commons, and the way online."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from likemind.database import Database
from likemind.items.catalogue import Catalogue
from likemind.items.scale import Scale
from likemind.methods.model.model import Model
from likemind.node.home import Consent, Home, Membership
from likemind.node.library import Library
from likemind.node.methods import LiveMethod, method_class
from likemind.roles.commons import Commons

if TYPE_CHECKING:
    from likemind.roles.party import Party


class NodeBase:
    def __init__(
        self,
        folder: Path,
        clock: Callable[[], float] = time.time,
        randomness: Callable[[int], bytes] = os.urandom,
        commons: Commons | None = None,
    ) -> None:
        """`randomness` feeds a trustee's noise, and only tests pass their own. Nodes that one thread
        drives may borrow one verified `commons`."""
        self.home = Home(folder)
        self.clock, self.randomness = clock, randomness
        self._borrowed = commons
        self._own: Commons | None = None
        self._library: tuple[Catalogue, Library] | None = None
        self._methods: dict[str, LiveMethod] = {}
        self._opening_lock, self._ledger_lock = threading.Lock(), threading.RLock()

    @classmethod
    def open(cls, home: str | os.PathLike[str], clock: Callable[[], float] = time.time) -> Self:
        """The node that lives in this folder, which is made if it does not exist."""
        return cls(Path(home).expanduser(), clock)

    def close(self) -> None:
        self._close_commons()
        self.home.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def commons(self) -> Commons | None:
        membership = self.home.membership
        return self.commons_of(membership.community) if membership else None

    @property
    def catalogue(self) -> Catalogue:
        return commons.catalogue if (commons := self.commons) else self._no_catalogue

    @property
    def model(self) -> Model:
        return commons.model if (commons := self.commons) else Model.empty()

    @property
    def scale(self) -> Scale:
        return commons.charter.scale if (commons := self.commons) else Scale()

    @property
    def kind(self) -> str | None:
        return commons.charter.kind if (commons := self.commons) else None

    @property
    def library(self) -> Library:
        """The member's own ratings, matched to the catalogue as it is now."""
        return self._library_in(self.commons)

    def method(self, name: str) -> LiveMethod:
        if name not in self._methods:
            self._methods[name] = method_class(name)(self)
        return self._methods[name]

    def consent(self, name: str) -> Consent | None:
        """The member's consent to a method, if it holds for the terms and settings as they are now."""
        membership = self.home.membership
        if membership is None or membership.leaving or membership.unagreed or name not in membership.sharing:
            return None
        consent = membership.sharing[name]
        allowed = self.commons_of(membership.community).charter.methods
        return consent if consent.settings == allowed.get(name) else None

    def is_paused(self, name: str) -> bool:
        """Whether a method that the member turned on waits for them to agree again."""
        return name in self.home.joined.sharing and self.consent(name) is None

    def commons_of(self, community: bytes) -> Commons:
        if self._borrowed and self._borrowed.community == community:
            return self._borrowed
        with self._opening_lock:
            if self._own is None or self._own.community != community or self._own.was_deleted:
                self._close_commons()
                self._own = Commons(self.home.commons_folder(community), community)
            return self._own

    @contextmanager
    def party(self, membership: Membership | None = None) -> Iterator[Party]:
        """This node's access to the ledger and the blobs. Nothing is sent until it is used."""
        from likemind.community.keys import Signer
        from likemind.node.backends import connect
        from likemind.roles.party import Party

        membership = membership or self.home.joined
        commons = self.commons_of(membership.community)
        with self._ledger_lock, connect(membership, commons, self.clock) as (ledger, blobs):
            yield Party(Signer(membership.secret), self.home.database, commons, ledger, blobs, self.clock)

    def _library_in(self, commons: Commons | None) -> Library:
        catalogue = commons.catalogue if commons else self._no_catalogue
        if self._library is None or self._library[0] is not catalogue:
            self._library = catalogue, Library(self.home.database, catalogue)
        library = self._library[1]
        library.rematch(commons.community if commons else None)
        return library

    @cached_property
    def _no_catalogue(self) -> Catalogue:
        return Catalogue(Database(None))

    def _close_commons(self) -> None:
        if self._own:
            self._own.close()
            self._own = None
