"""Each decoder of others' bytes returns a value or raises its own error, whatever it is given.

The ledger's entries are in `community/test_decoders.py`.
"""

import io
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw

from likemind import Node
from likemind.adapters import crypto
from likemind.adapters.kubo import Kubo
from likemind.catalogue.item import Item
from likemind.errors import BadInput, Refused, Unreachable, Untrustworthy
from likemind.maths.profiles import Profiles
from likemind.methods.buckets.perturbation import as_cells, read_cells
from likemind.methods.model.starter import decode_starter, fit_starter
from likemind.methods.neighbours import records
from likemind.methods.private_knn import elgamal
from likemind.methods.private_knn.exchange import SealedMessage, open_message, seal_messages
from likemind.methods.spaces import TasteSpace
from likemind.protocol.wire import cid_of
from tests.extras import NO_IPV8

SECRET, READER, WRITER = bytes(range(32)), b"r" * 32, b"w" * 32
MESSAGE = SealedMessage(cid_of(b"query"), b"reply", [1, 2], {3: 40})
VECTOR = np.array([100, -50])
QUERY = elgamal.encrypt(SECRET, VECTOR)
NOWHERE = "http://127.0.0.1:1"

# Bytes that random ones seldom hit on: deep nesting, huge lengths, and text that is not UTF-8.
AWKWARD = [
    b"\x91" * 50_000,
    b"\x81\xa1x" * 20_000,
    b"[" * 50_000,
    b"\xdd\xff\xff\xff\xff",
    b"\xc6\xff\xff\xff\xff",
    b"\xcf" + b"\xff" * 8,
    b"\xa1\xff",
    b"\x81\xa1\xff\x00",
    b'"\xff"',
]


class Decoder(NamedTuple):
    read: Callable[[bytes], object]
    sample: bytes
    refusal: type[Exception] | tuple[type[Exception], ...] = Untrustworthy


def overlay_decoders():
    if not find_spec("ipv8"):
        return {"overlay": pytest.param(None, marks=pytest.mark.skip(reason=NO_IPV8))}
    from likemind.methods.neighbours.overlay import statements, wire

    def message(frame):
        return Decoder(partial(wire.decode, kind=wire.Frame), wire.encode(frame))

    def statement(content):
        signed = bytes(statements.SIGNATURE_BYTES) + wire.encode(content)
        return Decoder(partial(statements.parse, kind=type(content)), signed)

    key = bytes(wire.ID_BYTES)
    return {
        "overlay request": message(wire.Request(1, wire.Fetch(key, [bytes(8)]))),
        "overlay reply": message(wire.Reply(1, wire.Done())),
        "overlay record": statement(statements.Record(key, READER, 9, b"tips")),
        "overlay listing": statement(statements.Listing(key, 1, key, key, 9, b"", bytes(12), True)),
    }


def from_an_alias(value, shape):
    def read(data):
        if records.decode(data, shape) is None:
            raise Untrustworthy

    return Decoder(read, records.encode(value))


def read_bundle(bundle):
    return open_message(crypto, bundle, SECRET, b"community", WRITER, READER)


def bundle_of(message):
    return seal_messages(crypto, {READER: (crypto.sealing_key(SECRET), message)}, b"community", WRITER)


def read_message(text):
    """A mate can seal any bytes."""
    return read_bundle(bundle_of(Raw(text))) if text else read_bundle(b"")


def read_rpc_logs(reply):
    pytest.importorskip("Crypto")
    from likemind.adapters.ethereum.rpc import Rpc

    rpc = Rpc(NOWHERE)
    rpc.node.post = lambda *_: (200, reply)
    return rpc.logs(bytes(20), 0, 1)


def read_rpc_revert(reply):
    with suppress(Refused):
        read_rpc_logs(reply)


def read_kubo_identity(reply):
    kubo = Kubo(NOWHERE)
    kubo.node.post = lambda *_: (200, reply)
    return kubo.identify()


def read_kubo_stacks(reply):
    kubo = Kubo(NOWHERE)
    kubo.node.post = lambda path, *_: (200, reply if "/diag" in path else b'{"ID":"12D3"}')
    kubo.check_private()


def kubo_stacks():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("goroutines.stacks"), "libp2p.PNetChecker", zipfile.ZIP_DEFLATED)
    return file.getvalue()


def small_starter():
    return fit_starter(Profiles.from_ratings([0, 0, 1, 1, 2], [0, 1, 0, 2, 1], [5, 4, 3, 5, 4], 3, 3), 0.5)


REVERT = b"08c379a0" + b"%064x%064x" % (32, 2) + b"no".hex().encode()
DECODERS = {
    **overlay_decoders(),
    "card": from_an_alias(records.Card(records.pack_items([1, 2]), b"endpoint"), records.Card),
    "question": from_an_alias(records.Estimate(records.pack_items([1])), records.Estimate | records.Request),
    "suggestions": from_an_alias({1: 45, 2: 50}, records.Suggestions),
    "proposal": from_an_alias(Item("tt1", "Heat", 1995, ("Crime",)), Item),
    "bundle of messages": Decoder(read_bundle, bundle_of(MESSAGE)),
    "message": Decoder(read_message, records.encode(MESSAGE)),
    "encrypted query": Decoder(partial(elgamal.reply, vector=VECTOR), QUERY),
    "encrypted reply": Decoder(partial(elgamal.decrypt, SECRET, dimension=2), elgamal.reply(QUERY, VECTOR)),
    "open profile": Decoder(partial(read_cells, count=3, scale=(1, 5)), as_cells([1, 3, 5]).tobytes()),
    "taste basis": Decoder(TasteSpace.decode, TasteSpace(np.eye(3, 2, dtype=np.float32)).encode()),
    "starter": Decoder(decode_starter, small_starter()),
    "Ethereum logs": Decoder(read_rpc_logs, b'{"id":0,"result":[{"data":"0x00ff"}]}', Unreachable),
    "Ethereum revert": Decoder(read_rpc_revert, b'{"id":0,"error":{"data":"0x%s"}}' % REVERT, Unreachable),
    "Kubo identity": Decoder(read_kubo_identity, b'{"ID":"12D3","Addresses":[]}', Unreachable),
    "Kubo stacks": Decoder(read_kubo_stacks, kubo_stacks(), (Unreachable, BadInput)),
}
each_decoder = pytest.mark.parametrize("decoder", DECODERS.values(), ids=DECODERS)


def damaged(sample):
    """Arbitrary bytes, or the sample with a few of them in the place of some of its own."""
    spliced = st.builds(
        lambda at, lost, new: sample[:at] + new + sample[at + lost :],
        st.integers(0, len(sample)),
        st.integers(0, 4),
        st.binary(max_size=4),
    )
    return st.binary(max_size=200) | spliced


@each_decoder
def test_a_sample_is_read_and_every_truncation_of_it_refused(decoder):
    decoder.read(decoder.sample)
    for length in range(len(decoder.sample)):
        with pytest.raises(decoder.refusal):
            decoder.read(decoder.sample[:length])


@each_decoder
def test_awkward_bytes_at_any_place_raise_no_other_error(decoder):
    for at in range(min(len(decoder.sample), 100)):
        for awkward in AWKWARD:
            with suppress(decoder.refusal):
                decoder.read(decoder.sample[:at] + awkward + decoder.sample[at + 1 :])


@each_decoder
@settings(max_examples=40)
@given(st.data())
def test_arbitrary_bytes_raise_no_other_error(decoder, data):
    with suppress(decoder.refusal):
        decoder.read(data.draw(damaged(decoder.sample)))


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with Node.open(folder / "home") as node:
        node.rate("Heat (1995)", 4)
        node.backup(folder / "backup", encrypt=False)
    return (folder / "backup").read_bytes()


def ratings_restored(folder, content):
    """None if the file is refused, which must leave the home empty."""
    (folder / "backup").write_bytes(content)
    with Node.open(folder / "home") as node:
        try:
            node.restore(folder / "backup")
        except BadInput:
            assert node.ratings() == []
            return None
        return [(rated.label, rated.stars) for rated in node.ratings()]


def test_a_truncated_backup_is_refused(backup, tmp_path):
    for length in [*range(0, len(backup), len(backup) // 20), len(backup) - 1]:
        assert ratings_restored(tmp_path, backup[:length]) is None
    assert ratings_restored(tmp_path, backup) == [("Heat (1995)", 4)]


@settings(max_examples=60)
@given(st.data())
def test_a_damaged_backup_is_refused_or_gives_the_same_ratings(backup, tmp_path_factory, data):
    content = data.draw(damaged(backup))
    assert ratings_restored(tmp_path_factory.mktemp("copy"), content) in (None, [("Heat (1995)", 4)])
