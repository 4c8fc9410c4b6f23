from likemind.lab.demo import demo

METHODS = ["bucket-average", "private-knn", "open-profiles"]


def test_the_demo_runs_every_bucket_method_even_for_too_few_members_to_have_tastes():
    shown = demo(members=10, methods=METHODS)

    for method in METHODS:
        assert {pick.source for pick in shown.picks[method]} == {method}
        assert shown.privacy.disclosed[method]
