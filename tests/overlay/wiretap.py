"""Records every datagram, and everything that each node decrypts."""

from typing import NamedTuple

from likemind.methods.neighbours.overlay.channel import Channel
from likemind.methods.neighbours.overlay.keys import Identity, pack_address
from likemind.methods.neighbours.overlay.transport import Transport


class Datagram(NamedTuple):
    source: tuple
    destination: tuple
    data: bytes


class Sighting(NamedTuple):
    """`observer` decrypted `plain`, out of a datagram from `source`."""

    observer: tuple
    source: tuple
    plain: bytes


class Wiretap:
    def __init__(self, monkeypatch):
        self.datagrams = []
        self.sightings = []
        self._arriving = None
        send, receive = Transport.send, Transport.datagram_received
        decrypt, unseal = Channel.decrypt, Identity.unseal

        def tapped_send(transport, destination, data):
            self.datagrams.append(Datagram(transport.get_address(), tuple(destination), data))
            send(transport, destination, data)

        def tapped_receive(transport, data, source):
            self._arriving = transport.get_address(), source
            receive(transport, data, source)
            self._arriving = None

        def tapped_decrypt(channel, data):
            plain = decrypt(channel, data)
            self.sightings.append(Sighting(*self._arriving, plain))
            return plain

        def tapped_unseal(identity, sealed, purpose):
            plain = unseal(identity, sealed, purpose)
            # A letter or a question is opened a moment after the datagram that brought it.
            arrival = self._arriving or next(it[:2] for it in reversed(self.sightings) if sealed in it.plain)
            self.sightings.append(Sighting(*arrival, plain))
            return plain

        monkeypatch.setattr(Transport, "send", tapped_send)
        monkeypatch.setattr(Transport, "datagram_received", tapped_receive)
        monkeypatch.setattr(Channel, "decrypt", tapped_decrypt)
        monkeypatch.setattr(Identity, "unseal", tapped_unseal)

    def naming(self, peer):
        """What others received from this member's address, or with its key, id or address inside."""
        key = peer.context.identity.key
        marks = key[:32], key[32:], peer.context.me, pack_address(peer.address)
        others = [it for it in self.sightings if it.observer != peer.address]
        return [it for it in others if it.source == peer.address or any(mark in it.plain for mark in marks)]

    def showing(self, secrets, but_not_to):
        others = [it for it in self.sightings if it.observer != but_not_to.address]
        return [it for it in others if any(secret in it.plain for secret in secrets)]
