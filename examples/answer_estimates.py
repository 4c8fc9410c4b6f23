"""Serve a home, and answer neighbours about items that its member has not rated from the model's guess.

likemind --home HOME share neighbours --set live=true
python examples/answer_estimates.py HOME
"""

import sys
import threading
from collections.abc import Iterable

from likemind import Item, Node


class Guessing(Node):
    def answer_estimate(self, items: list[Item]) -> Iterable[Item]:
        ids = [item.id for item in items]
        stars = {guess.id: guess.stars for guess in self.estimate(ids)}
        stars |= {rated.id: rated.stars for rated in self.ratings()}
        return [item for item in items if (stars[item.id] or 0) >= 4]


if __name__ == "__main__":
    with Guessing.open(sys.argv[1]) as node, node.serve(tell=print):
        threading.Event().wait()
