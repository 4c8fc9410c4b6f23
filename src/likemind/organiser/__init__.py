"""What the organiser does: found the community, govern it, fill its catalogue and host it."""
