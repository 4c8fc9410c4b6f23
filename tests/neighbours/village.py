"""A club with an overlay: its host, and relays that share nothing of their own."""

from contextlib import ExitStack

from likemind import Item, Node
from likemind.catalogue.formats.datasets import Dataset
from likemind.catalogue.scale import Scale
from likemind.methods.neighbours.overlay.limits import MIN_RELAYS
from likemind.methods.registry import method_on
from tests.planted import planted

PLANTED = planted(members=300, items=40, groups=2, ratings_each=12)
STARTER = Dataset(
    [str(member) for member in range(300)],
    [Item(f"f{n}", f"Film {n}", 1950 + n) for n in range(40)],
    PLANTED.profiles,
    None,
    Scale(1, 5),
)
# In the catalogue, but unknown to the starter and so to the model.
RECENT = [Item(f"r{n}", f"Recent {n}", 2020 + n) for n in range(6)]
TASTES = [[f"f{n}" for n in range(40) if PLANTED.item_groups[n] == group] for group in (0, 1)]
AT_ONCE = {"spread": 0, "hold": 0}


def loving(*items):
    return dict.fromkeys(items, 5)


class Village:
    """Nothing happens in the background, except that relays pass on what they are given."""

    def __init__(self, club, stack: ExitStack, relays=MIN_RELAYS, **settings):
        self.club, self._stack, self.relays = club, stack, []
        allow = {"neighbours": {"tables": 4, "tips": 2, "bits": 1, **settings}}
        self.host = club.found(seats=False, starter=STARTER, catalogue=RECENT, allow=allow).organiser
        self._stand(self.host)
        self.add_relays(relays)

    def add_relays(self, count):
        relays = [self.club.join(share={"neighbours": {"tips": False}}) for _ in range(count)]
        self.spread_the_roster()
        for relay in relays:
            self._stand(relay)
        self.relays += relays

    def join(self, *profiles, kind=Node, **options):
        """Members who are online only while they sync, and whom the relays have heard of."""
        members = []
        for ratings in profiles:
            node = self._stack.enter_context(kind(self.club.folder / self._name(), self.club.clock))
            members.append(self.club.join(ratings, node=node, share={"neighbours": AT_ONCE | options}))
        self.spread_the_roster()
        return members

    def spread_the_roster(self):
        for node in (self.host, *self.relays):
            node.sync()

    def _name(self):
        return f"member-{len(self.club.state.members)}"

    def _stand(self, node):
        self._stack.enter_context(method_on(node.device, "neighbours").duties.standing(in_background=False))
        node.sync()


def status_of(node):
    return " ".join(node.status().methods["neighbours"])


def tips_heard(node):
    return {tip for neighbour in node.neighbours() for tip in neighbour.tips}


def labels(ids):
    return {item.label for item in STARTER.items + RECENT if item.id in ids}
