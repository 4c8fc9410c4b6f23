"""A host, trustees and members as separate processes that use nothing but the command line."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.clubs import eventually, free_address

FILMS = "id,title,year\nm,The Matrix,1999\na,Alien,1979\nd1,Dune,1984\nd2,Dune,2021\nu,Up,2009\n"


def create(terminal, *options):
    (terminal.folder / "films.csv").write_text(FILMS)
    address = free_address()
    terminal.run(
        "host", "create", "Club", "--listen", address, "--catalogue", terminal.folder / "films.csv", *options
    )
    return address


def test_a_round_with_no_two_members_ever_online_together(terminal):
    # Three members would drown in the default noise. With much less, a faint first round would only count.
    create(terminal, "--no-seat", "--min-batch", 3, "--epsilon", 50)
    trustees, members = ["t1", "t2", "t3"], ["m1", "m2", "m3"]
    (terminal.folder / "ratings.csv").write_text("item,rating\nup,5\nAlien (1979),4.5\n")

    def everyone_syncs(homes):
        for home in homes:
            terminal.run(home, "sync")

    def rounds_reach(phase):
        return eventually(
            lambda: phase in [round["phase"] for round in terminal.json("host", "round", "status")]
        )

    with terminal.serving("host"):
        seats = terminal.run("host", "invite", "--trustee", "--uses", 3).strip()
        invite = terminal.run("host", "invite", "--uses", 4).strip()
        for trustee in trustees:
            assert "You will be a trustee" in terminal.run(trustee, "join", seats, input="y\n")
        rounds_reach("keys")
        everyone_syncs(trustees)
        for member in members:
            terminal.run(member, "import", terminal.folder / "ratings.csv")
            terminal.run(member, "join", invite, "--yes")
            assert "Contributed to round 1" in terminal.run(member, "sync", "--ready")
        rounds_reach("closed")
        everyone_syncs(trustees + trustees[:2])
        rounds_reach("released")
        terminal.run("late", "join", invite, "--yes")

    picks = terminal.json("late", "recommend", "-n", 2)
    assert {pick["id"] for pick in picks} == {"u", "a"}
    assert "popular" in terminal.run("late", "recommend").lower()
    assert 0 < terminal.json("m1", "privacy")["epsilon_spent"] <= 50
    assert "cannot be reached" in terminal.error("m1", "sync")
    terminal.run("m1", "rate", "the matrix", 4)
    assert [rating["id"] for rating in terminal.json("m1", "ratings")] == ["u", "a", "m"]


def test_bad_input_gets_one_line_and_loses_nothing(terminal):
    address = create(terminal)
    terminal.run("host", "rate", "alien", 4)
    invite = terminal.attempt("host", "invite")
    assert "loopback" in invite.stderr

    assert "0.5 to 5" in terminal.error("host", "rate", "alien", 9)
    assert "Dune (1984)" in terminal.error("host", "rate", "dune", 4)
    assert "not in the catalogue" in terminal.error("host", "rate", "no such film", 4)
    assert "mistyped" in terminal.error("guest", "join", invite.stdout[:-9], "--yes")
    assert "cannot be reached" in terminal.error("guest", "join", invite.stdout, "--yes")
    assert "in a community already" in terminal.error("host", "create", "Again")
    assert "--help" in terminal.error("host", "invite", "--uses", "many")
    with socket.create_server(("127.0.0.1", int(address.split(":")[1]))):
        assert "already in use" in terminal.error("host", "serve")
    assert [rating["stars"] for rating in terminal.json("host", "ratings")] == [4]

    home = terminal.folder / "host" / "home.db"
    with closing(sqlite3.connect(home)) as database:
        database.execute("PRAGMA user_version = 999")
    before = home.read_bytes()
    assert "upgrade Likemind" in terminal.error("host", "rate", "up", 3)
    assert home.read_bytes() == before


def test_what_members_call_things_stays_text(terminal):
    create(terminal)
    terminal.run("host", "propose", "\x1b[2J[bold]Evil\u202e (2020)")
    listed = terminal.run("host", "catalogue", "proposals")
    assert "[bold]Evil" in listed
    assert not {"\x1b", "\u202e"} & set(listed + terminal.run("host", "catalogue", "proposals", "--json"))


def test_importing_the_package_opens_no_socket_and_writes_nothing():
    script = """
import os, sys
def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
    if writes or event.startswith("socket.") or event in ("os.mkdir", "sqlite3.connect"):
        print(event, arguments)
sys.addaudithook(watch)
import likemind, likemind.cli
likemind.Node
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == ""
