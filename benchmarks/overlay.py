"""The overlay on loopback UDP: churn, liars, a spy, a large bucket beside stock IPv8, and cost by size.

Run it from the repository's root with `python -m benchmarks.overlay [PART ...]`. All nodes share one process.
Waits for silent nodes are skipped rather than slept through.
"""

import argparse
import asyncio
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from random import Random
from unittest.mock import patch

from ipv8.community import CommunitySettings
from ipv8.dht.community import MAX_VALUES_IN_FIND, DHTCommunity
from ipv8.dht.routing import NODE_LIMIT_INTERVAL, NODE_LIMIT_QUERIES, Node
from ipv8.keyvault.crypto import default_eccrypto
from ipv8.messaging.interfaces.udp.endpoint import UDPEndpoint, UDPv4Address
from ipv8.peer import Peer
from ipv8.peerdiscovery.network import Network as PeerGraph

from likemind.database import Database
from likemind.methods.neighbours.overlay import statements
from likemind.overlay import Overlay, Publication, Roster, new_secret, public_key
from tests.overlay.network import COMMUNITY, LOOPBACK, Network
from tests.overlay.spies import best_odds, lookup_trial, renewal_trial
from tests.overlay.trials import churn_trial, liar_trial

BUCKET_RECORDS = 200
BUCKET_NODES = 50
PAYLOAD_BYTES = 100
REPEATS = 7


@contextmanager
def counting_datagrams():
    sent, send = [], UDPEndpoint.send

    def counted(endpoint, address, packet):
        sent.append(None)
        send(endpoint, address, packet)

    with patch.object(UDPEndpoint, "send", counted):
        yield sent


def measure(work):
    """Nodes of one process would otherwise skip the signatures that another of them has checked."""
    statements._parse.cache_clear()
    statements._is_signed.cache_clear()
    with counting_datagrams() as sent:
        cpu, wall = time.process_time(), time.perf_counter()
        result = work()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return result, {"cpu_ms": 1000 * cpu, "wall_ms": 1000 * wall, "datagrams": len(sent)}


def median(costs):
    return {name: round(statistics.median(cost[name] for cost in costs), 1) for name in costs[0]}


async def start_stock(stack, count):
    """Built by hand, so that it has no bootstrap hosts, and with LAN address detection off."""
    for module in ("ipv8.overlay", "ipv8.messaging.interfaces.lan_addresses.interfaces"):
        stack.enter_context(patch(f"{module}.get_providers", list))
    nodes = []
    for number in range(count):
        # A node's id begins with a hash of its IP address.
        endpoint = UDPEndpoint(0, f"127.0.0.{number + 1}")
        await endpoint.open()
        address = UDPv4Address(*endpoint.get_address())
        me = Peer(default_eccrypto.generate_key("curve25519"), address)
        node = DHTCommunity(CommunitySettings(my_peer=me, endpoint=endpoint, network=PeerGraph()))
        node.my_estimated_lan = node.my_estimated_wan = address
        nodes.append(node)
    for node in nodes:
        for other in nodes:
            if other is not node:
                entry = Node(other.my_peer.public_key.key_to_bin(), other.my_peer.address)
                node.get_routing_table(entry).add(entry)
    return nodes


async def read_stock(node, key, pause=0):
    """Directly, with no circuit. The reader pauses just enough that storers do not drop its queries."""
    found = set()
    for page in range(BUCKET_RECORDS // MAX_VALUES_IN_FIND):
        if page and page % NODE_LIMIT_QUERIES == 0:
            await asyncio.sleep(pause)
        found |= {value for value, _ in await node.find_values(key, page * MAX_VALUES_IN_FIND)}
    return found


async def stop_stock(nodes):
    for node in nodes:
        await node.unload()
        node.endpoint.close()


def reading(read, payloads):
    found, cost = measure(read)
    return cost | {"records": len(set(found) & set(payloads))}


def bucket():
    """Medians over fresh readers, who take turns. Stock IPv8 is also timed without its limit on queries."""
    random = Random(0)
    payloads, key = [random.randbytes(PAYLOAD_BYTES) for _ in range(BUCKET_RECORDS)], random.randbytes(20)
    costs = {"likemind": [], "stock": [], "stock_without_limit": []}
    with ExitStack() as stack:
        network = stack.enter_context(closing(Network(BUCKET_NODES, spare=REPEATS)))
        network.run(network.relays[0].put([Publication(new_secret(), key, it) for it in payloads]))
        network.wait(30)
        run = stack.enter_context(asyncio.Runner()).run
        stock = run(start_stock(stack, BUCKET_NODES))
        stack.callback(lambda: run(stop_stock(stock)))
        with patch("ipv8.dht.routing.NODE_LIMIT_INTERVAL", 0):
            for payload in payloads:
                run(stock[0].store_value(key, payload))
            for reader in stock[1 : REPEATS + 1]:
                costs["likemind"].append(reading(partial(network.read, network.visitor(), key), payloads))
                costs["stock_without_limit"].append(reading(partial(run, read_stock(reader, key)), payloads))
        costs["stock"].append(
            reading(partial(run, read_stock(stock[-1], key, NODE_LIMIT_INTERVAL)), payloads)
        )
    result = {name: median(runs) for name, runs in costs.items()}
    for name in ("stock", "stock_without_limit"):
        result[name]["likemind_share"] = {
            unit: round(result["likemind"][unit] / result[name][unit], 3) for unit in ("cpu_ms", "wall_ms")
        }
    return result


def cost_at(nodes):
    # Upkeep is put off, so that only the lookup's own datagrams are counted.
    with closing(Network(nodes, spare=1, upkeep_seconds=1e6)) as network:
        origin, join = measure(network.visitor)
        for peer in network.relays:
            network.run(peer.status())
        gets = []
        for number in range(20):
            key = b"bucket %d" % number
            for _ in range(4):
                network.publish(origin, key)
            records, cost = measure(partial(network.read, origin, key))
            assert len(records) == 4
            gets.append(cost)
        return {"nodes": nodes, "get": median(gets), "join": median([join])}


def scale():
    return [cost_at(nodes) for nodes in (50, 100, 200, 500, 1_000)]


def upkeep():
    """Datagrams that an idle relay sends in a minute, over five minutes."""
    rates = {}
    for nodes in (50, 200):
        with closing(Network(nodes)) as network:
            network.wait(60)
            rates[nodes] = round(measure(partial(network.wait, 300))[1]["datagrams"] / nodes / 5, 1)
    return rates


def club():
    """Thirty relays through the synchronous interface, on the real clock."""
    secrets = [new_secret() for _ in range(32)]
    members = dict.fromkeys(map(public_key, secrets))
    host = next(iter(members))

    def start(secret, relay=True):
        return Overlay(secret, COMMUNITY, Roster(host, members), Database(None), LOOPBACK, relay)

    def sync(node):
        keys = [b"table %d, value %d" % (table, node.address[1] % 5) for table in range(16)]
        assert all(node.put([Publication(new_secret(), key, bytes(PAYLOAD_BYTES)) for key in keys]))
        assert sum(map(bool, node.get(keys, [new_secret() for _ in range(4)]).values())) == len(keys)

    def everyone():
        nodes = [stack.enter_context(start(secret)) for secret in secrets[1:-1]]
        with ThreadPoolExecutor(len(nodes)) as pool:
            list(pool.map(sync, nodes))

    def one_sync():
        with start(secrets[-1], relay=False) as node:
            sync(node)

    with ExitStack() as stack:
        members[host] = stack.enter_context(start(secrets[0])).address
        return {"thirty_nodes": median([measure(everyone)[1]]), "one_sync": median([measure(one_sync)[1]])}


def churn():
    return [churn_trial(nodes=200, records_each=3, buckets=300, seed=seed) for seed in (2, 3)]


def liars():
    return [liar_trial(nodes=200, records_each=3, buckets=300, seed=seed) for seed in (2, 3)]


def spy():
    """How often one relay of ten names the owner of a bucket or an alias. Chance is one in nine."""

    def lookups(operation, times, seeds, away):
        return best_odds([lookup_trial(operation, times, seed, away) for seed in range(seeds)])

    def renewals(away, held):
        return [renewal_trial(30, 16, seed, away, held) for seed in range(2)]

    return {
        f"{away} away": {
            "a month of reads": lookups("get", 720, 3 if away else 12, away),
            "one put": lookups("put", 1, 30, away),
            "a month of renewals": renewals(away, held=True),
            "a month of renewals put at once": renewals(away, held=False),
        }
        for away in (0, 3)
    }


def main():
    parts = {part.__name__: part for part in (bucket, club, churn, liars, scale, spy, upkeep)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; by default all")
    for name in parser.parse_args().parts or parts:
        if name not in parts:
            parser.error(f"{name} is not one of {', '.join(parts)}")
        print(json.dumps({name: parts[name]()}), flush=True)


if __name__ == "__main__":
    main()
