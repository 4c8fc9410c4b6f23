"""Uses every feature, from the import of IPv8 onwards, and prints what the process did with sockets."""

import sys
from contextlib import closing


def main():
    destinations, other_calls = set(), []

    def watch(event, arguments):
        if event in ("socket.sendto", "socket.sendmsg", "socket.connect"):
            destinations.add(tuple(arguments[1]))
        elif event.startswith("socket.get"):
            other_calls.append((event, arguments))

    sys.addaudithook(watch)
    from tests.overlay.network import Network

    async def answer(request):
        return request

    with closing(Network(relays=7)) as network:
        origin = network.visitor()
        network.publish(origin, b"bucket")
        network.read(origin, b"bucket")
        network.run(origin.check([b"bucket"]))
        network.run(origin.send(network.host_key, [b"proposal"], hold=10))
        network.run(network.relays[0].ask([(network.run(origin.listen(answer)).address, b"question")]))
        network.wait(60)
        members = {peer.address for peer in network.peers}
    print(f"members contacted: {len(destinations & members)} of {len(members)}")
    print(f"anything else: {[*(destinations - members), *other_calls]}")


if __name__ == "__main__":
    main()
