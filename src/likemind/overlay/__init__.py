"""The members-only anonymous DHT."""
