"""Ethereum accounts. Each derives from a secret that Likemind already keeps, so there is no wallet."""

from btclib_secp256k1 import keys, recovery
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from likemind.errors import NotReady

try:
    from Crypto.Hash import keccak as _keccak
except ImportError as error:
    raise NotReady(
        "Ethereum support is not installed; run `pip install '.[ethereum]'` in your clone of Likemind."
    ) from error

ADDRESS_BYTES = 20


class Account:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self.address = keccak(keys.pubkey_from_prvkey(key, compressed=False)[1:])[-ADDRESS_BYTES:]

    @classmethod
    def of(cls, secret: bytes) -> Account:
        return cls(HKDF(SHA256(), 32, None, b"likemind ethereum account").derive(secret))

    def sign(self, message: bytes) -> tuple[int, int, int]:
        """The parity, r and s of a signature on the message's Keccak hash."""
        signature, parity = recovery.sign(keccak(message), self._key)
        return parity, int.from_bytes(signature[:32]), int.from_bytes(signature[32:])

    def transaction(self, chain: int, nonce: int, gas: int, to: bytes, data: bytes) -> bytes:
        """A legacy transaction (EIP-155) at gas price 0, so accounts need no ether. No `to` deploys."""
        fields = nonce, 0, gas, to, 0, data
        parity, r, s = self.sign(_rlp(*fields, chain, 0, 0))
        return _rlp(*fields, 2 * chain + 35 + parity, r, s)

    @property
    def first_contract(self) -> bytes:
        """Where a contract lands if deploying it is this account's first transaction."""
        return keccak(_rlp(self.address, 0))[-ADDRESS_BYTES:]


def keccak(data: bytes) -> bytes:
    return _keccak.new(digest_bits=256, data=data).digest()


def _rlp(*fields: int | bytes) -> bytes:
    """A flat list, which is all that a legacy transaction needs."""
    strings = (_shortest(field) if isinstance(field, int) else field for field in fields)
    return _framed(0xC0, b"".join(s if len(s) == 1 and s[0] < 0x80 else _framed(0x80, s) for s in strings))


def _framed(base: int, payload: bytes) -> bytes:
    if len(payload) <= 55:
        return bytes([base + len(payload)]) + payload
    length = _shortest(len(payload))
    return bytes([base + 55 + len(length)]) + length + payload


def _shortest(number: int) -> bytes:
    return number.to_bytes((number.bit_length() + 7) // 8)
