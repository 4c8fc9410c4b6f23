"""Accounting, noise and masking. No I/O."""
