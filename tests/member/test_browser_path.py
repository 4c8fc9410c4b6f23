import pickle
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from likemind.adapters import crypto
from likemind.adapters.client import PinnedHttps
from likemind.errors import LikemindError
from tests.member import confined
from tests.planted import planted


class Glue:
    """Stands where a browser's JavaScript would, with the real cryptography and the real network."""

    def __init__(self, process):
        self._process, self.crypto, self.platform, self.transport = process, crypto, self, None

    def connect(self, *arguments):
        self.transport = PinnedHttps(*arguments)

    def __getattr__(self, call):
        def run(*arguments, **options):
            confined.send(self._process.stdin, call, arguments, options)
            while (message := pickle.load(self._process.stdout))[0] == "ask":
                confined.send(self._process.stdin, *self._answer(*message[1:]))
            return message[1]

        return run

    def _answer(self, port, name, arguments, options):
        try:
            result = getattr(getattr(self, port), name)(*arguments, **options)
        except LikemindError as error:
            return True, error
        return False, list(map(bytes, result)) if name == "keystreams" else result


@contextmanager
def confined_node(folder):
    command = [sys.executable, "-P", confined.__file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Glue(process)
        finally:
            confined.send(process.stdin)
    assert process.returncode == 0


def test_a_member_and_trustee_needs_no_socket_thread_scipy_or_cryptography(club, tmp_path):
    profiles = planted(items=60).profiles
    rows = zip(profiles.owners, profiles.items, profiles.stars, strict=True)
    Path(tmp_path, "starter.csv").write_text(
        "user,item,rating\n" + "".join(f"{u},m{i},{s}\n" for u, i, s in rows)
    )
    Path(tmp_path, "own.csv").write_text("item,rating\n" + "".join(f"m{n},5\n" for n in range(0, 30, 3)))
    # At this ε, a handful of members is enough for a round of pairs, which takes every step of building.
    club.found(seats=False, starter=tmp_path / "starter.csv", catalogue=(), epsilon=100)
    club.trustees.append(club.join(trustee=True))
    members = [club.join({f"m{n}": 5 - (n + k) % 2 for n in range(k, 40 + k)}) for k in range(12)]

    with confined_node(tmp_path / "confined") as node:
        node.join(club.organiser.invite(trustee=True))
        club.trustees.append(node)
        assert node.import_file(tmp_path / "own.csv").matched == 10
        assert node.operate("rate", b'{"item": "m1", "rating": 4}').stars == 4
        before = node.recommend(5)
        club.settle()
        for member in (node, *members):
            member.agree()
            member.sync(ready=True)
        finished = club.finish_round()

        assert (finished.phase, finished.size) == ("released", 13)
        assert len(finished.layout.blocks[-1].items) >= 16
        # The next round opened at once.
        assert [sent.ratings for sent in node.privacy().contributions] == [11, 11]
        assert node.status().rounds_in_model == 1 and node.verify().faults == []
        after = node.recommend(5)

    assert [pick.score for pick in after] != [pick.score for pick in before]
    ordinary = club.join({**{f"m{n}": 5 for n in range(0, 30, 3)}, "m1": 4}).recommend(5)
    assert [pick.id for pick in after] == [pick.id for pick in ordinary]
    assert np.allclose([pick.score for pick in after], [pick.score for pick in ordinary], rtol=1e-3)
