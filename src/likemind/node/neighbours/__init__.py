"""`neighbours` on a member's device and on the host."""
