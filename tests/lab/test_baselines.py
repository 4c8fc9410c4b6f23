import numpy as np
import pytest

from likemind.lab import metrics
from likemind.lab.baselines import BASELINES, Ease, Gram
from likemind.lab.measure import lists_for, measure, predictions_for, random_split
from likemind.maths.profiles import likes_of
from likemind.methods.simulation import Trial
from tests.extras import need
from tests.planted import planted

SPLIT = random_split(planted(members=150, items=60).profiles)
TRIAL = Trial(SPLIT.train)


def triples(profiles):
    return list(zip(profiles.owners.tolist(), profiles.items.tolist(), profiles.stars.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "settings"),
    # Plain kNN has many ties, which each library breaks in its own way, so there all neighbours count.
    [("biases", {}), ("user-knn", {"neighbours": 10}), ("user-knn", {"neighbours": 999, "basic": True})],
)
def test_stars_and_errors_agree_with_surprise(name, settings):
    surprise = need("surprise")
    if name == "biases":
        theirs = surprise.BaselineOnly(verbose=False)
    elif "basic" in settings:
        theirs = surprise.KNNBasic(k=999, verbose=False)
    else:
        theirs = surprise.KNNBaseline(k=10, sim_options={"name": "pearson_baseline"}, verbose=False)
    training = [(*rating, None) for rating in triples(SPLIT.train)]
    theirs.fit(surprise.Dataset(surprise.Reader(rating_scale=(1, 5))).construct_trainset(training))
    expected = theirs.test(triples(SPLIT.test))

    ours = BASELINES[name](TRIAL.with_settings("user-knn", **settings))
    assert predictions_for(ours, SPLIT, (1, 5)).stars == pytest.approx([each.est for each in expected])
    accuracy = measure(ours, SPLIT)
    assert accuracy.mae.mean == pytest.approx(surprise.accuracy.mae(expected, verbose=False))
    assert accuracy.rmse.mean == pytest.approx(surprise.accuracy.rmse(expected, verbose=False))


def for_implicit(profiles, values):
    from scipy.sparse import csr_matrix

    shape = (profiles.members, profiles.catalogue_size)
    return csr_matrix((values, profiles.items, profiles.starts.astype(np.int32)), shape)


@pytest.mark.parametrize("name", ["popular", "ease"])
def test_ranking_figures_agree_with_implicit_on_the_same_lists(name):
    evaluation = need("implicit.evaluation")
    ours, relevant = BASELINES[name](TRIAL), likes_of(SPLIT.test)
    lists = lists_for(ours, SPLIT, 20)

    class SameLists:
        def recommend(self, members, _rated, N):
            return np.ascontiguousarray(lists.items[members, :N]), lists.scores[members, :N]

    train, test = (for_implicit(part, part.stars) for part in (SPLIT.train, relevant))
    at_10, at_20 = (
        evaluation.ranking_metrics_at_k(SameLists(), train, test, K=n, show_progress=False) for n in (10, 20)
    )
    assert measure(ours, SPLIT).ndcg.mean == pytest.approx(at_10["ndcg"])
    # Where every list could hold all of a member's likes, implicit's precision is the pooled recall.
    assert np.diff(relevant.starts).max() <= 20
    assert metrics.hits(lists.items, relevant).sum() / len(relevant.items) == pytest.approx(
        at_20["precision"]
    )


@pytest.mark.filterwarnings("ignore:Method expects CSR")
def test_user_knn_scores_agree_with_implicits_cosine_neighbours():
    nearest = need("implicit.nearest_neighbours")
    ratings = for_implicit(SPLIT.train, SPLIT.train.stars)
    # Given the transpose, implicit's item neighbours are member neighbours. Each member is their own nearest.
    theirs = nearest.CosineRecommender(K=41, num_threads=1)
    theirs.fit(ratings.T.tocsr(), show_progress=False)
    similarity = theirs.similarity.toarray()
    np.fill_diagonal(similarity, 0)
    scores = BASELINES["user-knn"](TRIAL).scores(np.arange(SPLIT.train.members))
    assert np.maximum(scores, 0) == pytest.approx(similarity @ ratings, abs=1e-4)


@pytest.mark.parametrize(("members", "items"), [(80, 30), (30, 80)])
def test_ease_solves_one_ridge_regression_for_each_item(members, items):
    train = planted(members, items).profiles
    gram = Gram(train, "rated", 1000)
    assert gram.by_member == (members < items)
    rated = train.matrix(np.ones(len(train.items))).toarray()
    scores = Ease(gram, 7.0).scores(np.arange(members))
    for item in gram.items:
        others = np.delete(rated, item, axis=1)
        weights = np.linalg.solve(others.T @ others + 7 * np.eye(items - 1), others.T @ rated[:, item])
        assert scores[:, item] == pytest.approx(others @ weights, abs=1e-3)


@pytest.mark.parametrize("name", ["ease", "user-knn"])
def test_a_member_without_ratings_gets_popular_items(name):
    trial = Trial(SPLIT.train.where(SPLIT.train.owners > 0))
    ours, popular = (BASELINES[each](trial).scores(np.array([0])) for each in (name, "popular"))
    assert ours.tolist() == popular.tolist()


def test_taste_beats_popularity_which_beats_chance():
    ndcg = {name: measure(build(TRIAL), SPLIT).ndcg for name, build in BASELINES.items()}
    assert min(ndcg["ease"].low, ndcg["user-knn"].low) > ndcg["popular"].high
    assert ndcg["popular"].mean > ndcg["random"].mean
