"""The guards of `private-knn`, without a network."""

import math

import numpy as np
import pytest

from likemind.maths.profiles import Profiles
from likemind.methods.buckets.perturbation import UNRATED
from likemind.methods.model.simulation import private_model
from likemind.methods.private_knn import asking, elgamal
from likemind.methods.private_knn.asking import AWAITED, SILENT, UNASKED, Answerers, PrivateKnnSettings
from likemind.methods.simulation import Trial, seeded
from likemind.methods.spaces import FilledRatings, TasteSpace
from likemind.protocol.accounting import Privacy
from tests.planted import planted

TRUE, NOISY, SCALE = 100, 20, (1.0, 5.0)
RHO = Privacy().rho * asking.SHARE_OF_THE_BUDGET


def answerers(**changes):
    cells, noisy, said = (np.full((2, 10), cell, np.uint8) for cell in (TRUE, NOISY, SILENT))
    return Answerers(cells, noisy, said, np.zeros(2, int), PrivateKnnSettings(**changes))


def ask(member, asker, items, of):
    return of.answer(np.full(len(items), member), np.full(len(items), asker), np.array(items)).tolist()


def test_each_asker_has_a_limit_with_each_member():
    members = answerers(answers_each=3)

    assert ask(0, 7, [0, 1], members) == [NOISY, NOISY]
    assert ask(0, 7, [2, 3], members) == [NOISY, SILENT]
    assert ask(0, 8, [3], members) == ask(1, 7, [3], members) == [NOISY]


def test_past_the_total_limit_only_earlier_answers_are_repeated():
    members = answerers(answers_in_all=2)

    assert ask(0, 1, [5, 5, 4, 3], members) == [NOISY, NOISY, NOISY, SILENT]
    assert ask(0, 2, [3, 4], members) == [SILENT, NOISY]


def test_an_answer_outlasts_a_change_of_the_rating():
    members = answerers()
    ask(0, 1, [0], members)
    members.cells[:] = members.noisy[:] = UNRATED

    assert ask(0, 2, [0, 1], members) == [NOISY, UNRATED]


def test_as_published_noise_begins_after_n_answers():
    assert ask(0, 1, [4, 2, 0], answerers(exact_answers=2)) == [TRUE, TRUE, NOISY]


@pytest.mark.parametrize(
    ("heard", "asked"),
    [
        ([UNASKED] * 4, [0, 1]),
        ([UNRATED, 80, UNASKED, UNASKED], [2]),
        ([AWAITED, 80, UNASKED, UNASKED], []),
        ([SILENT, UNRATED, UNASKED, UNASKED], [2, 3]),
        ([UNASKED, 60, 80, UNASKED], [0]),
    ],
)
def test_the_nearest_mates_are_asked_until_enough_have_rated(heard, asked):
    _, columns = asking.next_questions(np.array([heard], np.uint8), PrivateKnnSettings(ratings_wanted=2))
    assert columns.tolist() == asked


def test_crafted_queries_read_the_whole_answering_vector():
    vector, secret = np.array([200, -7, 0]), bytes(range(32))
    replies = [elgamal.reply(elgamal.encrypt(secret, probe), vector) for probe in np.eye(3, dtype=int)]

    assert [elgamal.decrypt(secret, reply, 3) for reply in replies] == vector.tolist()


@pytest.mark.parametrize("space_name", ["taste", "ratings"])
def test_that_vector_gives_away_no_single_rating_even_to_one_who_knows_all_the_others(space_name):
    space = FilledRatings(60, 3.0)
    if space_name == "taste":
        space = TasteSpace.of(private_model(Trial(planted(600, 60).profiles)))
    rest, trials = {1: 4.0, 2: 2.0, 5: 5.0, 9: 4.0}, 8000

    def read(ratings, rho, seed):
        profile = Profiles.single(list(ratings), list(ratings.values()), 60).rows(np.zeros(trials, int))
        return asking.answering_vectors(profile, space, SCALE, rho, seeded(seed))

    def accuracy(rho):
        """Of a guess at whether item 0 is loved, by which of the two exact vectors is nearer."""
        worlds = rest, rest | {0: 5.0}
        direction = read(worlds[1], math.inf, 0)[0] - read(worlds[0], math.inf, 0)[0]
        without, loved = (read(world, rho, seed) @ direction for seed, world in enumerate(worlds))
        threshold = np.mean([without, loved])
        return ((without < threshold).mean() + (loved > threshold).mean()) / 2

    assert accuracy(math.inf) == 1
    # Gaussian noise at this ρ allows no guess better than Φ(√(ρ/2)) = 0.61.
    assert accuracy(RHO) < 0.63


def test_a_spent_budget_gives_a_vector_that_says_nothing():
    profile = Profiles.single([0], [5.0], 3)
    assert not asking.answering_vectors(profile, FilledRatings(3, 3.0), SCALE, 0.0, seeded(0)).any()
