"""IPv8's tunnel handshake and cipher, with the replay check that it lacks, and the layers of a cell."""

from ipv8.keyvault.private.openssl import OpenSSLSK
from ipv8.messaging.anonymization.crypto import CryptoException, TunnelCrypto
from ipv8.messaging.anonymization.tunnel import BACKWARD, FORWARD

from .keys import Identity, agreement_half
from .wire import INNER_BYTES, Call, Created, Dropped, decode, encode, pad, unpad

COUNTER_BYTES = 8
OVERHEAD = COUNTER_BYTES + 16
# A packet that this many later ones have overtaken is treated as a replay.
REPLAY_WINDOW = 1_024
_WINDOW_MASK = (1 << REPLAY_WINDOW) - 1
_CRYPTO = TunnelCrypto()


class Channel:
    def __init__(self, shared_secret: bytes, sending: int, receiving: int) -> None:
        self._keys = _CRYPTO.generate_session_keys(shared_secret)
        self._sending = sending
        self._receiving = receiving
        self._highest = 0
        self._seen = 0

    def encrypt(self, data: bytes) -> bytes:
        return self._keys.encrypt_str(data, self._sending)

    def decrypt(self, data: bytes) -> bytes:
        try:
            plain = self._keys.decrypt_str(data, self._receiving)
        except (ValueError, RuntimeError) as error:
            raise Dropped("malformed") from error
        self._admit(int.from_bytes(data[:COUNTER_BYTES]))
        return plain

    def _admit(self, counter: int) -> None:
        age = self._highest - counter
        if age < 0:
            self._seen = (self._seen << min(-age, REPLAY_WINDOW) | 1) & _WINDOW_MASK
            self._highest = counter
        elif age >= REPLAY_WINDOW or self._seen >> age & 1:
            raise Dropped("replayed")
        else:
            self._seen |= 1 << age


class Offer:
    """The first half of a handshake. It says nothing about who makes it."""

    def __init__(self, peer_key: bytes) -> None:
        self._peer = agreement_half(peer_key)
        self._secret = OpenSSLSK.generate("curve25519")
        self.public = self._secret.get_crypt_pk()

    def complete(self, created: Created) -> Channel:
        """Only the holder of the peer's key has the other end of the result."""
        try:
            shared = _CRYPTO.verify_and_generate_shared_secret(
                self._secret, created.key, created.authenticator, self._peer
            )
        except (ValueError, CryptoException) as error:
            raise Dropped("malformed") from error
        return Channel(shared, FORWARD, BACKWARD)


def accept(identity: Identity, offer: bytes) -> tuple[Channel, Created]:
    try:
        shared, key, authenticator = _CRYPTO.generate_diffie_shared_secret(offer, identity.private)
    except ValueError as error:
        raise Dropped("malformed") from error
    return Channel(shared, BACKWARD, FORWARD), Created(key, authenticator)


HOPS = 3
_CORE, _LAYER = b"\0", b"\1"


def wrap_call(channel: Channel, call: Call) -> bytes:
    return channel.encrypt(_CORE + pad(encode(call), INNER_BYTES))


def wrap_layer(channel: Channel, body: bytes) -> bytes:
    return channel.encrypt(_LAYER + body)


def peel(channel: Channel, body: bytes) -> Call | bytes:
    """A call, or what is to be passed on. A full-sized core leaves no room for a fourth layer."""
    plain = channel.decrypt(body)
    if len(plain) <= INNER_BYTES:
        raise Dropped("malformed")
    if plain[:1] == _LAYER:
        return plain[1:]
    call: Call = decode(unpad(plain[1:]), Call)
    return call
