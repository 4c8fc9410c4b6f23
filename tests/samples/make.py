"""Makes the sample of the current format. Run it once for each format, and never replace a released one.

python -m tests.samples.make
"""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

from likemind.database import FORMAT_VERSION
from likemind.lab.demo.films import made_up_members
from tests.clubs import Club

SHARED = {"bucket-average": {"smallest": 3}, "private-knn": {}, "open-profiles": {}}
ALLOWED = {**SHARED, "neighbours": {}}


def held_by(node):
    """What a later version must still find in the home."""
    status, privacy = node.status(), node.privacy()
    return {
        "ratings": {rated.label: rated.stars for rated in node.ratings()},
        "hidden": [rated.label for rated in node.hidden()],
        "head": status.head,
        "catalogue": status.catalogue,
        "rounds": status.rounds_in_model,
        "members": [[member.id, member.name, member.standing] for member in node.members()],
        "proposals": [proposal.item.label for proposal in node.proposals()],
        "spent": round(privacy.epsilon_spent, 3),
        "contributions": [sent.bytes for sent in privacy.contributions],
        "sharing": privacy.sharing,
    }


def live_a_little(club):
    """One round released, and a second with its contributions in."""
    club.found(starter=made_up_members(60, np.random.default_rng(0)), catalogue=(), allow=ALLOWED)
    likes = {"The Matrix": 5, "Alien": 4.5, "Up": 2, "Heat": 4}
    members = [club.join(likes, node=club.node(f"member-{n}"), name=f"Member {n}") for n in range(3)]
    club.join().leave()
    for member in members:
        member.sync(ready=True)
    club.finish_round()
    members[0].hide("Fargo")
    members[0].rate("The Holdovers (2023)", 4, new=True)
    members[0].propose()
    for member in members:
        for method in SHARED:
            member.share(method)
    for member in members * 4:
        member.sync()
        club.clock.skip(15)
        club.settle()
    members[0].sync()
    members[0].backup(club.folder / "member-0.backup")
    return [club.organiser, *club.trustees, *members]


def main():
    with tempfile.TemporaryDirectory() as name:
        with closing(Club(Path(name))) as club:
            nodes = live_a_little(club)
            held = {node.device.home.folder.name: held_by(node) for node in nodes}
            expected = {"time": club.clock(), "homes": held}
        (club.folder / "expected.json").write_bytes(msgspec.json.encode(expected))
        print(shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT_VERSION}")), "xztar", name))


if __name__ == "__main__":
    main()
