from likemind.community.charter import Settings
from likemind.lab.demo import buckets
from likemind.lab.demo.stage import Stage
from likemind.methods.private_knn.settings import NAME

SETTINGS: Settings = {"bucket_size": 25}


def perform(stage: Stage) -> list[int]:
    members = buckets.share(stage, NAME)
    for step in ("compare", "ask", "answer", "read the answers"):
        buckets.sync(stage, members, f"{NAME}: members {step}")
    return members
