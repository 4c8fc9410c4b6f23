"""Limits on a taste space, whose basis comes from the host."""

MOST_DIMENSIONS = 256
LARGEST_COORDINATE = 1e6
