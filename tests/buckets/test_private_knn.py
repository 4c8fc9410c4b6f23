import math

import numpy as np
import pytest
from msgspec.structs import replace

from likemind.adapters import crypto
from likemind.cli.output import worded
from likemind.errors import NotReady
from likemind.methods.buckets.perturbation import UNRATED
from likemind.methods.private_knn import asking, elgamal, memory
from likemind.methods.private_knn.exchange import Bundle, SealedMessage, seal_messages
from likemind.methods.spaces import FilledRatings
from likemind.protocol.wire import cid_of, decode
from tests.bucket_clubs import (
    EXACT,
    blob,
    camp,
    converse,
    disclosed,
    found,
    key_of,
    post,
    post_of,
    sharers,
    stars,
    status,
)

NAME = "private-knn"
PLAIN = {**EXACT, "noisy_taste": False, "amount": 0, "ratings_wanted": 1, "candidates": 0}
NEAR, FAR = camp(0) | {"f12": 5}, {"f0": 5, "f1": 4, "f12": 2, "f14": 4}


def mate(member, other):
    """What `member` remembers of `other`."""
    [own] = memory.recall(member.device).communities.values()
    return own.mates[key_of(other)]


def ask(member, *items):
    try:
        member.estimate(items, method=NAME)
    except NotReady as error:
        assert "likemind sync" in worded(error)


def write(writer, reader, **changes):
    """Post a message that the writer's own node would not."""
    known = mate(writer, reader)
    message = replace(SealedMessage(known.replied_to, known.reply, [], {}), **changes)
    messages = {key_of(reader): (post_of(reader, NAME).key, message)}
    bundle = seal_messages(crypto, messages, writer.device.public.community, key_of(writer))
    post(writer, NAME, replace(post_of(writer, NAME), messages=cid_of(bundle)), [bundle])


def test_the_nearest_mate_is_asked_first_and_the_next_only_if_it_has_no_rating(club):
    found(club, NAME, **PLAIN)
    asker, far, near = members = sharers(club, NAME, camp(0), FAR, NEAR)
    converse(members)

    ask(asker, "f12", "f14", "f16")
    assert not converse(members)

    assert stars(asker, NAME, "f12", "f14", "f16") == pytest.approx([5, 4, np.nan], nan_ok=True)
    assert (sorted(mate(near, asker).answers), sorted(mate(far, asker).answers)) == ([12, 14, 16], [14, 16])
    own, theirs = (
        asking.asking_vectors(member.device.library.profile(), FilledRatings(20, 3.0), (1, 5))[0]
        for member in (asker, near)
    )
    assert mate(asker, near).product == own @ theirs
    assert "Compared with 2 of 2 mates, who have answered 5 of 5 questions" in status(asker, NAME)
    assert "answered on: 3" in disclosed(near, NAME) and "asked about: 3" in disclosed(asker, NAME)


def test_a_question_waits_for_a_mate_who_is_offline_while_the_next_is_asked(club):
    found(club, NAME, **PLAIN)
    asker, far, near = members = sharers(club, NAME, camp(0), FAR, NEAR)
    converse(members)
    ask(asker, "f12")
    converse([asker, far])
    assert "Awaits a sync by m2" in status(asker, NAME)
    assert not mate(far, asker).answers

    club.clock.skip(days=2)
    converse([asker, far])
    assert stars(asker, NAME, "f12") == [2]

    converse([near, asker])
    assert stars(asker, NAME, "f12")[0] > 3.5


def test_messages_are_sealed_and_of_one_length(club):
    found(club, NAME, **PLAIN | {"candidates": 13})
    members = sharers(club, NAME, camp(0), FAR, NEAR)
    converse(members)

    bundle = blob(club.organiser, post_of(members[0], NAME).messages)

    first, second = decode(bundle, Bundle, "it").values()
    assert len(mate(members[0], members[1]).asked) != len(mate(members[0], members[2]).asked)
    assert len(first) == len(second)
    assert mate(members[0], members[1]).reply not in bundle


def test_by_default_the_vector_is_noisy_and_frozen_and_answers_are_remembered(club):
    found(club, NAME, starter=True)
    asker, answerer = members = sharers(club, NAME, camp(0), NEAR)
    converse(members)
    [frozen] = memory.recall(answerer.device).frozen.values()
    told, product = mate(answerer, asker).answers, mate(asker, answerer).product
    assert len(told) == 10 and len(asker.recommend(5, method=NAME)) == 5

    for item in ("f12", "f14", "f15"):
        answerer.rate(item, 1)
    answerer.leave()
    club.join(node=answerer, share=[NAME]).sync(ready=True)
    [later] = sharers(club, NAME, camp(0))
    converse([answerer, later])

    assert list(memory.recall(answerer.device).frozen.values()) == [frozen]
    assert not math.isinf(frozen.rho)
    assert mate(later, answerer).product == product
    assert mate(answerer, later).answers == told
    assert "Noisy taste vectors: 1, at ε = 2.7" in disclosed(answerer, NAME)


def test_an_asker_who_keeps_changing_its_questions_meets_both_limits_even_after_a_restart(club):
    found(club, NAME, **PLAIN | {"answers_each": 3, "answers_in_all": 4})
    answerer, first, second = members = sharers(club, NAME, NEAR, FAR, FAR)
    converse(members)

    for asker, questions in ((first, [0, 1]), (first, [2, 3]), (second, [4, 5, 0])):
        write(asker, answerer, questions=questions)
        answerer.unshare(NAME)
        answerer.sync()
        answerer = club.node(answerer.device.home.folder.name)
        answerer.share(NAME)
        answerer.sync()

    assert mate(answerer, first).answers == {0: 100, 1: 20, 2: 100}
    assert mate(answerer, second).answers == {4: 100, 0: 100}
    assert "the limit" in status(answerer, NAME)


def test_only_the_first_reply_to_a_query_counts(club):
    found(club, NAME, **PLAIN)
    asker, other = members = sharers(club, NAME, camp(0), FAR)
    converse(members)
    product = mate(asker, other).product

    write(other, asker, reply=elgamal.reply(blob(other, post_of(asker, NAME).blob), np.eye(20, dtype=int)[0]))
    asker.sync()

    assert mate(asker, other).product == product


def test_a_restored_home_only_repeats_its_answers(club, tmp_path):
    found(club, NAME, **PLAIN)
    asker, original = members = sharers(club, NAME, camp(0), NEAR)
    ask(asker, "f12")
    converse(members)
    original.backup(tmp_path / "backup")
    restored = club.node()
    restored.restore(tmp_path / "backup", original.backup_key())
    restored.sync()
    restored.share(NAME)

    ask(asker, "f14")
    converse([asker, restored])

    assert mate(restored, asker).answers == {12: 100}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"blob": b"\x04" + bytes(elgamal.query_bytes(20) - 1)}, "not on the curve"),
        ({"blob": bytes(10)}, "10 bytes"),
        ({"messages": b"\xc1 nonsense"}, "malformed"),
        ({"key": bytes(32)}, "key is not usable"),
        ({"reply": b"\x04" + bytes(elgamal.REPLY_BYTES - 1)}, "similarity"),
        ({"answers": {12: UNRATED + 1}}, "not on the rating scale"),
        ({"questions": [20]}, "outside the catalogue"),
        ({"questions": [0] * 26}, "asks too much"),
    ],
)
def test_a_bad_query_or_message_is_left_out_and_named_and_the_rest_still_answer(club, change, cause):
    found(club, NAME, **PLAIN)
    asker, bad, good = sharers(club, NAME, camp(0), FAR, NEAR)
    [(field, value)] = change.items()
    if field in ("blob", "messages"):
        post(bad, NAME, replace(post_of(bad, NAME), **{field: cid_of(value)}), [value])
    elif field == "key":
        post(bad, NAME, replace(post_of(bad, NAME), key=value))
    else:
        write(bad, asker, **change)
    ask(asker, "f12")

    problem, *_ = converse([asker, good])

    assert "of m1 (" in problem and cause in problem and cause in status(asker, NAME)
    assert stars(asker, NAME, "f12") == [5]
