"""Sizes are in bytes, and times in seconds."""

MIB = 2**20
DAY = 24 * 60 * 60
