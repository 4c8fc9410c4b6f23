"""The protocol page's test vectors, worked out once by Likemind and once from the page's own recipe."""

import re
from hashlib import sha256
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from likemind.adapters import crypto
from likemind.protocol.crypto import Signer, add_streams
from likemind.protocol.entries import sign_entry
from likemind.protocol.invites import InviteCode
from likemind.protocol.membership import Found
from likemind.protocol.wire import cid_of
from tests.clubs import FOLD
from tests.protocol.world import CHARTER

PAGE = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text(encoding="utf-8")
SECRET = bytes(range(32))


def published(name):
    block = PAGE.split("## Test vectors")[1].split("```")[1]
    return "".join(re.search(rf"^{name}((?: +\S+\n)+)", block, re.MULTILINE)[1].split())


def test_the_founding_entry_and_its_head():
    entry = sign_entry(Signer(crypto, SECRET), None, 0, Found(CHARTER, "https://club.example:8470", True))
    state = FOLD.begin(1_000, entry)
    assert entry.hex() == published("entry")
    assert entry[:64] == Ed25519PrivateKey.from_private_bytes(SECRET).sign(b"likemind entry\0" + entry[64:])
    assert state.community.hex() == sha256(entry).hexdigest() == published("community")
    by_hand = sha256(bytes(32) + (1_000).to_bytes(32) + state.community).hexdigest()
    assert state.head.hex() == by_hand == published("head")


def test_the_mask():
    by_hand = Cipher(algorithms.AES(SECRET), modes.ECB()).encryptor().update(bytes(16))
    assert (
        add_streams(crypto, np.zeros(4, "<u4"), [SECRET]).tobytes().hex()
        == by_hand.hex()
        == published("mask")
    )


def test_the_cid_and_the_invite():
    assert cid_of(b"likemind") == published("cid")
    invite = InviteCode("https://club.example:8470", bytes.fromhex(published("community")), bytes(32), SECRET)
    assert InviteCode.parse(published("invite")) == invite
