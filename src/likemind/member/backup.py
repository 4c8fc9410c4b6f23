"""What goes into a backup, and how a home is made from one."""

import os
import re
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from likemind import limits
from likemind.catalogue.formats.files import as_path
from likemind.database import Database
from likemind.device import recovery
from likemind.device.device import Calls, Device
from likemind.device.home import Servers
from likemind.device.replica import EmbeddedLedger, Gap, Replica
from likemind.errors import BadInput, LikemindError, Parameter, StorageFailed
from likemind.member.backup_file import BackupReader, Damaged, new_backup_key, snapshot, write_backup
from likemind.member.status import Reports
from likemind.methods.model.model import stored_model
from likemind.protocol.wire import CID_PATTERN, cid_of
from likemind.secure_sum.spending import mark_restored


def copy_tables(source: Database, target: Database) -> None:
    """Where `target` has a table already, its own definition stands, and its rows are replaced."""
    present = {name for (name,) in target.rows("SELECT name FROM sqlite_master")}
    query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY type DESC"
    for kind, name, definition in source.rows(query):
        if name not in present:
            target.run(definition)
        if kind == "table":
            target.run(f"DELETE FROM {name}")
            if rows := source.rows(f"SELECT * FROM {name}"):
                target.run_many(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def _left_out(device: Device) -> list[str]:
    """A queued entry may have been sent or withdrawn. A round's key could give a second share.

    Only a host's keys go along, since a host that deceives the trustees holds its own seat anyway. A copy
    cannot vouch that a key went unused.
    """
    rounds = (
        public.replica.state.rounds.values()
        if _holds_the_ledger(device) and (public := device.public)
        else ()
    )
    kept = ", ".join(f"x'{round.id.hex()}'" for round in rounds if round.phase in ("keys", "open", "closed"))
    return [
        "DELETE FROM outbox",
        f"DELETE FROM round_keys WHERE round NOT IN ({kept}) OR secret IS NULL",
        "UPDATE round_keys SET fate = 'lost'",
    ]


def _holds_the_ledger(device: Device) -> bool:
    membership = device.home.membership
    return bool(membership and membership.hosting and not membership.chain)


class BackupInfo(Struct, frozen=True):
    """`entries` is the length of the ledger in the backup, and `hosting` says that it is the organiser's.

    `key` opens a backup that has just been made.
    """

    ratings: int
    community: str | None
    entries: int
    hosting: bool
    key: str | None = None


class Backups(Calls):
    def backup_key(self) -> str:
        """The key to all of this home's backups. Keep it apart from them, and from this device."""
        with self.home.database.transaction():
            key: str = self.home.recall("backup key", str) or new_backup_key()
            self.home.remember("backup key", key)
        return key

    def backup(self, path: str | os.PathLike[str], encrypt: bool = True) -> BackupInfo:
        """Write this home to a new file, which only `backup_key` opens. `serve` may be running."""
        device, key = self.device, self.backup_key() if encrypt else None
        # Members may still post, but only a sync drops blobs: so none that the ledger names goes missing.
        with device.sync_lock():
            info, public = _describe(device), device.public
            databases = {"home.db": snapshot(self.home.folder / "home.db", _left_out(device))}
            files = {}
            if public:
                databases |= {name: snapshot(public.folder / name) for name in ("commons.db", "ledger.db")}
                # A stray or rotten file would make the whole backup fail its checks.
                named = (file for file in public.folder.glob("blobs/*") if re.match(CID_PATTERN, file.name))
                files = {file.name: file for file in named if cid_of(file.read_bytes()) == file.name}

            def parts() -> Iterator[tuple[str, bytes]]:
                yield from databases.items()
                yield from ((f"blobs/{cid}", file.read_bytes()) for cid, file in files.items())

            write_backup(as_path(path), parts(), set(files), device.clock(), device.platform.crypto, key)
        return replace(info, key=key)

    def restore(self, path: str | os.PathLike[str], key: str | None = None) -> BackupInfo:
        """Fill this unused home from a backup, all or nothing."""
        source = as_path(path)
        self._refuse_if_used()
        if not source.is_file():
            raise BadInput(f"There is no file at {source}; check the path.")
        with (
            self.device.sync_lock(),
            tempfile.TemporaryDirectory(prefix="restoring-", dir=self.home.folder) as draft,
        ):
            try:
                with zipfile.ZipFile(source) as file:
                    return self._restore(BackupReader(file, self.device.platform.crypto, key), Path(draft))
            except OSError as error:
                raise StorageFailed(
                    f"Could not restore {source.name}: {error.strerror}; check the file and the free space."
                ) from error
            except (
                *(Damaged, zipfile.BadZipFile, sqlite3.Error, msgspec.DecodeError),
                *(ValueError, TypeError, AttributeError, LookupError, NotImplementedError, RecursionError),
            ) as error:
                cause = f" ({error})" if isinstance(error, Damaged) else ""
                raise BadInput(
                    f"{source.name} is damaged or is not a Likemind backup{cause}; try another copy."
                ) from error

    def resume(self) -> None:
        """Let a restored host go on, without waiting for more members to bring what its backup lacked."""
        with self.device.sync_lock(), self.device.session() as session:
            recovery.resume(session)

    def _restore(self, reader: BackupReader, draft: Path) -> BackupInfo:
        """Everything is unpacked, checked and charged in `draft` before this home changes."""

        reader.unpack_database("home.db", draft / "home.db")
        device = self.device
        with closing(
            Device(draft, device.clock, device.randomness, device.platform, device.registry)
        ) as copy:
            if membership := copy.home.membership:
                _unpack_public_state(reader, copy, membership.community)
            for change in _left_out(copy):
                copy.home.database.run(change)
            if _holds_the_ledger(copy) and (public := copy.public):
                public.replica.gap = Gap(public.replica.height, abs(device.clock() - reader.manifest.time))
            _read_everything(copy)
            mark_restored(copy)
            info = _describe(copy)
            copy.close_public_state()
            with self.home.database.transaction():
                self._refuse_if_used()
                copy_tables(copy.home.database, self.home.database)
                if membership:
                    self.device.drop_public_state(membership.community)
                    unpacked = copy.home.community_folder(membership.community)
                    unpacked.rename(self.home.community_folder(membership.community))
        return info

    def _refuse_if_used(self) -> None:

        if (
            self.home.membership
            or self.device.library.dump()
            or self.home.database.value("SELECT 1 FROM charges")
        ):
            raise BadInput(
                t"This home is in use, and restoring would overwrite it; "
                t"name a new folder with {Parameter('home')}."
            )


def _unpack_public_state(reader: BackupReader, copy: Device, community: bytes) -> None:
    """The ledger is verified afresh, as a newcomer would verify it."""

    folder, ledger = copy.home.community_folder(community), copy.home.folder / "ledger.db"
    folder.mkdir(0o700)
    reader.unpack_database("commons.db", folder / "commons.db")
    reader.unpack_database("ledger.db", ledger)
    try:
        with closing(Replica(ledger, community, copy.fold())) as saved:
            copy.public_state_of(community).replica.follow(EmbeddedLedger(saved, copy.clock))
    except StorageFailed:
        raise
    except LikemindError as error:
        raise Damaged("its ledger fails the checks") from error
    if reader.manifest.blobs:
        with closing(
            copy.platform.own_blobs(
                replace(copy.home.joined, servers=Servers()), copy.public_state_of(community), copy.clock
            )
        ) as blobs:
            for cid in reader.manifest.blobs:
                if blobs.put(reader.read(f"blobs/{cid}", limits.BLOB_BYTES)) != cid:
                    raise Damaged("a blob is not what its name says")


def _read_everything(copy: Device) -> None:
    """What cannot be decoded must fail now, and not in every command from now on."""

    copy.catalogue.get(range(len(copy.catalogue)))
    stored_model(copy.public).scores(copy.library.profile())
    Reports(copy).privacy()


def _describe(device: Device) -> BackupInfo:
    ratings = sum(work.stars is not None for work in device.library.marked())
    if (public := device.public) is None:
        return BackupInfo(ratings, None, 0, False)
    return BackupInfo(ratings, public.charter.name, public.replica.height, _holds_the_ledger(device))
