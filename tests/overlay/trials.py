"""The churn and liar trials, which the tests run small and the benchmark large."""

from contextlib import closing

from likemind.overlay import Publication, received_proofs, verify_proof
from tests.overlay.cheats import corrupt
from tests.overlay.network import COMMUNITY, Network


def publish(network, origins, records_each, buckets):
    """Returns, for each record, its origin, bucket and payload, whether or not its put succeeded."""
    random = network.random
    records = [
        (origin, b"bucket %d" % random.randrange(buckets), random.randbytes(40))
        for origin in origins
        for _ in range(records_each)
    ]
    network.together(origin.put([Publication(random.randbytes(32), *rest)]) for origin, *rest in records)
    return records


def share_found(network, records, readers):
    """One get for each bucket, all at once, each by a random reader."""
    buckets = sorted({bucket for _, bucket, _ in records})
    results = network.together(network.random.choice(readers).get([bucket], []) for bucket in buckets)
    found = {record.payload for result in results for bucket in result.values() for record in bucket}
    return sum(payload in found for *_, payload in records) / len(records)


def accused(network, peers):
    proofs = [proof for peer in peers for proof in peer.accusations.proofs()]
    return {verify_proof(proof, COMMUNITY, network.members) for proof in proofs}


def churn_trial(nodes, records_each, buckets, seed):
    """30% of the nodes vanish without a word. Reading starts before the directory or repair react."""
    with closing(Network(nodes, spare=0, seed=seed)) as network:
        records = publish(network, network.relays, records_each, buckets)
        network.vanish(*network.random.sample(network.relays, round(0.3 * nodes)))
        survivors = [peer for peer in network.relays if peer in network.peers]
        found = share_found(network, records, survivors)
        return {"records": len(records), "found": found, "honest_accused": len(accused(network, survivors))}


def liar_trial(nodes, records_each, buckets, seed):
    """20% of the nodes misbehave from the start. Afterwards each origin reads one of its own buckets."""
    with closing(Network(nodes, spare=0, seed=seed, proof_hold=0)) as network:
        cheats = network.random.sample(network.relays, round(0.2 * nodes))
        corrupt(cheats)
        honest = [peer for peer in network.relays if peer not in cheats]
        records = publish(network, honest, records_each, buckets)
        found = share_found(network, records, honest)
        network.together(origin.get([bucket], []) for origin, bucket, _ in records[::records_each])
        at_host = received_proofs(network.host.context.database).keys()
        guilty = {peer.context.identity.key for peer in cheats}
        return {
            "records": len(records),
            "found": found,
            "deniers": len(cheats[::4]),
            "proven_at_host": len(at_host & guilty),
            "honest_accused": len((accused(network, honest) | at_host) - guilty),
        }
