import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from likemind.database import Database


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
