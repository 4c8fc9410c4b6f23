"""The default method: a noisy community-wide sum, from which each device ranks the catalogue.

Import from the modules themselves, so that recommending loads `model` alone.
"""
