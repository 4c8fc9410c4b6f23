"""Limits on a study's options, so that a slip of the finger does not start days of work."""

MOST_FOLDS = 100
MOST_REPEATS = 1000
