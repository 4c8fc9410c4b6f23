"""The blob store port and its back ends."""
