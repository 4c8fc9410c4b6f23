import resource
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from likemind.database import Database
from likemind.errors import StorageFailed


def test_commits_go_past_the_drives_cache_in_a_new_file_and_in_an_old_one(tmp_path):
    for _ in range(2):
        with closing(Database(tmp_path / "home.db")) as database:
            assert (database.value("PRAGMA fullfsync"), database.value("PRAGMA synchronous")) == (1, 2)


def test_many_may_make_one_file_at_once(tmp_path):
    together = threading.Barrier(4, timeout=60)

    def write(path):
        together.wait()
        with closing(Database(path)) as database:
            database.ensure("CREATE TABLE IF NOT EXISTS visits (one)")
            database.run("INSERT INTO visits VALUES (1)")
            return database.value("PRAGMA synchronous")

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(60):
            path = tmp_path / f"{attempt}.db"
            assert list(pool.map(write, [path] * 4)) == [2] * 4  # FULL
            with closing(Database(path)) as database:
                assert database.value("SELECT count(*) FROM visits") == 4


def test_a_writer_waits_for_another_and_then_says_that_the_file_is_busy(tmp_path, monkeypatch):
    with closing(Database(tmp_path / "home.db")) as one, closing(Database(tmp_path / "home.db")) as other:
        one.run("CREATE TABLE visits (one)")
        with ThreadPoolExecutor(1) as pool, one.transaction():
            waiting = pool.submit(other.run, "INSERT INTO visits VALUES (1)")
            with pytest.raises(TimeoutError):
                waiting.result(0.5)
        assert waiting.result().rowcount == 1

        monkeypatch.setattr("likemind.database.SECONDS_TO_WAIT_FOR_A_WRITER", 0)
        with one.transaction(), pytest.raises(StorageFailed, match="busy with another task") as caught:
            other.run("INSERT INTO visits VALUES (1)")
        assert "disk" not in str(caught.value)


def test_where_no_file_can_grow_a_home_is_still_read(club, terminal):
    def without_room(*arguments):
        return subprocess.run(
            terminal.command("member", *arguments),
            capture_output=True,
            text=True,
            timeout=120,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        )

    club.found().contributors()
    club.finish_round()
    with club.join({"f3": 5}, node=club.node("member")):
        pass
    for command in ("recommend", "ratings", "export", "status"):
        done = without_room(command)
        assert (done.stderr, done.stdout) == ("", terminal.run("member", command))
    for command in (["rate", "f4", 2], ["serve"]):
        assert "free space" in without_room(*command).stderr
    assert [rating["id"] for rating in terminal.json("member", "ratings")] == ["f3"]
