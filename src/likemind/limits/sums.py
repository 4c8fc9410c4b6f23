"""Limits on a round's layout and on a starter, both of which come from the host."""

from likemind.limits.units import MIB

MOST_BLOCKS = 8
# 32 MB for each contribution.
LONGEST_VECTOR = 8_000_000
LARGEST_BATCH = 100_000_000
MOST_STARTER_BYTES = 64 * MIB
MOST_STARTER_DIMENSIONS = 256
MOST_STARTER_MEMBERS = 10**9
