from likemind.community.charter import Settings
from likemind.lab.demo import buckets
from likemind.lab.demo.stage import Stage
from likemind.methods.bucket_average import NAME
from likemind.roles.host import QUIET_SECONDS

SETTINGS: Settings = {"bucket_size": 50}


def perform(stage: Stage) -> list[int]:
    members = buckets.share(stage, NAME)
    stage.settle()
    buckets.sync(stage, members, f"{NAME}: members contribute")
    stage.skip(QUIET_SECONDS + 1)
    stage.settle()
    buckets.sync(stage, members, f"{NAME}: members read their totals")
    return members
