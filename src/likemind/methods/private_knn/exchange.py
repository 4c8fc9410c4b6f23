"""One sync of `private-knn`: read the mates' queries and sealed messages, answer, ask, and write back.

A member keeps one blob on the ledger with a message for each mate. A message holds everything that its writer
has to say to that mate so far, so a new blob simply replaces the last, and nothing is lost however long
anyone stays offline. All messages in a blob have one length, which hides whom the member is asking.

All that was decided is stored in the transaction that queues the post, so a crash cannot reset a limit.
"""

from contextlib import suppress
from functools import partial
from hashlib import blake2b, sha256
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from likemind.errors import Refused, Untrustworthy
from likemind.limits import BLOB_BYTES
from likemind.maths.profiles import Floats, Ints
from likemind.methods.buckets.entries import Post
from likemind.methods.buckets.lasting_noise import LastingNoise
from likemind.methods.buckets.perturbation import UNRATED, Cells, read_cells
from likemind.methods.buckets.place import Place, Wrapper
from likemind.methods.buckets.scoring import BucketEvidence, Reader
from likemind.methods.buckets.settings import MESSAGE_BYTES, MOST_MATES, QUESTION_BYTES
from likemind.methods.private_knn import asking, elgamal, memory
from likemind.methods.private_knn.asking import NAME, SILENT, PrivateKnnSettings
from likemind.methods.private_knn.memory import Correspondence, Mate
from likemind.protocol.crypto import Crypto
from likemind.protocol.wire import Cid, Count, Key, cid_of, decode, encode

Bundle = Annotated[dict[Key, bytes], Meta(max_length=MOST_MATES)]

_LENGTH_BYTES = 4
_PADDING_STEP = 128


class SealedMessage(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """`reply` is to the reader's `query`. `answers` are cells by item."""

    query: Cid
    reply: bytes
    questions: list[Count]
    answers: dict[Count, Annotated[int, Meta(ge=0, le=255)]]


def largest_bundle(settings: PrivateKnnSettings) -> int:
    return min(MOST_MATES * (MESSAGE_BYTES + QUESTION_BYTES * settings.answers_each), BLOB_BYTES)


def seal_messages(
    crypto: Crypto, messages: dict[bytes, tuple[bytes, SealedMessage]], community: bytes, writer: bytes
) -> bytes:
    """`messages` holds, by reader, their sealing key and their message."""
    texts = {reader: encode(message) for reader, (_, message) in messages.items()}
    length = -(-max(map(len, texts.values()), default=0) // _PADDING_STEP) * _PADDING_STEP
    bundle = {}
    for reader, text in texts.items():
        padded = len(text).to_bytes(_LENGTH_BYTES) + text.ljust(length, b"\0")
        bundle[reader] = crypto.seal(padded, messages[reader][0], _context(community, writer, reader))
    return encode(bundle)


def open_message(
    crypto: Crypto, blob: bytes, secret: bytes, community: bytes, writer: bytes, reader: bytes
) -> SealedMessage | None:
    """None if the writer has not yet written to this reader."""
    try:
        if (sealed := decode(blob, Bundle, "it").get(reader)) is None:
            return None
        padded = crypto.unseal(sealed, secret, _context(community, writer, reader))
        message: SealedMessage = decode(
            padded[_LENGTH_BYTES:][: int.from_bytes(padded[:_LENGTH_BYTES])], SealedMessage, "it"
        )
    except Refused as refusal:
        raise Untrustworthy(str(refusal)) from refusal
    return message


def _context(community: bytes, writer: bytes, reader: bytes) -> bytes:
    return b"likemind letter\0" + community + writer + reader


_GROWTH = 1.5


class Hearing(NamedTuple):
    """What the nearest mates have said of each item, and what each mate weighs."""

    items: Ints
    heard: Cells
    weights: Floats

    @property
    def has_answers(self) -> bool:
        return bool((self.heard <= UNRATED).any())


class Exchange:
    def __init__(self, place: Place, settings: PrivateKnnSettings, level: int) -> None:
        self._place, self._settings, self._level = place, settings, level
        self._session, self._scale = place.session, place.scorer.scale
        self._noise = settings.perturbation(self._scale, place.device.home.joined.terms.privacy)
        self._memory = memory.recall(place.device)
        self._own = self._memory.communities.setdefault(place.session.state.community, Correspondence())

    def run(self, wanted: list[int]) -> Hearing:
        place, own, before = self._place, self._own, encode(self._memory)
        self._renew_query()
        # Mates are known once the ledger shows this member's own post.
        posts = place.mates() if self._session.key in place.board.posts else {}
        wrapper = Wrapper(place.device, self._session, NAME)
        wrapper.expect(cid for post in posts.values() for cid in (post.blob, post.messages))
        mates = {key: own.mates.setdefault(key, Mate()) for key in posts}
        mates = {key: mate for key, mate in mates.items() if self._read(wrapper, key, posts[key], mate)}
        wrapper.finish()
        hearing = self._ask(list(mates.values()), wanted)
        self._write({key: (posts[key].key or b"", mate) for key, mate in mates.items()})
        post = Post(
            place.bucket,
            cid_of(own.query),
            key=self._session.crypto.sealing_key(self._secret("letters")),
            messages=cid_of(own.bundle),
        )
        with self._session.database.transaction():
            if encode(self._memory) != before:
                place.device.home.remember(memory.FACT, self._memory)
            place.post(post, [own.query, own.bundle])
        return hearing

    def gather(self, hearing: Hearing) -> BucketEvidence:
        scorer, owners = self._place.scorer, np.zeros_like(hearing.items)
        reader = Reader(self._noise, scorer)
        return asking.gather(hearing.heard, owners, hearing.items, hearing.weights, reader, scorer)

    def _renew_query(self) -> None:
        """Seldom: a query and a list that followed every new rating would give those ratings away."""
        place, own, key = self._place, self._own, self._session.key
        is_same_function = (own.key, own.function) == (key, place.board.number)
        if is_same_function and len(place.profile.items) <= _GROWTH * own.ratings:
            return
        if not is_same_function:
            for mate in own.mates.values():
                mate.product, mate.replied_to, mate.compared = None, "", ""
        own.key, own.function, own.ratings = key, place.board.number, len(place.profile.items)
        own.candidates = asking.candidates(place.profile, self._settings, place.scorer)[1].tolist()
        [vector] = asking.asking_vectors(place.profile, place.space, self._scale)
        own.query = elgamal.encrypt(self._secret("products"), vector)

    def _read(self, wrapper: Wrapper, key: bytes, post: Post, mate: Mate) -> bool:
        """Returns whether the mate can be written to."""
        if post.blob != mate.replied_to:
            size = elgamal.query_bytes(self._place.space.dimension)
            if (replied := wrapper.collect(key, "query", post.blob, size, self._reply)) is None:
                return False
            mate.replied_to, mate.reply = post.blob or "", replied
        if not self._session.crypto.can_seal_to(post.key or b""):
            wrapper.reject(key, "post", "its key is not usable")
            return False
        take_in = partial(self._take_in, key, mate)
        wrapper.collect(key, "message", post.messages, largest_bundle(self._settings), take_in)
        return True

    def _reply(self, query: bytes) -> bytes:
        return elgamal.reply(query, memory.frozen_vector(self._place, self._settings, self._memory))

    def _take_in(self, writer: bytes, mate: Mate, bundle: bytes) -> None:
        session, items = self._session, self._place.scorer.items
        message = open_message(
            session.crypto, bundle, self._secret("letters"), session.state.community, writer, session.key
        )
        if message is None:
            return
        if len(message.questions) > self._settings.answers_each or max(message.questions, default=0) >= items:
            raise Untrustworthy("it asks too much, or about items outside the catalogue")
        spoken = bytes(cell for cell in message.answers.values() if cell != SILENT)
        read_cells(spoken, len(spoken), self._scale)
        if message.query == cid_of(self._own.query) != mate.compared:
            # One reply counts for each query. By trying many, a mate could learn the exact vector from
            # which of them get it asked.
            mate.compared, mate.product = message.query, None
            with suppress(Untrustworthy):
                secret, dimension = self._secret("products"), self._place.space.dimension
                mate.product = elgamal.decrypt(secret, message.reply, dimension)
        if message.query == mate.compared and mate.product is None:
            raise Untrustworthy("its similarity is not a valid encryption of a cosine")
        mate.heard = {item: cell for item, cell in message.answers.items() if item in mate.asked} | mate.heard
        if message.questions != mate.questions:
            mate.questions = message.questions
            noise = LastingNoise(self._place, self._noise, self._level, self._settings.exact_answers)
            memory.answer(self._place, self._settings, self._memory, noise, mate)

    def _ask(self, mates: list[Mate], wanted: list[int]) -> Hearing:
        settings, now = self._settings, self._session.clock()
        items = np.array(list(dict.fromkeys([*wanted, *self._own.candidates])), np.int64)
        compared = [mate for mate in mates if mate.product is not None]
        products = np.array([[mate.product for mate in compared]], int)
        order, weights = asking.ranked_mates(products, settings.neighbours)
        nearest = [compared[column] for column in order[0]]
        while True:
            cells = [[self._standing(mate, item, now) for mate in nearest] for item in items.tolist()]
            heard = np.array(cells, np.uint8).reshape(len(items), len(nearest))
            rows, columns = asking.next_questions(heard, settings)
            if not len(rows):
                return Hearing(items, heard, weights)
            for row, column in zip(rows, columns, strict=True):
                if len(nearest[column].asked) < settings.answers_each:
                    nearest[column].asked[int(items[row])] = now

    def _standing(self, mate: Mate, item: int, now: float) -> int:
        if item in mate.heard:
            return mate.heard[item]
        if item in mate.asked:
            # An overdue question stays in the message, and its answer counts whenever it comes.
            return asking.AWAITED if now <= mate.asked[item] + self._settings.patience else SILENT
        return asking.UNASKED if len(mate.asked) < self._settings.answers_each else SILENT

    def _write(self, mates: dict[bytes, tuple[bytes, Mate]]) -> None:
        messages, session, most = {}, self._session, self._settings.answers_each
        for key, (sealing_key, mate) in mates.items():
            answers = {item: mate.answers.get(item, SILENT) for item in mate.questions}
            messages[key] = (
                sealing_key,
                SealedMessage(mate.replied_to, mate.reply, list(mate.asked)[:most], answers),
            )
        if (written := sha256(session.key + encode(messages)).digest()) != self._own.written:
            self._own.written = written
            self._own.bundle = seal_messages(session.crypto, messages, session.state.community, session.key)

    def _secret(self, purpose: str) -> bytes:
        """Derived from the member's key, so that a restored home can still open its messages."""
        secret = self._session.signer.secret
        return blake2b(purpose.encode(), key=secret, person=b"likemind knn", digest_size=32).digest()
