import json
import sqlite3
import threading
import zipfile
from contextlib import closing

import numpy as np
import pytest

from likemind import limits
from likemind.errors import BadInput, StorageFailed
from likemind.member import backup_file
from likemind.web.serving import serving_page
from tests.member.backups import back_up, restored


def parts_of(file):
    with zipfile.ZipFile(file) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def test_a_restored_member_has_everything_offline_and_carries_on(club):
    member = club.found().join({"f0": 5, "f1": 2})
    member.hide("f2")
    member.rate("Unlisted (2026)", 4, new=True)
    back_up(club, member)
    member.propose(["Posted Later (2026)"])
    club.stop_host()
    copy = restored(club, member)
    assert (copy.export(), copy.recommend()) == (member.export(), member.recommend())
    club.start_host()
    assert copy.sync().problems == []
    copy.propose()
    assert [each.item.title for each in club.organiser.proposals()] == ["Posted Later", "Unlisted"]


def test_opt_in_methods_are_off_and_nothing_queued_is_sent(club):
    member = club.found(allow=["open-profiles"]).join({"f0": 5}, share=["open-profiles"])
    club.stop_host()
    assert not member.propose(["Embarrassing (2026)"]).sent
    copy = restored(club, member)
    club.start_host()
    copy.sync()
    assert (copy.privacy().sharing, club.organiser.proposals()) == ([], [])


def test_a_trustees_round_key_is_left_out_so_its_copy_cannot_release(club):
    trustee = club.found().trustees[0]
    club.contributors()
    key = trustee.device.home.database.value("SELECT secret FROM round_keys")
    parts = parts_of(back_up(club, trustee, encrypt=False))
    assert trustee.device.home.joined.secret in parts["home.db"]
    assert not any(key in part for part in parts.values())
    club.trustees[0] = restored(club, trustee)
    assert club.finish_round().phase == "abandoned"


def test_only_its_key_opens_a_backup(club, terminal):
    member = club.found(seats=False).join()
    member.rate("Private Title (2020)", 5, new=True)
    home, file = member.device.home.folder.name, club.folder / "file"
    first, second = (terminal.run(home, "backup", path) for path in (file, club.folder / "second"))
    key = terminal.run(home, "backup-key").strip()
    assert key in first and key not in second
    secrets = b"Private Title", member.device.home.joined.secret, b"SQLite"
    assert not any(secret in part for part in parts_of(file).values() for secret in secrets)
    assert "encrypted" in terminal.error("copy", "restore", file)
    assert "not this backup's key" in terminal.error("copy", "restore", file, "--key", key[::-1])
    assert "1 rating" in terminal.run("copy", "restore", file, "--key", key.lower().replace("-", " "))
    assert terminal.run("copy", "backup-key").strip() == key

    parts, other = parts_of(file), parts_of(club.folder / "second")
    for name in ("home.db", backup_file.MANIFEST):
        with zipfile.ZipFile(mixed := club.folder / "mixed", "w") as zipped:
            for each, part in (parts | {name: other[name]}).items():
                zipped.writestr(each, part)
        with pytest.raises(BadInput, match="has been changed"):
            club.node().restore(mixed, key)


def test_stray_files_stay_out_of_a_hosts_backup(club):
    club.found(seats=False)
    for stray in (".DS_Store", "b" + "a" * 58):
        (club.organiser.device.public.folder / "blobs" / stray).write_text("not a blob")
    assert len(restored(club, club.organiser).catalogue) == 20


def test_a_backup_taken_while_members_post_holds_every_blob_that_its_ledger_names(club):
    club.found()
    members = [club.join({"f0": 5}) for _ in range(4)]
    club.stop_host()
    posting = threading.Thread(target=lambda: [member.sync(ready=True) for member in members])
    files = []
    with club.organiser.serve(every=0.05):
        posting.start()
        while len(files) < 2 or (posting.is_alive() and len(files) < 6):
            files.append(club.folder / f"{len(files)}.backup")
            club.organiser.backup(files[-1])
        posting.join()
    for file in files:
        copy = club.node()
        copy.restore(file, club.organiser.backup_key())
        with copy.device.session() as session:
            assert all(session.blobs.get(cid) for cid in session.state.live_blobs())


def test_nothing_is_overwritten(club):
    member = club.found(seats=False).join({"f0": 5})
    file = back_up(club, member)
    with pytest.raises(BadInput, match="already exists"):
        member.backup(file)
    rater = club.node()
    rater.rate("Mine (2020)", 3)
    for used in (rater, club.join()):
        before = used.export(), used.device.home.membership
        with pytest.raises(BadInput, match="in use"):
            used.restore(file)
        assert (used.export(), used.device.home.membership) == before


def with_sql(database, script):
    with closing(sqlite3.connect(":memory:")) as connection:
        # A database in memory cannot use the write-ahead log that these two bytes ask for.
        connection.deserialize(database[:18] + b"\1\1" + database[20:])
        connection.executescript(script)
        return connection.serialize()


def forgeries(parts):
    manifest = json.loads(parts[backup_file.MANIFEST])
    blob = f"blobs/{manifest['blobs'][0]}"
    for name in parts:
        yield {other: part for other, part in parts.items() if other != name}
        yield {**parts, name: parts[name][: len(parts[name]) // 2]}
    yield {**parts, "ledger.db": b""}
    for change in ({"format": 3}, {"blobs": ["../../escaped"]}):
        yield {
            **parts,
            "blobs/../../escaped": parts[blob],
            backup_file.MANIFEST: json.dumps(manifest | change),
        }
    for name, script in (
        ("home.db", "CREATE TRIGGER refund AFTER INSERT ON facts BEGIN DELETE FROM charges; END"),
        ("home.db", "UPDATE facts SET value = x'c1'"),
        ("home.db", "UPDATE works SET stars = 'five'"),
        ("home.db", "ALTER TABLE works ADD COLUMN extra"),
        ("home.db", "PRAGMA user_version = 99"),
        ("commons.db", "CREATE VIEW spy AS SELECT 1"),
        ("commons.db", "DELETE FROM catalogue_items WHERE number = 3"),
        ("commons.db", "INSERT INTO model VALUES ('made up', x'00')"),
        ("ledger.db", "UPDATE records SET time = time + 1 WHERE position = 1"),
    ):
        yield {**parts, name: with_sql(parts[name], script)}


def test_a_damaged_or_forged_file_is_refused_and_leaves_the_home_fit_for_a_good_one(club, monkeypatch):
    club.found(seats=False).organiser.rate("f0", 5)
    good, bad, copy = back_up(club, club.organiser, encrypt=False), club.folder / "bad", club.node()

    def assert_refused():
        with pytest.raises(BadInput, match=r"damaged|upgrade"):
            copy.restore(bad)
        assert not [path for path in copy.device.home.folder.iterdir() if path.is_dir()]

    for forged in forgeries(parts_of(good)):
        with zipfile.ZipFile(bad, "w") as zipped:
            for name, part in forged.items():
                zipped.writestr(name, part)
        assert_refused()
    whole = good.read_bytes()
    for damaged in (
        b"",
        whole[:-30],
        whole[:200] + bytes(20) + whole[220:],
        np.random.default_rng(0).bytes(500),
    ):
        bad.write_bytes(damaged)
        assert_refused()
    bad.write_bytes(whole)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "BACKUP_BYTES", 1000)
        assert_refused()
    assert not list(club.folder.rglob("escaped"))
    assert copy.restore(good).ratings == 1


def test_a_full_disk_leaves_no_half_of_a_backup_or_a_restore(club, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    member, copy = club.found(seats=False).join({"f0": 5}), club.node()
    with monkeypatch.context() as patch, pytest.raises(StorageFailed, match="No space"):
        patch.setattr("os.fsync", full)
        back_up(club, member)
    assert [path for path in club.folder.iterdir() if path.is_file() or path.name.startswith(".")] == []
    file = back_up(club, member)
    with monkeypatch.context() as patch, pytest.raises(StorageFailed, match="No space"):
        patch.setattr("pathlib.Path.rename", full)
        copy.restore(file, member.backup_key())
    assert (copy.device.home.membership, copy.ratings()) == (None, [])


def test_every_file_is_for_its_owner_alone(club, terminal):
    club.found()
    member, *_ = club.contributors()
    with serving_page(member, 0):
        assert "2 ratings" in terminal.run(member.device.home.folder.name, "backup", club.folder / "file")
    assert (
        terminal.json("copy", "restore", club.folder / "file", "--key", member.backup_key())["community"]
        == "Club"
    )
    restored(club, club.organiser)
    assert [path for path in club.folder.rglob("*") if path.stat().st_mode & 0o077] == []
