"""Serve a home, and recommend to neighbours only the newest of its member's likes.

likemind --home HOME share neighbours --set live=true
python examples/answer_requests.py HOME
"""

import sys
import threading
from collections.abc import Mapping

from likemind import Item, Node


class NewestOnly(Node):
    def answer_request(self) -> Mapping[Item, float]:
        likes = self.likes()
        newest = sorted(likes, key=lambda item: item.year or 0, reverse=True)[:3]
        return {item: likes[item] for item in newest}


if __name__ == "__main__":
    with NewestOnly.open(sys.argv[1]) as node, node.serve(tell=print):
        threading.Event().wait()
