from likemind.community.charter import Settings
from likemind.lab.demo import buckets
from likemind.lab.demo.stage import Stage
from likemind.methods.open_profiles import NAME

SETTINGS: Settings = {"bucket_size": 50}


def perform(stage: Stage) -> list[int]:
    members = buckets.share(stage, NAME)
    buckets.sync(stage, members, f"{NAME}: members read their buckets")
    return members
