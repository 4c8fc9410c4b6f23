"""Each attack must succeed on output that leaks, and fall to its chance level on output that cannot."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from likemind import Item
from likemind.lab.audit import attack, audit, worst_case
from likemind.lab.audit.padding import pad_batches
from likemind.lab.audit.results import gaussian_epsilon
from likemind.lab.audit.shilling import Shilling
from likemind.lab.baselines import BASELINES
from likemind.maths.profiles import Profiles, likes_of
from likemind.methods.model import method, planning
from likemind.methods.registry import METHODS
from likemind.methods.simulation import Hashing, Published, Records, Trial
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Block, Layout
from tests.lab.ratings_files import rows_of, write
from tests.planted import planted

PROFILES = planted(members=300, items=120, ratings_each=25).profiles
TRIAL = Trial(PROFILES)
FILLED = 3 + PROFILES.matrix(PROFILES.stars - 3).toarray()
OTHERS = np.random.default_rng(0).permutation(PROFILES.members)


def found(**published):
    return {finding.measure: finding for finding in attack(TRIAL, Published(**published))}


def is_chance(finding):
    return finding.success.low <= finding.chance


def test_profiles_in_the_clear_are_linked_and_read_and_other_peoples_are_not():
    clear = found(profiles=lambda members: FILLED[members])
    assert len(clear) == 3
    assert all(finding.success.mean > 0.8 for finding in clear.values())
    assert all(map(is_chance, found(profiles=lambda members: FILLED[OTHERS[members]]).values()))


def test_a_record_of_all_likes_gives_away_the_rest():
    liked = likes_of(PROFILES)
    alias, further = found(records=Records(liked, np.arange(PROFILES.members))).values()
    counts = np.diff(liked.starts)
    assert alias.success.mean > 0.8
    assert further.success.mean == pytest.approx(counts[counts > 8].mean() - 8, rel=0.2)
    assert all(map(is_chance, found(records=Records(liked, OTHERS)).values()))


def test_many_hash_bits_leak_and_constant_ones_do_not():
    def hashing(planes):
        return Hashing(lambda profiles: profiles.times(profiles.stars - 3, planes.T) > 0, planes)

    planes = np.random.default_rng(0).normal(size=(200, PROFILES.catalogue_size))
    leaky = found(hashing=hashing(planes))
    assert len(leaky) == 3
    assert all(finding.success.low > finding.chance + 0.25 for finding in leaky.values())
    for finding in found(hashing=hashing(0 * planes)).values():
        assert finding.success.mean == pytest.approx(finding.chance)


def test_repeating_a_question_removes_fresh_noise_but_not_remembered_noise():
    random = np.random.default_rng(0)
    remembered = FILLED + random.normal(size=FILLED.shape)
    once, often, _ = found(ask=lambda m, i, _: FILLED[m, i] + random.normal(size=len(m))).values()
    assert once.success.mean < 0.65 < 0.95 < often.success.mean
    once, often, _ = found(ask=lambda m, i, _: remembered[m, i]).values()
    assert once.success == often.success
    assert all(each.success.mean == 0 for each in found(ask=lambda m, i, _: np.full(len(m), np.nan)).values())


def test_shills_move_an_item_up():
    shilling = Shilling.of(TRIAL, 0.5)
    assert rows_of(shilling.attacked.train.rows(np.arange(PROFILES.members))) == rows_of(PROFILES)
    listed, place, stars = shilling.findings(*map(BASELINES["biases"], (TRIAL, shilling.attacked)))
    assert listed.success.low > listed.chance
    assert place.success.high < place.chance
    assert stars.success.low > stars.chance + 0.5


def test_a_padded_batch_shows_more_of_a_longer_history_and_nothing_under_heavy_noise():
    random, sizes = np.random.default_rng(0), np.repeat([5, 100], 100)
    # Each member rates mostly within one half of the catalogue, which is a genre.
    leanings = np.repeat(random.dirichlet([0.5, 0.5], len(sizes)) + 0.01, 150, axis=1)
    rated = [random.choice(300, n, False, p / p.sum()) for n, p in zip(sizes, leanings, strict=True)]
    owners = np.repeat(np.arange(len(sizes)), sizes)
    profiles = Profiles.from_ratings(owners, np.concatenate(rated), [5] * len(owners), len(sizes), 300)
    trial = Trial(profiles, items=[Item(str(n), genres=("ab"[n // 150],)) for n in range(300)])

    short, long, *_ = pad_batches(trial)
    assert (short.most, long.most, long.chance) == (5, 100, 1 / 200)
    assert short.picked_out.high < 0.5 < 0.9 < long.picked_out.low
    assert short.genres < 0.4 < 0.7 < long.genres
    for each in pad_batches(replace(trial, privacy=Privacy(0.01))):
        assert each.picked_out.low <= each.chance and abs(each.genres) < 0.25
    assert all(each.genres is None for each in pad_batches(replace(trial, items=())))


@pytest.mark.parametrize("unit", ["rating", "member"])
def test_the_worst_case_is_near_epsilon_and_alarms_with_half_the_noise_or_none(unit):
    real, halved, off = worst_case.lower_bounds(replace(TRIAL, privacy=Privacy(unit=unit)), [1, 0.5, 0])
    assert 2 < real.gaussian_epsilon < 4
    assert (real.alarm, halved.alarm, off.alarm) == (False, True, True)
    assert off.epsilon > 4


def test_the_worst_case_catches_trustees_who_add_half_their_noise(monkeypatch):
    honest = Layout.trustee_sigma
    monkeypatch.setattr(Layout, "trustee_sigma", lambda *arguments: honest(*arguments) // 2)
    assert worst_case.lower_bounds(Trial(PROFILES), [1])[0].alarm


def test_the_worst_case_catches_a_budget_that_is_never_spent(monkeypatch):
    honest = worst_case.contribute
    monkeypatch.setattr(
        worst_case, "contribute", lambda member, spent, *rest: honest(member, 0 * spent, *rest)
    )
    assert worst_case.lower_bounds(TRIAL, [1])[0].alarm


def alarms_through_nodes():
    return {name for name, bound in worst_case.node_bounds(TRIAL, 1).items() if bound.alarm}


def test_whole_nodes_catch_one_that_forgets_what_it_spent(monkeypatch):
    monkeypatch.setattr(
        method, "contribute", lambda member, spent, **terms: planning.contribute(member, 0 * spent, **terms)
    )
    assert alarms_through_nodes() >= {"loved or absent", "loved or hated"}


def test_whole_nodes_catch_a_price_that_leaves_out_changed_stars(monkeypatch):
    monkeypatch.setattr(planning, "COUNTS_AND_SUMS", [Block("counts", 0.3), Block("sums", 0.7)])
    assert not alarms_through_nodes()
    monkeypatch.setattr(Layout, "price", lambda layout, in_pairs: 1.0)
    assert "loved or hated" in alarms_through_nodes()


def test_gaussian_epsilon_agrees_with_its_definition():
    points = np.linspace(-12, 12, 200_001)
    present, absent = (np.exp(-((points - mean) ** 2) / 2) / math.sqrt(2 * math.pi) for mean in (0.8, 0))
    excess = np.maximum(present - math.exp(gaussian_epsilon(0.8, 1e-6)) * absent, 0)
    assert np.trapezoid(excess, points) == pytest.approx(1e-6, rel=1e-3)


def test_the_audit_attacks_every_method_and_tells_the_papers_settings_from_ours(tmp_path):
    source = write(tmp_path / "ratings.csv", rows_of(PROFILES))
    ours, paper = audit(source), audit(source, methods="neighbours", preset="paper")
    assert list(ours.findings) == list(METHODS)
    assert not ours.alarm
    assert min(ours.whole_nodes[name].gaussian_epsilon for name in ("loved or absent", "loved or hated")) > 3
    assert [control.alarm for control in ours.controls] == [True, True]
    assert json.loads(ours.json())["padded_batch"][0]["picked_out"]["low"] > 0.1
    assert "one member in a padded batch" in ours.html() and not paper.padded_batch
    assert "repeated queries" in {finding.attack for finding in ours.findings["private-knn"]}
    learnt = [result.findings["neighbours"][1].success for result in (ours, paper)]
    assert learnt[0].high < 1 < learnt[1].low
