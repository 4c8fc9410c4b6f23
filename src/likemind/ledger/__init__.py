"""The ledger port and its back ends."""
