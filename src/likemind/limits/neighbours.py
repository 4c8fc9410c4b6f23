"""Limits on hash functions, which come from the host, and on what aliases send."""

MOST_TABLES = 256
MOST_BITS = 24
MOST_TIPS = 224  # in one record, beside the address of its endpoint
MOST_ASKED_ITEMS = 256  # in one question
MOST_SUGGESTIONS = 128  # in one answer
MOST_ALIASES_ASKED = 50  # the first paper's "reasonable number of neighbours"
MOST_WAITING_PROPOSALS = 50_000  # anonymous ones, at the host
MOST_PROPOSALS_AT_ONCE = 100  # from a member: the rest wait for the next sync
