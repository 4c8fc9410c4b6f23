"""A club that runs one bucket method, with two camps of opposite taste."""

import numpy as np

from likemind.catalogue.formats.datasets import Dataset
from likemind.catalogue.scale import Scale
from likemind.methods.buckets.entries import Boards, PostBucket
from likemind.methods.registry import method_on
from tests.clubs import FILMS
from tests.planted import planted

SCALE = Scale(1, 5)
STARTER = Dataset([str(n) for n in range(600)], FILMS, planted(600, 20, 2, 8).profiles, None, SCALE)
# One bucket, no model and no noise: what a member predicts is exactly what its mates said.
EXACT = {"space": "ratings", "baseline": "none", "buckets": 1}


def camp(side):
    """Loves five films of one parity and dislikes two of the other."""
    return {f"f{n}": 5 if n % 2 == side else 1 for n in (*range(side, 10, 2), 1 - side, 3 - side)}


def found(club, method, *, starter=False, seats=False, **settings):
    sources = {"starter": STARTER, "catalogue": ()} if starter else {}
    # The model's own round never closes, so the hash function stays as it is.
    club.found(seats=seats, scale=SCALE, min_batch=100, allow={method: settings}, **sources)


def sharers(club, method, *ratings):
    members = [club.join(own, share=[method], name=f"m{n}") for n, own in enumerate(ratings)]
    for member in members:
        member.sync(ready=True)
    return members


def converse(members):
    """Everyone syncs until nobody has more to say. Returns the problems that were reported."""
    problems = []
    for _ in range(12):
        reports = [member.sync() for member in members]
        problems += [problem for report in reports for problem in report.problems]
        if not any(report.new_entries for report in reports):
            return problems
    raise AssertionError("The members never fall silent.")


def stars(member, method, *items):
    """The method's own prediction, without the model to fall back on."""
    asked = np.array([member.catalogue.resolve(item) for item in items])
    return (
        method_on(member.device, method).opinion(member.device.library.profile(), asked).stars[asked].tolist()
    )


def key_of(member):
    with member.device.session() as session:
        return session.key


def board(member, method):
    with member.device.session() as session:
        session.follow()
        return session.state.part(Boards).boards[method]


def post_of(member, method):
    return board(member, method).posts.get(key_of(member))


def blob(member, cid):
    with member.device.session() as session:
        return session.blobs.get(cid)


def post(member, method, post, blobs=()):
    number = board(member, method).number
    with member.device.session() as session:
        session.post(PostBucket(method, number, post), blobs)


def status(member, method):
    return " ".join(member.status().methods[method])


def disclosed(member, method):
    return " ".join(member.privacy().disclosed.get(method, ()))
