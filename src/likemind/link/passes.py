"""How a request shows whose it is. A pass is good at one host only, and travels inside its TLS."""

from functools import lru_cache

from likemind.community.keys import Signer, is_signed

HEADER = "likemind-pass"
PASS_LENGTH = 2 * (32 + 64)


def make_pass(signer: Signer, community: bytes, pin: bytes) -> str:
    return (signer.public + signer.sign("pass", community + pin)).hex()


@lru_cache(maxsize=20_000)
def holder_of(text: str, community: bytes, pin: bytes) -> bytes | None:
    try:
        data = bytes.fromhex(text)
    except ValueError:
        return None
    return data[:32] if is_signed(data[:32], data[32:], "pass", community + pin) else None
