"""One sync of `private-knn`: read the mates' queries and letters, answer, ask, and write back.

All that was decided is stored in the transaction that queues the post, so a crash cannot reset a limit.
"""

from contextlib import suppress
from functools import partial
from hashlib import blake2b, sha256
from typing import NamedTuple

import numpy as np

from likemind.blobs.cid import cid_of
from likemind.community.buckets import Post
from likemind.community.wire import encode
from likemind.errors import Untrustworthy
from likemind.maths.profiles import Floats, Ints
from likemind.methods.buckets.reading import Reader
from likemind.methods.buckets.scoring import Evidence
from likemind.methods.private_knn import asking, comparing
from likemind.methods.private_knn.answering import SILENT
from likemind.methods.private_knn.settings import NAME, Settings
from likemind.node.buckets import answers, correspondence
from likemind.node.buckets.correspondence import Correspondence, Mate
from likemind.node.buckets.lasting_noise import LastingNoise
from likemind.node.buckets.letters import Letter, largest_bundle, open_letter, seal_letters
from likemind.node.buckets.place import Place
from likemind.node.buckets.wrapper import Wrapper
from likemind.privacy import elgamal, masking
from likemind.privacy.perturbation import UNRATED, Cells, read_cells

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
    def __init__(self, place: Place, settings: Settings, level: int) -> None:
        self._place, self._settings, self._level = place, settings, level
        self._party, self._scale = place.party, place.scorer.scale
        self._noise = settings.perturbation(self._scale, place.node.home.joined.terms.privacy)
        self._memory = correspondence.recall(place.node)
        self._own = self._memory.communities.setdefault(place.party.state.community, Correspondence())

    def run(self, wanted: list[int]) -> Hearing:
        place, own, before = self._place, self._own, encode(self._memory)
        self._renew_query()
        # Mates are known once the ledger shows this member's own post.
        posts = place.mates() if self._party.key in place.board.posts else {}
        wrapper = Wrapper(place.node, self._party, NAME)
        wrapper.expect(cid for post in posts.values() for cid in (post.blob, post.letters))
        mates = {key: own.mates.setdefault(key, Mate()) for key in posts}
        mates = {key: mate for key, mate in mates.items() if self._read(wrapper, key, posts[key], mate)}
        wrapper.finish()
        hearing = self._ask(list(mates.values()), wanted)
        self._write({key: (posts[key].key or b"", mate) for key, mate in mates.items()})
        post = Post(
            place.bucket,
            cid_of(own.query),
            key=masking.public_key(self._secret("letters")),
            letters=cid_of(own.bundle),
        )
        with self._party.database.transaction():
            if encode(self._memory) != before:
                place.node.home.remember(correspondence.FACT, self._memory)
            place.post(post, [own.query, own.bundle])
        return hearing

    def gather(self, hearing: Hearing) -> Evidence:
        scorer, owners = self._place.scorer, np.zeros_like(hearing.items)
        reader = Reader(self._noise, scorer)
        return asking.gather(hearing.heard, owners, hearing.items, hearing.weights, reader, scorer)

    def _renew_query(self) -> None:
        """Seldom: a query and a list that followed every new rating would give those ratings away."""
        place, own, key = self._place, self._own, self._party.key
        is_same_function = (own.key, own.function) == (key, place.board.number)
        if is_same_function and len(place.profile.items) <= _GROWTH * own.ratings:
            return
        if not is_same_function:
            for mate in own.mates.values():
                mate.product, mate.replied_to, mate.compared = None, "", ""
        own.key, own.function, own.ratings = key, place.board.number, len(place.profile.items)
        own.candidates = asking.candidates(place.profile, self._settings, place.scorer)[1].tolist()
        [vector] = comparing.asking_vectors(place.profile, place.space, self._scale)
        own.query = elgamal.encrypt(self._secret("products"), vector)

    def _read(self, wrapper: Wrapper, key: bytes, post: Post, mate: Mate) -> bool:
        """Returns whether the mate can be written to."""
        if post.blob != mate.replied_to:
            size = elgamal.query_bytes(self._place.space.dimension)
            if (replied := wrapper.collect(key, "query", post.blob, size, self._reply)) is None:
                return False
            mate.replied_to, mate.reply = post.blob or "", replied
        if not masking.is_usable(post.key or b""):
            wrapper.reject(key, "post", "its key is not usable")
            return False
        take_in = partial(self._take_in, key, mate)
        wrapper.collect(key, "letter", post.letters, largest_bundle(self._settings), take_in)
        return True

    def _reply(self, query: bytes) -> bytes:
        return elgamal.reply(query, answers.frozen_vector(self._place, self._settings, self._memory))

    def _take_in(self, writer: bytes, mate: Mate, bundle: bytes) -> None:
        party, items = self._party, self._place.scorer.items
        letter = open_letter(bundle, self._secret("letters"), party.state.community, writer, party.key)
        if letter is None:
            return
        if len(letter.questions) > self._settings.answers_each or max(letter.questions, default=0) >= items:
            raise Untrustworthy("it asks too much, or about items outside the catalogue")
        spoken = bytes(cell for cell in letter.answers.values() if cell != SILENT)
        read_cells(spoken, len(spoken), self._scale)
        if letter.query == cid_of(self._own.query) != mate.compared:
            # One reply counts for each query. By trying many, a mate could learn the exact vector from
            # which of them get it asked.
            mate.compared, mate.product = letter.query, None
            with suppress(Untrustworthy):
                secret, dimension = self._secret("products"), self._place.space.dimension
                mate.product = elgamal.decrypt(secret, letter.reply, dimension)
        if letter.query == mate.compared and mate.product is None:
            raise Untrustworthy("its similarity is not a valid encryption of a cosine")
        mate.heard = {item: cell for item, cell in letter.answers.items() if item in mate.asked} | mate.heard
        if letter.questions != mate.questions:
            mate.questions = letter.questions
            noise = LastingNoise(self._place, self._noise, self._level, self._settings.exact_answers)
            answers.answer(self._place, self._settings, self._memory, noise, mate)

    def _ask(self, mates: list[Mate], wanted: list[int]) -> Hearing:
        settings, now = self._settings, self._party.clock()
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
            # An overdue question stays in the letter, and its answer counts whenever it comes.
            return asking.AWAITED if now <= mate.asked[item] + self._settings.patience else SILENT
        return asking.UNASKED if len(mate.asked) < self._settings.answers_each else SILENT

    def _write(self, mates: dict[bytes, tuple[bytes, Mate]]) -> None:
        letters, party, most = {}, self._party, self._settings.answers_each
        for key, (sealing_key, mate) in mates.items():
            told = {item: mate.told.get(item, SILENT) for item in mate.questions}
            letters[key] = sealing_key, Letter(mate.replied_to, mate.reply, list(mate.asked)[:most], told)
        if (written := sha256(party.key + encode(letters)).digest()) != self._own.written:
            self._own.written = written
            self._own.bundle = seal_letters(letters, party.state.community, party.key)

    def _secret(self, purpose: str) -> bytes:
        """Derived from the member's key, so that a restored home can still open its letters."""
        secret = self._party.signer.secret
        return blake2b(purpose.encode(), key=secret, person=b"likemind knn", digest_size=32).digest()
