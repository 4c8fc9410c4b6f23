"""The default method: a noisy community-wide sum, from which each device ranks the catalogue."""
