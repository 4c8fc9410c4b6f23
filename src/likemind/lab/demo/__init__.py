"""A whole community in one process, on loopback."""
