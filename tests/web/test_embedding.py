"""`Node` as part of someone else's program."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from likemind import Item, Node
from tests.clubs import FILMS, eventually


def test_nodes_work_inside_a_running_event_loop(club):
    async def app():
        club.found()
        one, other = club.join({"f0": 5}), club.join({"f1": 5})
        with one.serve(every=0.05):
            await asyncio.gather(*(asyncio.to_thread(node.sync, True) for node in (one, other)))
            club.organiser.add_items(["Latecomer (2026)"])
            await asyncio.to_thread(eventually, lambda: one.search("Latecomer"))
        return [node.recommend(1)[0].id for node in (one, other)]

    assert asyncio.run(app()) == ["f1", "f0"]
    assert len(club.round.contributions) == 2


def test_threads_share_one_node_while_its_catalogue_grows(club):
    club.found().join(node=club.node("shared"))
    node = club.node("shared")

    def use(number):
        node.rate(FILMS[number].id, 1 + number % 5)
        node.rate(f"Newcomer {number} (2026)", 4, new=True)
        if number % 4 == 0:
            club.organiser.add_items([f"Newcomer {number} (2026)", f"Other {number} (2026)"])
            node.sync(ready=True)
        assert FILMS[number].id not in [pick.id for pick in node.recommend(4)]
        return node.status().community

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(use, range(16))) == {"Club"}
    stars = {rated.id: rated.stars for rated in node.ratings()}
    assert len(stars) == 32
    assert [stars[film.id] for film in FILMS[:16]] == [1 + number % 5 for number in range(16)]
    assert len(node.privacy().contributions) == 1


def test_a_subclass_overrides_a_call_and_reaches_the_original(tmp_path):
    class Modest(Node):
        def rate(self, item, rating):
            return super().rate(item, min(rating, 4))

        def likes(self):
            return dict.fromkeys(Node.likes(self), 4.0)

    with Modest.open(tmp_path) as node:
        node.catalogue.extend([Item("a", "Heat"), Item("b", "Fargo")])
        assert [node.rate("a", 5).stars, node.rate("a", 5).stars, Node.rate(node, "b", 5).stars] == [4, 4, 5]
        assert {item.id: stars for item, stars in node.answer_request().items()} == {"a": 4, "b": 4}
