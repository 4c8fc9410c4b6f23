"""Makes each durable write, or each request, fail the first time that a piece of code reaches it."""

import os
import signal
import sqlite3
import sys

import pytest

from likemind import Node
from likemind.adapters.client import PinnedHttps
from likemind.adapters.files import FileBlobs
from likemind.errors import Unreachable
from likemind.lab.demo.stage import Unwatched
from likemind.methods.simulation import seeded

WRITES = ("INSERT", "REPLACE", "UPDATE", "DELETE")


class Faults:
    """`strike` is called once for each place, where a place is a whole call stack."""

    def __init__(self, strike, places=()):
        self.strike, self.places, self.armed = strike, set(places), False

    def reach(self, moment):
        frame, place = sys._getframe(), [moment]
        while frame:
            if frame.f_globals["__name__"].startswith("likemind."):
                place.append((frame.f_code.co_name, frame.f_lineno))
            frame = frame.f_back
        if self.armed and tuple(place) not in self.places:
            self.places.add(tuple(place))
            self.strike(moment)

    def watch_disk(self, patch):
        reach, connect, write = self.reach, sqlite3.connect, FileBlobs._write

        class Watched(sqlite3.Connection):
            def execute(self, sql, *parameters):
                if sql.startswith(WRITES):
                    reach("row")
                return super().execute(sql, *parameters)

            def __exit__(self, *exception):
                try:
                    if exception[0] is None:
                        reach("commit")
                except sqlite3.Error:
                    self.rollback()
                    raise
                return super().__exit__(*exception)

        def watched_write(*arguments):
            reach("file")
            write(*arguments)

        patch.setattr(sqlite3, "connect", lambda *args, **options: connect(*args, **options, factory=Watched))
        patch.setattr(FileBlobs, "_write", watched_write)

    def watch_network(self, patch):
        request = PinnedHttps.request

        def watched(*arguments, **options):
            self.reach("request")
            request(*arguments, **options)  # whatever arrives, arrives twice
            reply = request(*arguments, **options)
            self.reach("reply")
            return reply

        patch.setattr(PinnedHttps, "request", watched)


def fill_disk(moment):
    full = "database or disk is full"
    raise OSError(28, full) if moment == "file" else sqlite3.OperationalError(full)


def lose(moment):
    raise Unreachable(f"The {moment} was lost.")


def run_step(faults, folder, now, seed, method, arguments):
    with Node(folder, lambda: now, seeded(seed), Unwatched()) as node:
        faults.armed = True
        try:
            getattr(node, method)(*arguments)
        finally:
            faults.armed = False


def run_until_killed(pipe, places, *step):
    """In a process of its own, which reports the places that it has reached and then dies on the spot."""

    def die(moment):
        pipe.send(faults.places)
        os.kill(os.getpid(), signal.SIGKILL)

    faults = Faults(die, places)
    faults.watch_disk(pytest.MonkeyPatch())
    run_step(faults, *step)
