"""The pinned TLS connection between a member and the embedded host."""
