"""Recommendations for a community whose members keep their ratings to themselves."""
