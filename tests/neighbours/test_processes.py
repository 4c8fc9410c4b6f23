from contextlib import ExitStack

from likemind.methods.neighbours.overlay.limits import MIN_RELAYS
from tests.clubs import eventually, free_address

FILMS = ["Alien (1979)", "Heat (1995)", "Up (2009)", "Fargo (1996)", "Moon (2009)"]


def ratings_file(folder, name, stars):
    path = folder / f"{name}.csv"
    path.write_text("\n".join(["title,rating", *(f"{film},{given}" for film, given in stars.items())]))
    return path


def test_tips_live_answers_and_proposals_pass_between_processes_through_the_command_line(terminal, tmp_path):
    catalogue = tmp_path / "films.csv"
    catalogue.write_text("\n".join(["title", *FILMS]))
    # One table whose alias carries one tip, so that the other like can only come as a live answer.
    charter = [f"--set=neighbours.{each}" for each in ("space=ratings", "tables=1", "tips=1", "bits=1")]
    terminal.run(
        "host",
        "create",
        "Club",
        "--listen",
        free_address(),
        "--catalogue",
        catalogue,
        "--allow",
        "neighbours",
        *charter,
    )
    # Heat and Fargo lie at both members' mean, so the two have one direction and share every bucket.
    shared = {"Alien (1979)": 4.5, "Up (2009)": 3.5}
    unlisted = {f"Short {n} (2001)": 3 for n in range(10)}
    terminal.run(
        "giver", "import", ratings_file(tmp_path, "giver", shared | {"Heat (1995)": 4, "Fargo (1996)": 4})
    )
    terminal.run("reader", "import", ratings_file(tmp_path, "reader", shared | unlisted))

    def join(home, *options):
        chosen = [f"--set=neighbours.{each}" for each in ("spread=0", "hold=0", *options)]
        return terminal.run(home, "join", invite, "--share", "neighbours", *chosen, "--yes")

    with ExitStack() as stack:
        stack.enter_context(terminal.serving("host", "--every", 0.5))
        invite = terminal.run("host", "invite", "--uses", 10).strip()
        assert "Any member can read items that you like" in " ".join(join("reader", "proposals=true").split())
        join("giver", "live=true")
        relays = [f"relay-{n}" for n in range(MIN_RELAYS)]
        for relay in relays:
            join(relay, "tips=false")
        assert "of the 6 relays" in terminal.run("reader", "sync")
        for home in ("giver", *relays):
            stack.enter_context(terminal.serving(home))

        def three_likes_heard():
            return [each for each in terminal.json("reader", "neighbours", "find") if len(each["tips"]) == 3]

        [alias] = eventually(three_likes_heard, seconds=300)
        assert alias["live"]
        picks = terminal.json("reader", "recommend", "-n", 2, "--method", "neighbours")
        assert {(pick["title"], pick["source"]) for pick in picks} == {
            ("Heat", "neighbours"),
            ("Fargo", "neighbours"),
        }
        answers = terminal.json("reader", "neighbours", "ask", "heat", "moon")
        assert [(each["title"], each["score"]) for each in answers["advice"]] == [("Heat", 1), ("Moon", 0)]
        eventually(lambda: len(terminal.json("host", "catalogue", "proposals")) == 10)
        assert [each["id"] for each in terminal.json("host", "neighbours", "refresh")] == [2]
