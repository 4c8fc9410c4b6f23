"""The sealed letters of `private-knn`.

A member keeps one blob on the ledger with a letter for each mate. A letter holds everything that its writer
has to say to that mate so far, so a new blob simply replaces the last, and nothing is lost however long
anyone stays offline. All letters in a blob have one length, which hides whom the member is asking.
"""

from typing import Annotated

from msgspec import Meta, Struct

from likemind.community.wire import Cid, Count, Key, decode, encode
from likemind.errors import Refused, Untrustworthy
from likemind.limits import buckets as limits
from likemind.limits.community import BLOB_BYTES
from likemind.methods.private_knn.settings import Settings
from likemind.privacy import masking

Bundle = Annotated[dict[Key, bytes], Meta(max_length=limits.MATES)]

_LENGTH_BYTES = 4
_PADDING_STEP = 128


class Letter(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """`reply` is to the reader's `query`. `answers` are cells by item."""

    query: Cid
    reply: bytes
    questions: list[Count]
    answers: dict[Count, Annotated[int, Meta(ge=0, le=255)]]


def largest_bundle(settings: Settings) -> int:
    return min(
        limits.MATES * (limits.LETTER_BYTES + limits.QUESTION_BYTES * settings.answers_each), BLOB_BYTES
    )


def seal_letters(letters: dict[bytes, tuple[bytes, Letter]], community: bytes, writer: bytes) -> bytes:
    """`letters` holds, by reader, their sealing key and their letter."""
    texts = {reader: encode(letter) for reader, (_, letter) in letters.items()}
    length = -(-max(map(len, texts.values()), default=0) // _PADDING_STEP) * _PADDING_STEP
    bundle = {}
    for reader, text in texts.items():
        padded = len(text).to_bytes(_LENGTH_BYTES) + text.ljust(length, b"\0")
        bundle[reader] = masking.seal(padded, letters[reader][0], _context(community, writer, reader))
    return encode(bundle)


def open_letter(blob: bytes, secret: bytes, community: bytes, writer: bytes, reader: bytes) -> Letter | None:
    """None if the writer has not yet written to this reader."""
    try:
        if (sealed := decode(blob, Bundle, "it").get(reader)) is None:
            return None
        padded = masking.unseal(sealed, secret, _context(community, writer, reader))
        letter: Letter = decode(
            padded[_LENGTH_BYTES:][: int.from_bytes(padded[:_LENGTH_BYTES])], Letter, "it"
        )
    except Refused as refusal:
        raise Untrustworthy(str(refusal)) from refusal
    return letter


def _context(community: bytes, writer: bytes, reader: bytes) -> bytes:
    return b"likemind letter\0" + community + writer + reader
