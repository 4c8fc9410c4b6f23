"""The ways of recommending. Each is a folder that keeps `contract.py`, and a line in `registry.py`."""

DEFAULT_METHOD = "model"
"""It is always on, and the others, which are opt-in, build on it."""
