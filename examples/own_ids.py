"""An app with its own ids and no starter: a recipe box. Run it with `python examples/own_ids.py`.

Each home would be on a different person's device. Here they share a temporary folder and one process.
"""

import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from likemind import Item, Node

# The catalogue's order is all there is until the first model, so list the most popular first.
RECIPES = [
    Item("r/0042", "Tomato soup"),
    Item("r/0007", "Pancakes"),
    Item("r/0113", "Lentil curry"),
    Item("r/0019", "Apple crumble"),
    Item("r/0250", "Shakshuka"),
]
COOKS = 30

with socket.create_server(("127.0.0.1", 0)) as probe:
    address = f"127.0.0.1:{probe.getsockname()[1]}"

with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

    def device(name: str) -> Node:
        return stack.enter_context(Node.open(Path(folder, name)))

    host = device("host")
    host.create("Recipe box", listen=address, catalogue=RECIPES, kind="other", scale="1:5")
    stack.enter_context(host.serve(every=0.2))
    # In real use, the trustees are run by people who are independent of the host and of each other.
    for name in ("second trustee", "third trustee"):
        trustee = device(name)
        trustee.join(host.invite(trustee=True))
        stack.enter_context(trustee.serve(every=0.2))

    invite, me = host.invite(uses=COOKS + 1), device("me")
    me.join(invite)
    me.rate("r/0042", 4)
    print("Before the first model:", [(pick.id, pick.source) for pick in me.recommend(3)])

    while (round := host.status().round) is None or round.phase != "open":
        time.sleep(0.2)

    def take_part(number: int) -> None:
        with Node.open(Path(folder, f"cook {number}")) as cook:
            cook.join(invite)  # which accepts the trustees, so show the cook the terms with `confirm`
            cook.rate("r/0250", 5)
            cook.sync(ready=True)  # takes a few seconds, so that its timing tells the host nothing

    with ThreadPoolExecutor(COOKS) as pool:
        list(pool.map(take_part, range(COOKS)))
    host.close_round()  # or wait: the host closes it once most members are in
    while not me.status().rounds_in_model:
        time.sleep(0.2)
        me.sync()
    print("After it:", [(pick.id, pick.source) for pick in me.recommend(3)])
