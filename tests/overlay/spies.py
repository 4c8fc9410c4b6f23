"""Each of ten relays keeps all that it sees of the others' buckets, and then guesses alone whose each is.

The tests run these trials short, and the benchmark for a month.
"""

from collections import Counter, defaultdict
from contextlib import closing
from statistics import fmean

import numpy as np

from likemind.methods.neighbours.overlay.links import SILENT_SECONDS
from likemind.methods.neighbours.overlay.statements import Record, parse
from likemind.methods.neighbours.overlay.wire import Extend, Forward, Index, Store
from likemind.overlay import Publication, alias_key
from tests.overlay.network import Network

RELAYS = 10
ROLES = "last hop", "middle", "asked", "any hop"
HOURS_IN_A_STEP = 2
STEPS_IN_A_SHIFT = 4
STEPS_IN_A_DAY = 24 // HOURS_IN_A_STEP


class Spy:
    """It changes nothing. Operations never overlap, so it can match all that it sees by its timing."""

    def __init__(self, peer):
        self.me = peer.context.me
        self.counts = defaultdict(Counter)
        self.always_online = {}
        self.stored = []
        self._seen = set()
        self.run_on(peer)

    def run_on(self, peer):
        self.peer = peer
        for handlers, kind in [(peer.links.handlers, it) for it in (Index, Store)] + [
            (peer.relay.handlers, it) for it in (Extend, Forward)
        ]:
            handlers[kind] = self._watching(handlers[kind])

    def file_under(self, bucket):
        """A middle hop that is shown no bucket has nothing to file its sighting under."""
        seen, self._seen = self._seen, set()
        if any(role != "next hop" for role, _ in seen):
            self.counts[bucket].update(seen | {("any hop", it) for role, it in seen if role != "asked"})
            online = set(self.peer.directory.online())
            self.always_online[bucket] = self.always_online.get(bucket, online) & online

    def hit_rate(self, owner, suspects, role, extreme):
        """It names whoever it saw least, or most, in one role."""
        suspects = suspects & self.always_online.get(owner, suspects)
        return _hit_rate({it: self.counts[owner][role, it] for it in suspects}, owner, extreme)

    def _watching(self, honest):
        async def handler(source, ask):
            if isinstance(ask, Forward):
                self._seen |= {("middle", source.previous.member), ("asked", ask.member)}
            elif isinstance(ask, Extend):
                self._seen.add(("next hop", ask.member))
            else:
                self._seen.add(("last hop", source.member))
            if isinstance(ask, Store):
                self.stored.append(parse(ask.record, Record).content)
            return await honest(source, ask)

        return handler


def lookup_trial(operation, times, seed, away=0):
    """Each relay reads, or puts in, a bucket of its own so many times. Each time, `away` of them are off.

    Returns for each rule the hit rate of each spy on each bucket. A guard counts as right, since it sees
    when its origin acts. The others are told who the guard is, since they could work that out.
    """
    with _network(seed) as network:
        spies, guards = [Spy(peer) for peer in network.relays], defaultdict(set)
        for _ in range(times):
            present = _change_shifts(network, spies, away) if away else spies
            for spy in present:
                if operation == "get":
                    network.read(spy.peer, spy.me)
                else:
                    assert network.publish(spy.peer, spy.me, secret=2 * spy.me)
                guards[spy.me].add(spy.peer.paths.kept_guard())
                for other in present:
                    other.file_under(spy.me)

    def rate(spy, owner, rule):
        suspects = {it for it in guards if spy.me not in {it, *guards[it]}} - guards[owner]
        return 1 if spy.me in guards[owner] else spy.hit_rate(owner, suspects, *rule)

    return {
        (role, extreme): [rate(spy, it, (role, extreme)) for spy in spies for it in guards if it != spy.me]
        for role in ROLES
        for extreme in (min, max)
    }


def best_odds(trials):
    return max(fmean(rate for trial in trials for rate in trial[rule]) for rule in trials[0])


def renewal_trial(days, aliases, seed, away, held=True):
    """Each relay renews its aliases every 3 to 7 days. `away` of them are off, others every eight hours.

    A spy is told when each renewal first reached any storer, how long renewals take, and who was online when.
    As a guard it is told how many its origin sent. It names the likeliest owner. Returns its mean hit rate.
    """
    steps = days * STEPS_IN_A_DAY
    online, sent = np.zeros((2, RELAYS, steps))
    guards = np.full((RELAYS, steps), -1)
    sent_at, appeared = defaultdict(list), defaultdict(dict)
    with _network(seed) as network:
        spies, random = [Spy(peer) for peer in network.relays], network.random
        ids = [spy.me for spy in spies]
        owners = {random.randbytes(32): owner for owner in range(RELAYS) for _ in range(aliases)}
        due = {secret: random.uniform(0, 5) * STEPS_IN_A_DAY for secret in owners}
        for step in range(steps):
            network.wait(HOURS_IN_A_STEP * 3600)
            if step % STEPS_IN_A_SHIFT == 0:
                present = _change_shifts(network, spies, away)
            _refresh(network, present)
            online[:, step] = [spy in present for spy in spies]
            for secret, owner in owners.items():
                if due[secret] <= step and online[owner, step]:
                    peer, record = spies[owner].peer, Publication(secret, secret[:1], b"tips")
                    assert network.run((peer.renew if held else peer.put)([record])) == [True]
                    due[secret] = step + random.uniform(3, 7) * STEPS_IN_A_DAY
                    sent[owner, step] += 1
                    guards[owner, step] = ids.index(peer.paths.kept_guard())
                    sent_at[alias_key(secret)].append(step)
            for _ in range(2):
                network.together(spy.peer.holder.release_due() for spy in present)
            for spy in spies:
                while spy.stored:
                    record = spy.stored.pop()
                    appeared[record.alias].setdefault(record.expires, step)

    times = {secret: sorted(appeared[alias_key(secret)].values()) for secret in owners}
    delays = [
        late - early
        for secret in owners
        for early, late in zip(sent_at[alias_key(secret)], times[secret], strict=False)
    ]
    kernel = np.bincount(delays) / len(delays)
    # Renewals that fell due during an absence go out at its end.
    waking = np.diff(online, prepend=1) > 0
    usual = np.zeros_like(sent)
    for moments in (waking, (online > 0) & ~waking):
        usual[moments] = sent[moments].mean() if moments.any() else 0
    rates = []
    for spy in range(RELAYS):
        watched = np.array([_last_known(row) == spy for row in guards])
        activity = np.where(watched, sent, usual)
        expected = np.array([np.convolve(row, kernel) for row in activity])
        for secret, owner in owners.items():
            if owner != spy:
                likelihoods = dict(enumerate(expected[:, times[secret]].prod(axis=1)))
                del likelihoods[spy]
                rates.append(_hit_rate(likelihoods, owner, max))
    return {"odds": fmean(rates), "mean_delay_hours": HOURS_IN_A_STEP * fmean(delays)}


def _last_known(row):
    return row[np.maximum.accumulate(np.where(row >= 0, np.arange(len(row)), 0))]


def _hit_rate(scores, owner, extreme):
    """A tie is broken at random."""
    named = [it for it, score in scores.items() if score == extreme(scores.values())]
    return (owner in named) / max(len(named), 1)


def _network(seed):
    """Without upkeep, which would take most of a month's time."""
    return closing(Network(RELAYS, spare=0, seed=seed, upkeep_seconds=1e9, check_seconds=1e9))


def _change_shifts(network, spies, away):
    present = network.random.sample(spies, len(spies) - away)
    for spy in spies:
        old = spy.peer
        if old in network.peers and spy not in present:
            network.run(old.close())
            network.peers.remove(old)
        elif old not in network.peers and spy in present:
            spy.run_on(network.start(True, network.secrets[old], old.context.database))
    network.wait(2 * SILENT_SECONDS)
    _refresh(network, present)
    return present


def _refresh(network, spies):
    """Each announces itself, and then hears of the others."""
    for _ in range(2):
        network.together(spy.peer.status() for spy in spies)
