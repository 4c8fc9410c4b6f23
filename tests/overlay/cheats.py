"""Ways for a relay to misbehave. Each goes on announcing itself, so that origins keep choosing it."""

import asyncio

from likemind.methods.neighbours.overlay.statements import Listing, parse
from likemind.methods.neighbours.overlay.wire import (
    Done,
    Extend,
    Failed,
    Fetch,
    Forward,
    Index,
    Records,
    Store,
)


def replace(handlers, kind, change):
    """Passes each honest answer through `change(ask, answer)`."""
    honest = handlers[kind]

    async def handler(source, ask):
        return change(ask, await honest(source, ask))

    handlers[kind] = handler


async def never(source, ask):
    await asyncio.Event().wait()


def drop(peer):
    """Joins circuits, and then does none of the work."""
    peer.links.handlers |= dict.fromkeys((Store, Index, Fetch), never)
    peer.relay.handlers[Forward] = never


def drop_cells(peer):
    """Answers for itself, but passes nothing on."""
    peer.relay.handlers |= dict.fromkeys((Extend, Forward), never)


def deny(peer):
    """Signs receipts, and then signs that it holds nothing."""

    def empty(ask, answer):
        listing = parse(answer.content, Listing).content
        denial = Listing(
            listing.storer, listing.run, ask.bucket, ask.challenge, listing.time, ask.after, b"", False
        )
        return Done(peer.context.sign(denial))

    replace(peer.links.handlers, Index, empty)


def forge(peer):
    """Lists its records, but hands over altered ones."""
    replace(peer.links.handlers, Fetch, lambda _, page: Records([it[:-1] + b"!" for it in page.records]))


def censor(peer, accomplices):
    """As a last hop, lets only its accomplices be heard."""
    replace(
        peer.relay.handlers, Forward, lambda ask, answer: answer if ask.member in accomplices else Failed()
    )


def corrupt(peers):
    """Makes a quarter each drop errands, drop cells, deny and forge. The liars also censor together."""
    accomplices = {peer.context.me for peer in peers}
    for at, peer in enumerate(peers):
        (deny, drop, forge, drop_cells)[at % 4](peer)
        if at % 2 == 0:
            censor(peer, accomplices)
