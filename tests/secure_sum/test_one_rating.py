"""Two whole nodes differ in one rating, and the organiser does their worst."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from likemind import Item
from likemind.organiser.curating import publish_items
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Block, Layout
from likemind.protocol.rounds import AbandonRound, OpenRound
from likemind.secure_sum import contributor
from likemind.secure_sum.budget import Budget
from tests.clubs import FILMS, Club

SECRET = "Secret Film", 2019
OTHERS = [("Secret Film", 1950), ("Secret Films", 2019), ("Known One", 2019), ("Known Two", 2020)]
CELLS = 250

titles = st.sampled_from([SECRET, *OTHERS]).map(lambda film: film[0])
entries = st.builds(
    Item,
    id=st.uuids().map(str),
    title=titles,
    year=st.sampled_from([None, 2019, 2020]),
    creator=st.sampled_from(["", "a", "z"]),
    ids=st.lists(titles.map(lambda title: f"letterboxd:{title[-3:]}2019"), max_size=2).map(tuple),
    other_titles=st.lists(titles, max_size=3).map(tuple),
)
layouts = st.tuples(
    st.sampled_from(
        [{"counts": 1.0}, {"sums": 1.0}, {"pairs": 1.0}, {"counts": 0.2, "sums": 0.3, "pairs": 0.5}]
    ),
    st.sampled_from([0.3, 0.9, 1.0]),
)
stars = st.sampled_from([0.5, 3, 5])
imports = st.dictionaries(st.sampled_from(OTHERS), stars, max_size=3)
# What the organiser lists, whether 39 namesakes then hide it, the layout, and what both members import first.
rounds = st.lists(
    st.tuples(st.lists(entries, max_size=3), st.booleans(), layouts, imports), min_size=1, max_size=3
)


@contextmanager
def tapped():
    """Each vector just before it is masked, by round and member."""
    sent, mask = {}, contributor.masked_contribution

    def tap(crypto, round, member, vector):
        sent[round.id, member] = vector.view(np.int32) / round.layout.scale
        return mask(crypto, round, member, vector)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contributor, "masked_contribution", tap)
        yield sent


def import_films(node, films, path):
    rows = (
        f"2024-01-01,{title},{year},https://boxd.it/{title[-3:]}{year},{s}\n"
        for (title, year), s in films.items()
    )
    path.write_text("Date,Name,Year,Letterboxd URI,Rating\n" + "".join(rows))
    if films:
        node.import_file(path)


def list_and_open(club, items, shares, fraction):
    with club.organiser.device.organising() as session:
        publish_items(session, items)
        state = session.state
        head = tuple(range(len(FILMS), state.catalogue_size + 1))
        blocks = [Block(kind, share, head if kind == "pairs" else ()) for kind, share in shares.items()]
        layout = Layout.scaled(blocks, fraction, CELLS, 30, Privacy(), 3)
        session.post(AbandonRound(club.round.id))
        session.post(OpenRound("model", layout, Privacy(), 2, state.trustees))
    club.settle()


def tie_with(film, creator):
    """One entry that the secret and another film fit equally well."""
    entry = Item(film[0], film[0], creator=creator, other_titles=(SECRET[0],))
    return [entry], True, ({"counts": 1.0}, 0.9), {film: 5}


@settings(max_examples=6)
@given(rounds, stars, st.none() | stars)
@example([tie_with(OTHERS[2], "z"), tie_with(OTHERS[3], "y")], 5, None)
@example([([Item("secret", *SECRET)], False, ({"sums": 1.0}, 1.0), {})], 5, 0.5)
def test_their_vectors_never_differ_by_more_than_that_rating_was_charged(rounds, one, other):
    with tempfile.TemporaryDirectory() as name, closing(Club(Path(name))) as club, tapped() as sent:
        club.found(min_batch=2)
        nodes, path, moved = [club.join(), club.join()], Path(name, "ratings.csv"), 0.0
        for node, given_stars in zip(nodes, (one, other), strict=True):
            import_films(node, {SECRET: given_stars} if given_stars else {}, path)
        for number, (items, is_hidden, layout, films) in enumerate(rounds):
            creator = items[0].creator if items else ""
            crowd = [Item(f"{number}-{n}", SECRET[0], 1900, creator=creator) for n in range(39 * is_hidden)]
            list_and_open(club, items + crowd, *layout)
            for node in nodes:
                import_films(node, films, path)
                node.sync(ready=True)
            first, second = (sent[club.round.id, node.device.key] for node in nodes)
            moved += Privacy().rho * np.sum((first - second) ** 2)
            assert club.finish_round().phase == "released"

            [secret] = [
                work for work in nodes[0].device.library.dump() if work.item.label == "Secret Film (2019)"
            ]
            charged = Budget(nodes[0].device.home.database, "model").spent_by_work()[secret.work]
            assert moved <= charged * (1 + 1e-9) and charged <= Privacy().rho
        assert all(node.privacy().epsilon_spent <= 4 for node in nodes)
