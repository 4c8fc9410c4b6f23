"""One sync: everything that is due from this node, in order. `sync`, `serve` and the demo all run this."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from likemind.community.rounds import MODEL
from likemind.errors import BadInput, LikemindError, Refused, StorageFailed, Unreachable
from likemind.link.addresses import public_url
from likemind.node.backends import tend_backends
from likemind.node.base import NodeBase
from likemind.node.contributing import contribute_to_model
from likemind.node.methods import OPT_IN_METHODS
from likemind.roles.host import do_host_steps
from likemind.roles.party import Party
from likemind.roles.trustee import destroy_spent_keys, do_trustee_steps

MOST_PASSES = 40
ADDRESSES_KEPT = 4


def do_what_is_due(node: NodeBase, party: Party) -> None:
    """A step sees the result of every entry queued before it, so the passes end when none queues any."""
    party.follow()
    refused: set[str] = set()
    for _ in range(MOST_PASSES):
        if node.home.joined.leaving:
            return
        heed_ledger(node, party)
        if party.queued():
            refusals = set(party.deliver().values())
            party.notes += [f"An entry was not accepted. {reason}" for reason in refusals - refused]
            if refusals & refused:
                return
            refused |= refusals
            continue
        destroy_spent_keys(party)
        party.read()
        for step in _steps(node, party):
            step()
            if party.queued():
                break
        else:
            break
    tend_backends(node.home.joined, party)


def remember_address(node: NodeBase, address: str) -> None:
    """Earlier addresses are kept, in case the new one is not in use yet."""
    url = public_url(address)
    others = (known for known in node.home.joined.addresses if known != url)
    node.home.change(addresses=(url, *others)[:ADDRESSES_KEPT])


def _steps(node: NodeBase, party: Party) -> Iterator[Callable[[], None]]:
    membership, allowed = node.home.joined, party.state.charter.methods
    if not membership.unagreed:
        yield partial(contribute_to_model, node, party)
        yield partial(do_trustee_steps, party, membership.terms, node.randomness)
    if party.organises:
        yield partial(do_host_steps, party)
    for name in OPT_IN_METHODS:
        if name in allowed or name in membership.sharing:
            yield partial(_run_method, node, party, name)


def _run_method(node: NodeBase, party: Party, name: str) -> None:
    """One method's trouble must not hold up the others."""
    allowed, consent = name in party.state.charter.methods, node.consent(name)
    try:
        if allowed and party.organises:
            node.method(name).organise(party)
        if not (allowed and node.is_paused(name)) and not party.queued():
            if consent and name not in (shared := node.home.recall("ever shared", list[str]) or []):
                node.home.remember("ever shared", [*shared, name])
            node.method(name).sync(party, consent)
    except Unreachable, StorageFailed:
        raise
    except LikemindError as error:
        party.problems.append(f"{name}: {error}")


def heed_ledger(node: NodeBase, party: Party) -> None:
    """Take up a new address or stricter terms. Under weaker ones, stop sharing, even what is queued."""
    state, membership = party.state, node.home.joined
    if not state.is_member(party.key):
        raise Refused(
            "This member was revoked by the organiser; run `likemind leave`, and ask for a new invite."
        )
    if state.address and state.address not in membership.addresses:
        with suppress(BadInput):
            remember_address(node, state.address)
    # The organiser made these changes, and so has agreed to them.
    unagreed = () if party.organises else tuple(state.terms.weakenings(membership.terms))
    terms = membership.terms if unagreed else state.terms
    if (terms, unagreed) != (membership.terms, membership.unagreed):
        node.home.change(terms=terms, unagreed=unagreed)
        if unagreed:
            party.notes.append(f"Sharing has stopped, because {'; '.join(unagreed)}. See `likemind agree`.")
    for name, consent in membership.sharing.items():
        if unagreed or consent.settings != state.charter.methods.get(name):
            party.discard(name)
    round = state.live_round(MODEL)
    if unagreed or round is None or round.phase == "keys":
        party.discard(MODEL)
