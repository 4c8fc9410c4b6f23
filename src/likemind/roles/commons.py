"""What every member holds alike: the verified ledger, and the catalogue and model made from it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from likemind.community.charter import Charter
from likemind.database import Database
from likemind.items.catalogue import Catalogue
from likemind.methods.model.model import Model

if TYPE_CHECKING:
    from likemind.ledger.replica import Replica

SCHEMA = """
CREATE TABLE IF NOT EXISTS charter (only INTEGER PRIMARY KEY, charter BLOB);
CREATE TABLE IF NOT EXISTS starters (cid TEXT PRIMARY KEY, starter BLOB);
CREATE TABLE IF NOT EXISTS sums (round BLOB PRIMARY KEY, plausible INTEGER, total BLOB);
CREATE TABLE IF NOT EXISTS model (recipe TEXT PRIMARY KEY, model BLOB)
"""


class Commons:
    """Recommending needs only this object's own file, so the ledger is opened when first asked for."""

    def __init__(self, folder: Path, community: bytes) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder, self.community = folder, community
        self._file = folder / "commons.db"
        self.database = Database(self._file, if_damaged="delete it and run `likemind sync`")
        self.database.ensure(SCHEMA)
        self._inode = self._file.stat().st_ino
        self.catalogue = Catalogue(self.database)
        self._model: tuple[str | None, Model] = (None, Model.empty())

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
        from likemind.ledger.replica import Replica

        return Replica(self.folder / "ledger.db", self.community)

    @property
    def charter(self) -> Charter:
        stored = self.database.value("SELECT charter FROM charter")
        return msgspec.msgpack.decode(stored, type=Charter) if stored else self.replica.state.charter

    @property
    def recipe(self) -> str | None:
        """Names the starter, the rounds and the catalogue that the stored model was built from."""
        recipe: str | None = self.database.value("SELECT recipe FROM model")
        return recipe

    @property
    def model(self) -> Model:
        if self.recipe != self._model[0]:
            [(recipe, stored)] = self.database.rows("SELECT recipe, model FROM model")
            self._model = (recipe, Model.from_bytes(stored))
        return self._model[1]

    def is_plausible(self, round: bytes) -> bool | None:
        """None until this node has worked out the round's sum."""
        plausible = self.database.value("SELECT plausible FROM sums WHERE round = ?", round)
        return None if plausible is None else bool(plausible)

    def close(self) -> None:
        if "replica" in vars(self):
            self.replica.close()
        self.database.close()
