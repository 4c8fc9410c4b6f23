"""What every member holds alike: the verified ledger, and the catalogue and model made from it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from likemind import schemas
from likemind.catalogue.catalogue import Catalogue
from likemind.database import Database
from likemind.protocol.charter import Charter

if TYPE_CHECKING:
    from likemind.device.replica import Replica
    from likemind.protocol.fold import Fold


class PublicState:
    """Recommending needs only this object's own file, so the ledger is opened when first asked for."""

    def __init__(self, folder: Path, community: bytes, fold: Callable[[], Fold]) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder, self.community, self._fold = folder, community, fold
        self._file = folder / "commons.db"
        self.database = Database(self._file, if_damaged="delete it and sync")
        self.database.ensure(schemas.PUBLIC_STATE)
        self._inode = self._file.stat().st_ino
        self.catalogue = Catalogue(self.database)

    @property
    def was_deleted(self) -> bool:
        """Another process may have left the community, and even joined it again."""
        try:
            return self._file.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    @cached_property
    def replica(self) -> Replica:
        return self.open_replica()

    def open_replica(self) -> Replica:
        from likemind.device.replica import Replica

        return Replica(self.folder / "ledger.db", self.community, self._fold())

    @property
    def charter(self) -> Charter:
        stored = self.database.value("SELECT charter FROM charter")
        return msgspec.msgpack.decode(stored, type=Charter) if stored else self.replica.state.charter

    def revision(self, method: str) -> int:
        return int(self.database.value("SELECT revision FROM revisions WHERE method = ?", method) or 0)

    @property
    def recipe(self) -> str | None:
        """Names the starter, the rounds and the catalogue that the stored model was built from."""
        recipe: str | None = self.database.value("SELECT recipe FROM model")
        return recipe

    def is_plausible(self, round: bytes) -> bool | None:
        """None until this node has worked out the round's sum."""
        plausible = self.database.value("SELECT plausible FROM sums WHERE round = ?", round)
        return None if plausible is None else bool(plausible)

    def close(self) -> None:
        if "replica" in vars(self):
            self.replica.close()
        self.database.close()
